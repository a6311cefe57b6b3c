// A packet's way through a BPF datapath whose agent has reported its state. Each function gives `unseen` where that
// state does not settle the step, and `unseen.ts` then goes on by assumption.
import { knownDevice } from '../cni/index.ts';
import { ipcacheEntryFor, isForOneAddress, type NodeView } from '../view/index.ts';
import type { Journey, Next, StepTo } from './journey.ts';
import { isWrongEndpoint, mappedWay } from './maps.ts';
import { knownPodOwner } from './owners.ts';
import type { Packet } from './packet.ts';
import { enterPod, podLinkOf } from './pods.ts';
import { vxlanOverhead } from './tunnels/vxlan.ts';
import { wrap } from './tunnels/wrap.ts';

/** The tunnel into which BPF puts pods' packets, if the node has one. Geneve's header is the size of VXLAN's. */
export function bpfTunnelOn(node: NodeView): { device: string; port: number } | undefined {
  return node.entries('links')?.flatMap(({ name, tunnel }) => {
    const known = knownDevice(name);
    return known?.kind === 'bpf' && known.port ? [{ device: name, port: tunnel?.port ?? known.port }] : [];
  })[0];
}

export function intoBpfTunnel(
  journey: Journey,
  step: StepTo<'transmit'>,
  far: { recipient: NodeView; endpoint: string; entry?: string },
): Next {
  const { recipient, endpoint, entry } = far;
  const { device = '', port } = bpfTunnelOn(step.node) ?? {};
  const outer = { protocol: 'udp', destinationPort: port, overhead: vxlanOverhead(endpoint), mark: 0, entry } as const;
  return wrap(journey, step, { kind: 'vxlan', device, recipient, endpoint }, outer);
}

/** Why the agent's state does not show what its programs do, if it does not. */
export function doubtAboutDatapath(node: NodeView): string | undefined {
  const [status] = node.entries('agentStatus') ?? [];
  const [problem] = status?.problems ?? [];
  if (problem) return `The agent reports "${problem.part}: ${problem.state}", so its maps may be out of date`;
  return status?.encryption && `The datapath encrypts with ${status.encryption}, which the walk does not follow`;
}

/** The node's own stack does all that happens to a packet on its way to a host or to the outside. */
function usesHostStack(node: NodeView): boolean {
  const [status] = node.entries('agentStatus') ?? [];
  return status?.hostRouting === 'legacy' && status.masquerading !== 'bpf';
}

/** The device on which the node's stack gets a packet from the datapath, if that is known. */
export function deviceIntoStack(journey: Journey, node: NodeView, packet: Packet): string | undefined {
  if (!node.has('ipcache') || !usesHostStack(node)) return undefined;
  const isFromOwnPod = journey.podOwner(packet.source) === node;
  const routed = podLinkOf(node, packet.source)?.device;
  if (isFromOwnPod && knownDevice(routed)?.each === 'pod') return routed;
  // No fact ties a pod to its link, and all of those links have the same settings and rules.
  const isWanted = (name: string): boolean => {
    const known = knownDevice(name);
    return known?.kind === 'bpf' && (isFromOwnPod ? known.each === 'pod' : known.isRouter === true);
  };
  return node.entries('links')?.find(({ name }) => isWanted(name))?.name;
}

function toOwnPod(journey: Journey, { node, packet }: StepTo<'transmit'>, device: string): Next | 'unseen' {
  // A whole listing that has only a wider entry shows that no pod has the address. A summary leaves own pods out.
  const entry = ipcacheEntryFor(node, packet.destination);
  const isOwn = entry ? isForOneAddress(entry) : journey.podOwner(packet.destination) === node;
  const exists = isOwn || journey.ask(knownPodOwner, packet.destination) === node;
  return exists ? enterPod(journey, node, packet, device) : 'unseen';
}

/** To a pod of this node, or into the tunnel to another's. */
export function byMaps(journey: Journey, step: StepTo<'transmit'>, device: string): Next | 'unseen' {
  const { node, packet } = step;
  const { destination: address } = packet;
  const owner = journey.ownerOf(address);
  if (!owner || !node.has('ipcache')) return 'unseen';
  if (owner === node) return toOwnPod(journey, step, device);
  const way = bpfTunnelOn(node) && journey.ask(mappedWay, node, address, owner);
  if (!way) return 'unseen';
  const { endpoint, entry } = way;
  const at = { node, stage: 'encapsulate', packet, entry } as const;
  const cause = { reason: 'ipcache', address, endpoint, expectedNode: owner.name } as const;
  if (!endpoint) return journey.drop(at, cause, `The datapath's maps hold no tunnel to ${address}`);
  if (!isWrongEndpoint(endpoint, owner)) return intoBpfTunnel(journey, step, { recipient: owner, endpoint, entry });
  const stranger = journey.hostOwner(endpoint);
  const text = `The datapath sends packets for ${address}, which is on ${owner.name}, to ${endpoint}`;
  // Another node hands the packet to its own stack, which may route it on.
  if (stranger && stranger !== node) return journey.unknown(at, `${text}, which is ${stranger.name}`);
  return journey.drop(at, cause, `${text}, which ${stranger ? 'is this node itself' : 'no node has'}`);
}
