import { type ClusterState, type NodeFacts, type PlannedPeer, type ProbePlan, shortHash } from '@podpath/snapshot/wire';
import { knownDevice, publishedEndpoints } from '../cni/index.ts';
import {
  ClusterView,
  DNS_PORT,
  distinct,
  dnsEndpoints,
  familyOf,
  groupBy,
  isPublic,
  isRoutable,
  memoize,
  memoizeLast,
  NodeView,
  networkOf,
  noted,
  notedWith,
  probeService,
} from '../view/index.ts';

export interface Member {
  peer: PlannedPeer;
  /** Its place on the ring. A hash, so that neighbours are unrelated and a join moves no one else. */
  position: number;
  /** Nodes of one subnet, zone, OS and version share a number. */
  group: number;
  /** The peers with which a pod probe is failing, either way. */
  failing?: string[];
  /** Of all its failing probes, either way. */
  failingKinds?: string[];
  survey?: ProbePlan['survey'];
}

type DnsTargets = Pick<ProbePlan, 'dnsEndpoints' | 'dnsEndpointsOnOtherPorts'>;

/** All that the API needs to plan any node's probes, without loading the cluster. Stored as JSON. */
export interface Roster extends Pick<ProbePlan, 'service'>, DnsTargets {
  /** In ring order. */
  members: Member[];
}

const MOST_FAILING_PEERS = 6;
const MOST_DNS_ENDPOINTS = 8;

/** Tunnel probes are sent through the VXLAN device of IPv4. */
function isProbedTunnel(device: string): boolean {
  return knownDevice(device)?.kind === 'vxlan' && !device.includes('-v6');
}

export function ringPosition(text: string): number {
  return Buffer.from(shortHash(text), 'base64url').readUInt32BE();
}

interface OwnFacts {
  agent?: Pick<PlannedPeer, 'podAddresses' | 'podPort' | 'hostPort'>;
  addresses: string[];
  subnet?: string;
  tunnel?: PlannedPeer['tunnel'];
}

/** Read from the last report however old it is: a silent node is still worth probing. */
const ownFactsOf = memoize((facts: NodeFacts): OwnFacts => {
  const node = new NodeView({ name: '', source: { facts, lastSeenAt: 0 }, fresh: true, settling: false });
  const probe = node.entries('probe')?.[0];
  const uplinks = ([4, 6] as const).flatMap((family) => {
    const device = node.defaultRoutes(family)?.find((route) => route.table === undefined)?.device ?? '';
    return node.addressesOn(device).find(({ address }) => familyOf(address) === family) ?? [];
  });
  const link = node.entries('links')?.find(({ name }) => isProbedTunnel(name));
  const { vni, port, local } = link?.tunnel ?? {};
  const address = link && node.addressesOn(link.name)[0]?.address;
  return {
    agent: probe && {
      podAddresses: probe.running ? probe.podAddresses : [],
      podPort: probe.podPort,
      hostPort: probe.hostPort,
    },
    addresses: distinct([local, ...uplinks.map((uplink) => uplink.address)]),
    subnet: uplinks[0] && networkOf(`${uplinks[0].address}/${uplinks[0].prefixLength}`),
    tunnel: link?.mac && vni !== undefined && port && address ? { port, vni, mac: link.mac, address } : undefined,
  };
});

function hostAddressesOf(node: NodeView, own: OwnFacts, isSoleSender: boolean): string[] {
  const { internalIps = [], externalIps = [] } = node.kube ?? {};
  const known = distinct([...internalIps, ...externalIps, ...publishedEndpoints(node), ...own.addresses]).filter(
    isRoutable,
  );
  // Behind 1:1 NAT, the source of its reports may be the only public address that anyone knows of.
  const sender = node.source?.remoteAddress;
  return sender && isSoleSender && isPublic(sender) && !known.some(isPublic) ? [...known, sender] : known;
}

type Failures = Pick<Member, 'failing' | 'failingKinds'>;

function failuresOf(view: ClusterView, name: string): Failures | undefined {
  const [sent, received] = [view.probes.failingFrom(name), view.probes.failingTo(name)];
  if (sent.length + received.length === 0) return undefined;
  const all = [...sent, ...received];
  const ofPods = all.filter((probe) => probe.kind === 'pod' || probe.kind === 'pod-large');
  const peers = distinct(ofPods.flatMap((probe) => [probe.from, probe.to])).filter((peer) => peer !== name);
  if (peers.length === 0) return undefined;
  return { failing: peers.slice(0, MOST_FAILING_PEERS), failingKinds: distinct(all.map(({ kind }) => kind)).sort() };
}

function serviceTarget(view: ClusterView): ProbePlan['service'] {
  const service = probeService(view);
  const port = service?.ports.find(({ protocol }) => protocol === 'tcp');
  return service && port && { addresses: service.clusterIps, port: port.port, nodePort: port.nodePort };
}

function dnsTargets(view: ClusterView): DnsTargets {
  const ready = (dnsEndpoints(view) ?? []).filter((endpoint) => endpoint.ready).slice(0, MOST_DNS_ENDPOINTS);
  const others = ready
    .filter(({ port }) => port !== DNS_PORT)
    .map(({ address, node, port }) => ({ address, node, port }));
  return {
    dnsEndpoints: ready.filter(({ port }) => port === DNS_PORT).map(({ address, node }) => ({ address, node })),
    dnsEndpointsOnOtherPorts: others.length > 0 ? others : undefined,
  };
}

/** The part of a member that no other node bears on. Members with the same traits form a group. */
interface Seat extends Pick<Member, 'peer' | 'position'> {
  traits: string;
  /** Equal texts mean equal seats. */
  text: string;
}

const canCount = noted((node: NodeView) => node.has('counts'));
const rememberSeat = notedWith<Seat | undefined>();
const rememberRoster = memoizeLast<Roster>();

function seatOf(node: NodeView, isSoleSender: boolean): Seat | undefined {
  const own = node.source && ownFactsOf(node.source.facts);
  if (!own?.agent) return undefined;
  const { os, versions } = node.kube ?? {};
  const traits = [own.subnet, node.zone, os, versions?.kubelet, versions?.kernel].join();
  const hostAddresses = hostAddressesOf(node, own, isSoleSender);
  const peer = { node: node.name, ...own.agent, hostAddresses, tunnel: own.tunnel };
  return { peer, position: ringPosition(node.name), traits, text: JSON.stringify([peer, traits]) };
}

function membersOf(seated: readonly (Pick<Member, 'survey'> & { seat: Seat; failures?: Failures })[]): Member[] {
  const groups = new Map<string, number>();
  const members = seated.map(({ seat: { peer, position, traits }, failures, survey }): Member => {
    const group = groups.get(traits) ?? groups.size;
    groups.set(traits, group);
    return { peer, position, group, ...failures, survey };
  });
  return members.sort((a, b) => a.position - b.position);
}

/** The same object for as long as nothing in it changes. */
export function buildRoster(view: ClusterView, surveyOf?: (node: NodeView) => string): Roster {
  const senders = groupBy(view.nodes, (node) => node.source?.remoteAddress);
  const targets = { service: serviceTarget(view), ...dnsTargets(view) };
  const seated: Parameters<typeof membersOf>[0][number][] = [];
  const inputs: unknown[] = [JSON.stringify(targets)];
  for (const node of view.nodes) {
    const sender = node.source?.remoteAddress;
    const isSoleSender = senders.get(sender)?.length === 1;
    const seat = rememberSeat(node, [sender, isSoleSender], () => seatOf(node, isSoleSender));
    if (!seat) continue;
    const [failures, survey] = [failuresOf(view, node.name), canCount(node) ? surveyOf?.(node) : undefined];
    seated.push({ seat, failures, survey });
    inputs.push(seat.text, failures && JSON.stringify(failures), survey);
  }
  return rememberRoster(view.entries('nodes'), inputs, () => ({ members: membersOf(seated), ...targets }));
}

export function rosterOf(state: ClusterState): Roster {
  return buildRoster(new ClusterView(state));
}
