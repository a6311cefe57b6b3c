// What people type for FROM and TO, looked up in the cluster.
import type { KubeService, KubeWorkload } from '@podpath/snapshot/wire';
import { type ClusterView, compareText, contains, formatIp, listOf, memoize, parseIp } from '../view/index.ts';
import { ReachError } from './error.ts';
import {
  addressParty,
  nameOf,
  nodeParty,
  type Party,
  runningPodParty,
  workloadParty,
  workloadsByName,
} from './parties.ts';

/** A party that is made only when its turn comes, since a question may name thousands. */
export interface Candidate {
  name: string;
  party(): Party;
}

/** `port` is what followed the name: a number, or the name of a service's port. */
export type Named = { port?: string } & ({ service: KubeService } | { candidates: Candidate[]; isGroup?: true });

const MAX_LENGTH = 400;
const FORMS = '*, NAMESPACE, NAMESPACE/NAME (a service, workload or pod), host:NODE, or an address';
const END = /^(?:(host|pod|service|workload|namespace):(?!\d+$))?(?:\[([^\]]+)\]|([^:]+))(?::([\w-]+))?$/;
const SERVICE_DNS_NAME = /^([a-z\d-]+)\.([a-z\d-]+)(?:\.svc(?:\.[a-z\d.-]*)?)?$/;

const inNameOrder = memoize((workloads: ReadonlyMap<string, KubeWorkload[]>) =>
  [...workloads].sort(([a], [b]) => compareText(a, b)),
);

function one(party: Party): Named {
  return { candidates: [{ name: party.name, party: () => party }] };
}

function group(view: ClusterView, namespace?: string): Named {
  const candidates = inNameOrder(workloadsByName(view))
    .filter(([, [first]]) => namespace === undefined || first?.namespace === namespace)
    .map(([name, workloads]): Candidate => {
      let party: Party | undefined;
      const make = (): Party => {
        party ??= workloadParty(view, workloads);
        return party;
      };
      return { name, party: make };
    });
  if (candidates.length > 0) return { candidates, isGroup: true };
  if (namespace === undefined) throw new ReachError('not-found', 'no workloads were collected');
  const exists = view.entries('namespaces')?.some(({ name }) => name === namespace);
  const hint = view.node(namespace) ? `. For the node, write host:${namespace}` : `. An end is ${FORMS}`;
  throw new ReachError(
    'not-found',
    exists ? `namespace ${namespace} has no workloads` : `there is no namespace "${namespace}"${hint}`,
  );
}

function serviceNamed(view: ClusterView, path: string): KubeService | undefined {
  return view.entries('services')?.find((service) => nameOf(service) === path);
}

function byAddress(view: ClusterView, typed: string, address: string): Named {
  const services = view.entries('services') ?? [];
  const service = services.find(({ clusterIps }) => clusterIps.includes(address));
  if (service) return { service };
  if (view.entries('info')?.[0]?.serviceCidrs?.some((range) => contains(range, address))) {
    throw new ReachError('not-found', `${typed} lies in the range of services, and no known service has it`);
  }
  // A load balancer's address may also be a node's, and then the node is meant.
  const party = addressParty(view, typed);
  const balanced =
    party.ends[0]?.kind === 'outside' && services.find(({ externalIps }) => externalIps?.includes(address));
  return balanced ? { service: balanced } : one(party);
}

function byPath(view: ClusterView, path: string, prefix: string | undefined): Named {
  const wants = (kind: string): boolean => prefix === undefined || prefix === kind;
  const service = wants('service') && serviceNamed(view, path);
  if (service) return { service };
  const workloads = wants('workload') && workloadsByName(view).get(path);
  if (workloads) return one(workloadParty(view, workloads));
  const pod = wants('pod') && runningPodParty(view, path);
  if (pod) return one(pod);
  const [namespace] = path.split('/');
  const neighbours = [...workloadsByName(view).keys()].filter((name) => name.startsWith(`${namespace}/`)).sort();
  const hint = neighbours.length > 0 ? `; the workloads there are ${listOf(neighbours, 8)}` : '';
  throw new ReachError('not-found', `no ${prefix ?? 'service, workload or pod'} ${path} is known${hint}`);
}

function byName(view: ClusterView, name: string, prefix: string | undefined): Named {
  if (prefix === 'host') {
    if (!view.node(name)) throw new ReachError('not-found', `there is no node "${name}"`);
    return one({ ...nodeParty(view, name), name: `host:${name}` });
  }
  if (name === '*') return group(view);
  if (prefix === 'namespace' || name.endsWith('/*')) return group(view, name.replace(/\/\*$/, ''));
  const ip = parseIp(name);
  if (ip) return byAddress(view, name, formatIp(ip));
  if (parseIp(name.split('/')[0] ?? '')) throw new ReachError('invalid', `${name} is a range; name one address in it`);
  const [, service, namespace] = SERVICE_DNS_NAME.exec(name) ?? [];
  const isService = service && (name.includes('.svc') || serviceNamed(view, `${namespace}/${service}`));
  if (isService) return byPath(view, `${namespace}/${service}`, 'service');
  if (prefix || name.includes('/')) return byPath(view, name, prefix);
  if (name.includes('.') && !view.node(name)) {
    throw new ReachError('invalid', `podpath does not look up "${name}"; give the address that it resolves to`);
  }
  return group(view, name);
}

export function lookUp(view: ClusterView, typed: string): Named {
  const text = typed.trim();
  if (text.length > MAX_LENGTH) throw new ReachError('invalid', `an end has at most ${MAX_LENGTH} characters`);
  if (parseIp(text)) return byName(view, text, undefined);
  const [, prefix, bracketed, name = bracketed, port] = END.exec(text) ?? [];
  if (name === undefined) throw new ReachError('invalid', `"${text}" is not one of ${FORMS}`);
  return { ...byName(view, name, prefix), port };
}
