import { isIP } from 'node:net';
import type { PlannedPeer, ProbeKind, ProbePlan } from '@podpath/snapshot/wire';
import type { PodView } from '../channel/messages.ts';
import { entriesOrNone } from '../collect/run.ts';
import type { Target } from '../probing/target.ts';
import type { ProbeOptions } from '../settings.ts';
import { familyOf } from '../support/addresses.ts';

/** Everything that decides what a node probes. */
export interface Surroundings {
  node: string;
  options: ProbeOptions;
  plan: ProbePlan;
  pod?: PodView;
  /** The node's own addresses, the one of its default route first. */
  hostAddresses: string[];
  egressAddress?: string;
  loadBalancerAddress?: string;
}

export interface PlannedTarget {
  /** The same for as long as it means the same probe. */
  id: string;
  target: Target;
  /** Absent for the targets that belong to the cluster as a whole, and for this node's own gateway. */
  peer?: PlannedPeer;
}

const DNS_PORT = 53;
const IP_AND_UDP_HEADER_BYTES = { 4: 28, 6: 48 };

function sharingFamily(addresses: readonly string[], ours: readonly string[]): string[] {
  return addresses.filter((address) => ours.some((own) => familyOf(own) === familyOf(address)));
}

function podTargets(peer: PlannedPeer, { pod, hostAddresses }: Surroundings): Target[] {
  const towards = (kind: ProbeKind, address: string): Target => ({
    kind,
    to: peer.node,
    address,
    port: peer.podPort ?? 0,
  });
  const targets = sharingFamily(peer.podAddresses, hostAddresses).map((address) => towards('host-pod', address));
  for (const address of sharingFamily(peer.podAddresses, pod?.addresses ?? [])) {
    targets.push(towards('pod', address), towards('pod-udp', address));
    if (pod?.mtu) {
      const bytes = Math.min(pod.mtu, 65_535) - IP_AND_UDP_HEADER_BYTES[familyOf(address)];
      targets.push({ ...towards('pod-large', address), bytes });
    }
    if (pod?.canPing) targets.push(towards('pod-icmp', address));
  }
  return targets;
}

function hostTargets(peer: PlannedPeer, { plan, hostAddresses }: Surroundings): Target[] {
  const to = peer.node;
  const addresses = sharingFamily(peer.hostAddresses, hostAddresses);
  const targets = addresses.map((address): Target => ({ kind: 'host', to, address, port: peer.hostPort }));
  if (plan.service?.nodePort) {
    const port = plan.service.nodePort;
    for (const serviceAddress of plan.service.addresses) {
      const [address] = sharingFamily(addresses, [serviceAddress]);
      if (address) targets.push({ kind: 'nodeport', to, address, port });
    }
  }
  if (plan.tunnel && peer.tunnel) {
    const inner = { ...peer.tunnel, sourceAddress: plan.tunnel.sourceAddress, port: peer.hostPort };
    for (const address of sharingFamily(addresses, [inner.address])) {
      targets.push({ kind: 'tunnel', to, address, port: peer.tunnel.port, inner });
    }
  }
  return targets;
}

/** Calico's and AWS's gateway, 169.254.1.1, belongs to nobody. There the node's own address stands in for it. */
function gatewayTargets(pod: PodView, { node, hostAddresses, options }: Surroundings): Target[] {
  const candidates = [...pod.gateways.filter((gateway) => hostAddresses.includes(gateway)), ...hostAddresses];
  return pod.addresses
    .flatMap((own) => sharingFamily(candidates, [own]).slice(0, 1))
    .map((address) => ({ kind: 'pod', to: node, address, port: options.hostPort }));
}

function dnsTargets(pod: PodView, { plan, options }: Surroundings): Target[] {
  const [resolver] = entriesOrNone(pod.facts.podResolver);
  const searched = resolver?.search.find((suffix) => suffix.startsWith('svc.'))?.slice('svc.'.length);
  const query = {
    port: DNS_PORT,
    name: `kubernetes.default.svc.${options.clusterDomain ?? searched ?? 'cluster.local'}`,
  };
  const usual = plan.dnsEndpoints.map((endpoint) => ({ ...endpoint, port: DNS_PORT }));
  const targets = [...usual, ...(plan.dnsEndpointsOnOtherPorts ?? [])]
    .filter(({ address }) => sharingFamily([address], pod.addresses).length > 0)
    .map(({ address, node, port }): Target => ({ kind: 'dns-direct', to: node, address, ...query, port }));
  // The pod's resolver is the kubelet's choice and not the plan's, so it may be a link-local cache.
  const address = resolver?.nameservers.find((server) => isIP(server));
  if (!address) return targets;
  targets.push({ kind: 'dns', address, ...query });
  const name = options.upstreamName;
  if (name?.includes('.') && !isIP(name)) targets.push({ kind: 'dns-upstream', address, port: DNS_PORT, name });
  return targets;
}

function clusterTargets(surroundings: Surroundings): Target[] {
  const { plan, pod, options, hostAddresses, egressAddress, loadBalancerAddress } = surroundings;
  const reach = (kind: ProbeKind, from: string[], addresses: (string | undefined)[], port = 0): Target[] =>
    sharingFamily(
      addresses.filter((address) => address !== undefined),
      from,
    ).map((address) => ({ kind, address, port }));
  const { addresses: serviceAddresses = [], port: servicePort } = plan.service ?? {};
  return [
    ...reach('host-service', hostAddresses, serviceAddresses, servicePort),
    ...reach('load-balancer', hostAddresses, [loadBalancerAddress], options.loadBalancer?.port),
    ...reach('service', pod?.addresses ?? [], serviceAddresses, servicePort),
    ...reach('egress', pod?.addresses ?? [], [egressAddress], options.egress?.port),
    ...(pod ? [...gatewayTargets(pod, surroundings), ...dnsTargets(pod, surroundings)] : []),
  ];
}

/** Every probe that this node could send now, in a stable order. */
export function planTargets(surroundings: Surroundings): PlannedTarget[] {
  const planned = (target: Target, peer?: PlannedPeer): PlannedTarget => ({
    id: `${target.kind} ${target.to ?? ''} ${target.address}`,
    target,
    peer,
  });
  const towardsPeers = surroundings.plan.peers.flatMap((peer) =>
    [...podTargets(peer, surroundings), ...hostTargets(peer, surroundings)].map((target) => planned(target, peer)),
  );
  return [...towardsPeers, ...clusterTargets(surroundings).map((target) => planned(target))]
    .filter(({ target }) => !surroundings.options.skipped.includes(target.kind))
    .sort((a, b) => (a.id < b.id ? -1 : Number(a.id > b.id)));
}
