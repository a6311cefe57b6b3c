// The route from a node to its own pods. A network manager that removes the routes to peers removes this one too.
import { type Attachment, addressOn, cniOf, knownDevice } from '../../cni/index.ts';
import { type NodeCommands, sh } from '../../fixes/index.ts';
import { type ClusterView, contains, familyOf, meaningOf, type Probe } from '../../view/index.ts';
import { podAddressOf } from '../probe-flows.ts';
import { crossesNodes, touching } from '../suspects.ts';

export interface LostOwnRoute {
  text: string;
  explains: Probe[];
  /** None where each pod has a route of its own, which only the agent can write. */
  work: NodeCommands[];
}

function leadsToPod({ node, bridge, tunnel, encryption }: Attachment, address: string): boolean | undefined {
  return node.routesTo(address)?.some(({ type, device, destination }) => {
    if (type !== undefined || device === undefined) return false;
    if (device === tunnel?.device || device === encryption?.device) return false;
    return device === bridge || knownDevice(device) !== undefined || /\/(32|128)$/.test(destination);
  });
}

function restore({ node, family, bridge, routerDevice }: Attachment, range: string): NodeCommands[] {
  const device = routerDevice ?? bridge;
  const own = device && addressOn(node, device, family);
  if (!device || !own || !contains(range, own) || node.link(device)?.up === false) return [];
  const words = [range, ...(routerDevice && family === 4 ? ['via', own] : []), 'dev', device, 'src', own];
  return [{ node: node.name, commands: [sh`ip route add ${words}`], undo: [sh`ip route delete ${words}`] }];
}

export function lostOwnRoute(view: ClusterView, at: Attachment): LostOwnRoute | undefined {
  const { node, family } = at;
  const { isModelled, forwardsInBpf } = cniOf(view).traits;
  const needsRoute = (probe: Probe): boolean =>
    probe.family === family && (probe.from !== node.name || meaningOf(probe).sentFrom === 'pod');
  const explains = touching(view.probes.faults, node.name).filter(needsRoute);
  if (!isModelled || node.os !== 'linux' || explains.length === 0) return undefined;
  // Where one route covers the node's whole range, any address in it will do. A route for each pod needs the real one.
  const hasOneRoute = (at.routerDevice ?? at.bridge) !== undefined;
  const probed = explains.find(({ kind, to, from }) => kind === 'pod' && to === node.name && from !== to)?.address;
  const address = hasOneRoute
    ? podAddressOf(view, node.name, family)
    : (node.podAddresses.find((own) => familyOf(own) === family) ?? probed);
  const range = address && at.podRanges.find((own) => contains(own, address));
  if (!address || !range || leadsToPod(at, address) !== false) return undefined;
  // BPF delivers to pods without the route. Only what the host itself sends to them needs it.
  const disproves = (probe: Probe): boolean =>
    probe.ok && probe.kind === 'pod' && probe.family === family && !(forwardsInBpf && crossesNodes(probe));
  if (view.probes.from(node.name).some(disproves)) return undefined;
  const device = at.routerDevice ?? at.bridge ?? "the pod's device";
  const text = `${node.name} has no route through ${device} to its own pod ${address}, in ${range}.`;
  return { text, explains, work: restore(at, range) };
}
