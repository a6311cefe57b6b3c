// Whether a workload's own policies let it ask the cluster's DNS.
import { decide, type PolicySet } from '../policy/index.ts';
import { type ClusterView, DNS_PORT, distinct, dnsService, memoize, serviceAt } from '../view/index.ts';
import { type Backend, backendsOf } from './backends.ts';
import { type Connection, trafficOf } from './judge.ts';
import { addressParty, type Party } from './parties.ts';

const LOCAL_CACHE = /^node-?local-?dns/;
const USUAL_CACHE_ADDRESS = '169.254.20.10';

/** Where a look-up may go. A cache on each node answers at an address of its own, or in the service's place. */
export const dnsServers = memoize((view: ClusterView): Backend[] => {
  const service = dnsService(view);
  const port = service?.ports.find((own) => own.protocol === 'udp' && own.port === DNS_PORT);
  if (!service || !port) return [];
  const hasCache = view.entries('workloads')?.some(({ name }) => LOCAL_CACHE.test(name));
  const asked = view.nodes.map((node) => node.entries('podResolver')?.[0]?.nameservers[0]);
  const caches = [
    ...distinct(asked).filter((address) => !serviceAt(view, address)),
    ...(hasCache ? [USUAL_CACHE_ADDRESS, ...service.clusterIps] : []),
  ];
  return [
    ...distinct(caches).map((address) => ({ party: addressParty(view, address), port: DNS_PORT })),
    ...backendsOf(view, service, port),
  ];
});

/** The look-up that its egress policies deny, if they deny every way to DNS for certain. */
export function deniedLookUp(view: ClusterView, from: Party, policies: PolicySet): Connection | undefined {
  const servers = dnsServers(view);
  if (servers.some(({ party }) => party.name === from.name)) return undefined;
  const lookUps = servers.map(({ party, port }): Connection => ({ from, to: party, protocol: 'udp', port }));
  const isDenied = (lookUp: Connection): boolean =>
    trafficOf(view, lookUp).every((traffic) => decide(policies, traffic, 'egress').verdict === 'denied');
  return lookUps.every(isDenied) ? lookUps[0] : undefined;
}
