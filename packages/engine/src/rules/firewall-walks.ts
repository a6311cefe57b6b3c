// Someone pasted a node's firewall and not its routes, so the walk passes that node by. The CNI's model still says
// which hooks a pod's packet meets there.

import type { IptablesChain } from '@podpath/snapshot/wire';
import { cniOf } from '../cni/index.ts';
import { anyChunk, type ClusterView, familyOf, type NodeView } from '../view/index.ts';
import { filterThrough, type Passage } from '../walk/filter.ts';
import type { Flow, Walk } from '../walk/index.ts';
import { Journey } from '../walk/journey.ts';
import type { Packet } from '../walk/packet.ts';
import { dropUnserved, seesServiceRules } from '../walk/service.ts';
import { firstPacket } from '../walk/walk.ts';

const hasIpvsChain = anyChunk<IptablesChain>((chains) => chains.some(({ name }) => name === 'KUBE-NODE-PORT'));

/** A device that is not known matches no rule for certain. */
function devicesOn(view: ClusterView, node: NodeView, { family }: Packet): { pods?: string; peers?: string } {
  const { bridge, tunnel } = cniOf(view).attachment(node.name, family) ?? {};
  return { pods: bridge, peers: tunnel?.devicePerPeer ? undefined : tunnel?.device };
}

function forwarding(inDevice: string | undefined, outDevice: string | undefined): Passage[] {
  return [
    { hook: 'prerouting', inDevice, outDevice: '' },
    { hook: 'forward', inDevice, outDevice },
  ];
}

function leaving(journey: Journey, node: NodeView, packet: Packet): void {
  const { to } = journey.flow;
  const { pods, peers } = journey.ask(devicesOn, node, packet);
  const passages = forwarding(pods, to.kind === 'pod' ? peers : undefined);
  const passed = filterThrough(journey, node, packet, to.kind === 'service' ? passages.slice(0, 1) : passages);
  const isUnserved = to.kind === 'service' && passed?.destination === to.address && !node.has('ipvs');
  if (isUnserved && !hasIpvsChain(node.facts.iptables) && seesServiceRules(node, packet)) {
    dropUnserved(journey, { node, stage: 'service', packet }, 'no-service-rule');
  }
}

function arriving(journey: Journey, node: NodeView, packet: Packet): void {
  const { pods, peers } = journey.ask(devicesOn, node, packet);
  filterThrough(journey, node, packet, forwarding(peers, pods));
}

function arrivingInTunnel(journey: Journey, sender: string, node: NodeView, packet: Packet): void {
  const cni = journey.ask(cniOf);
  const source = cni.attachment(sender, packet.family)?.endpoint;
  const { endpoint: destination, tunnel } = cni.attachment(node.name, packet.family) ?? {};
  if (!source || !destination || !tunnel) return;
  const protocol = tunnel.kind === 'ipip' ? 'ipip' : 'udp';
  const outer: Packet = {
    ...packet,
    family: familyOf(source),
    protocol,
    source,
    destination,
    destinationPort: tunnel.port,
  };
  filterThrough(journey, node, outer, [
    { hook: 'prerouting', outDevice: '' },
    { hook: 'input', outDevice: '' },
  ]);
  if (journey.record.drop) journey.record.drop.tunnel = tunnel.kind === 'geneve' ? 'vxlan' : tunnel.kind;
}

/** Only those that find something, and that no rule which cannot be judged leaves in doubt. */
export function firewallWalks(view: ClusterView, flow: Flow): Walk[] {
  const sender = flow.from.kind === 'pod' ? view.node(flow.from.node) : undefined;
  const receiver = flow.to.kind === 'pod' && flow.to.node !== sender?.name ? view.node(flow.to.node) : undefined;
  const isUnrouted = (node: NodeView | undefined): boolean =>
    node?.os === 'linux' && !node.has(familyOf(flow.to.address) === 4 ? 'routes' : 'routes6');
  if (!view.state.collectedByHand || !sender || cniOf(view).traits.forwardsInBpf) return [];
  const packet = firstPacket(flow);
  const stretches: ((journey: Journey) => void)[] = [];
  if (isUnrouted(sender)) stretches.push((journey) => leaving(journey, sender, packet));
  if (receiver && !cniOf(view).directOnSameSubnet && (isUnrouted(sender) || isUnrouted(receiver))) {
    stretches.push((journey) => arrivingInTunnel(journey, sender.name, receiver, packet));
  }
  if (receiver && isUnrouted(receiver)) stretches.push((journey) => arriving(journey, receiver, packet));
  return stretches.flatMap((follow): Walk[] => {
    const journey = new Journey(view, flow);
    follow(journey);
    const { drop, service, hops } = journey.record;
    if (hops.some(({ verdict, entry }) => verdict === 'unknown' && entry) || (!drop && !service)) return [];
    const outcome = drop ? 'dropped' : 'unknown';
    return [{ ...journey.record, outcome, completed: false, drop: drop && { ...drop, afterUnknown: true } }];
  });
}
