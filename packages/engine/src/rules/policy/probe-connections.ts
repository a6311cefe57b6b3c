// The connections that a probe needs, as policies see them: after a service's address has become a pod's.
import type { KubePod, KubeService } from '@podpath/snapshot/wire';
import { addressParty, type Connection, nodeParty, type Party, partyAt, podParty } from '../../reach/index.ts';
import {
  type ClusterView,
  DNS_PORT,
  distinct,
  dnsEndpoints,
  dnsPortAt,
  familyOf,
  field,
  isProbePod,
  isRoutable,
  meaningOf,
  memoize,
  type Probe,
  probeService,
} from '../../view/index.ts';
import { ANY_OUTSIDE_ADDRESS, serviceOfProbe } from '../probe-flows.ts';
import { upstreamsOf } from '../services/corefile.ts';

export interface Leg extends Connection {
  port: number | undefined;
  /** A query to a DNS pod, which every other pod needs to send too. */
  isLookUp?: true;
  /** A DNS pod's own query for an outside name. */
  isForAll?: true;
  /** No fact shows where exactly the probe went, so a rule that admits some port or address may admit it. */
  isGuess?: true;
}

/** The name that the chart gives to its policy, and the node reporter's port unless the chart sets another. */
const OWN_POLICY = 'podpath-probe';
const USUAL_HOST_PORT = 9787;
const MOST_BACKENDS = 4;

export function isOwnPolicy(ref: string): boolean {
  return ref.endsWith(`/${OWN_POLICY}`);
}

function probePodOn(view: ClusterView, node: string): KubePod | undefined {
  return view.podsOn(node)?.find((pod) => isProbePod(pod) && !pod.deleting && pod.ips.length > 0);
}

/** A person may have probed from any pod, whose labels are then not known. */
function podOn(view: ClusterView, { family }: Probe, node: string): Party {
  const pod = probePodOn(view, node);
  if (pod) return podParty(view, pod);
  const address = view.node(node)?.podAddresses.find((own) => familyOf(own) === family);
  const party = address === undefined ? undefined : partyAt(view, address);
  const name = `a pod on ${node}`;
  return party?.workloads.length
    ? party
    : { name, ends: [{ kind: 'unseen', name, node, addresses: [] }], workloads: [] };
}

function targetPortOf(view: ClusterView, service: KubeService | undefined): number | undefined {
  const name = service?.ports.find(({ protocol }) => protocol === 'tcp')?.name;
  return view
    .entries('endpointSlices')
    ?.find(
      (slice) => slice.namespace === service?.namespace && slice.service === service.name && slice.ports.length > 0,
    )
    ?.ports.find((port) => port.protocol === 'tcp' && port.name === name)?.port;
}

const servedPodPort = memoize((view: ClusterView) => targetPortOf(view, probeService(view)));

export function podPortOn(view: ClusterView, node: string | undefined): number | undefined {
  return view.node(node)?.entries('probe')?.[0]?.podPort ?? servedPodPort(view);
}

function hostPortOn(view: ClusterView, node: string): number | undefined {
  return view.node(node)?.entries('probe')?.[0]?.hostPort ?? (probePodOn(view, node) && USUAL_HOST_PORT);
}

/** No fact holds the port of the `egress` probe, but the chart's own policy opens it. */
function egressPortFrom(view: ClusterView, node: string): number | undefined {
  const own = view.entries('policies')?.find(({ name, kind }) => name === OWN_POLICY && kind === 'NetworkPolicy');
  const listed = [own?.spec.egress].flat().flatMap((rule) => field(rule, 'ports') ?? []);
  const others = [podPortOn(view, node), hostPortOn(view, node)];
  const ports = distinct(
    listed.map((one) => (field(one, 'protocol') === 'TCP' ? Number(field(one, 'port')) : undefined)),
  );
  const [port, ...more] = ports.filter((one) => Number.isInteger(one) && !others.includes(one));
  return more.length === 0 ? port : undefined;
}

function leg(probe: Probe, from: Party, to: Party, protocol: Leg['protocol'], port?: number): Leg {
  const isGuess = port === undefined && protocol !== 'icmp';
  return { from, to, protocol, port, family: probe.family, ...(isGuess && { isGuess }) };
}

function toPod(view: ClusterView, probe: Probe, from: Party): Leg[] {
  const { kind, to, address } = probe;
  if (to === undefined) return [];
  if (to === probe.from && kind === 'pod')
    return [leg(probe, from, nodeParty(view, to, address), 'tcp', hostPortOn(view, to))];
  const known = address === undefined ? undefined : partyAt(view, address);
  const target = known?.workloads.length ? known : podOn(view, probe, to);
  if (kind === 'pod-icmp') return [leg(probe, from, target, 'icmp')];
  const protocol = kind === 'pod-udp' || kind === 'pod-large' ? 'udp' : 'tcp';
  return [leg(probe, from, target, protocol, podPortOn(view, to))];
}

function toService(view: ClusterView, probe: Probe, from: Party): Leg[] {
  const service = serviceOfProbe(view, probe);
  const endpoints = (service && view.endpointsOf(service)) ?? [];
  // A pod may always reach itself, so its own endpoint would say nothing.
  const ready = endpoints.filter(
    ({ ready, address, node }) =>
      ready && familyOf(address) === probe.family && (node !== probe.from || endpoints.length === 1),
  );
  // A node that takes a connection at its node port passes it on under its own address.
  const sender = probe.kind === 'nodeport' && probe.to !== undefined ? nodeParty(view, probe.to) : from;
  const port = service === probeService(view) ? servedPodPort(view) : targetPortOf(view, service);
  return ready.slice(0, MOST_BACKENDS).map(({ address }) => leg(probe, sender, partyAt(view, address), 'tcp', port));
}

function toUpstreams(view: ClusterView, probe: Probe, server: Party): Leg[] {
  const { addresses = [], usesNodeResolver = true } = upstreamsOf(view) ?? {};
  const ofNode = usesNodeResolver ? view.node(server.ends[0]?.node)?.entries('resolver')?.[0]?.nameservers : undefined;
  const known = [...addresses, ...(ofNode ?? [])].filter(isRoutable).slice(0, MOST_BACKENDS);
  return (known.length > 0 ? known : [ANY_OUTSIDE_ADDRESS[probe.family]]).map((address) => ({
    ...leg({ ...probe, family: familyOf(address) }, server, addressParty(view, address), 'udp', DNS_PORT),
    isForAll: true,
    ...(known.length === 0 && { isGuess: true }),
  }));
}

function toDns(view: ClusterView, probe: Probe, from: Party): Leg[] {
  const { kind, address, to, family } = probe;
  const isAsked = (endpoint: { address: string; ready: boolean; node?: string }): boolean =>
    kind !== 'dns-direct'
      ? endpoint.ready && familyOf(endpoint.address) === family
      : endpoint.address === address || (address === undefined && endpoint.node === to);
  // A node-local cache answers at an address of its own, from the host's network.
  if (kind !== 'dns-direct' && address !== undefined && !isRoutable(address)) return [];
  const servers = (dnsEndpoints(view) ?? []).filter(isAsked).slice(0, MOST_BACKENDS);
  return servers.flatMap((endpoint) => {
    const server = partyAt(view, endpoint.address);
    const query: Leg = { ...leg(probe, from, server, 'udp', dnsPortAt(view, endpoint.address)), isLookUp: true };
    return [query, ...(kind === 'dns-upstream' ? toUpstreams(view, probe, server) : [])];
  });
}

/** Several where a service chooses among pods. None for a probe between hosts, which policies of pods do not touch. */
export function legsOf(view: ClusterView, probe: Probe): Leg[] {
  const { sentFrom, target } = meaningOf(probe);
  const from = sentFrom === 'host' ? nodeParty(view, probe.from) : podOn(view, probe, probe.from);
  if (target === 'pod') return toPod(view, probe, from);
  if (target === 'dns') return toDns(view, probe, from);
  if (target === 'service') return probe.kind === 'load-balancer' ? [] : toService(view, probe, from);
  if (probe.kind !== 'egress') return [];
  const outside = addressParty(view, probe.address ?? ANY_OUTSIDE_ADDRESS[probe.family]);
  const out = leg(probe, from, outside, 'tcp', egressPortFrom(view, probe.from));
  return [probe.address === undefined ? { ...out, isGuess: true } : out];
}
