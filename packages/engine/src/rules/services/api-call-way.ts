// Which failing probes lie on the way of the API server's calls to pods. Only their cause can also be the calls' cause.
import { type ClusterView, distinct, isServer, type Probe } from '../../view/index.ts';
import { isDown } from '../general/node-down.ts';
import { crossesNodes, sentBy } from '../suspects.ts';

const POD_PATHS: readonly Probe['kind'][] = ['pod', 'host-pod'];

/** The control-plane nodes that may be making calls. */
export function callersIn(view: ClusterView): string[] {
  return view.nodes.filter((node) => isServer(node) && !node.settling && !isDown(view, node)).map(({ name }) => name);
}

/** Whether one of the ends reaches no peer with probes like this one, or no peer reaches it. */
function cutsOff(view: ClusterView, fault: Probe, ends: ReadonlySet<string | undefined>): boolean {
  const passesAlike = (probe: Probe): boolean =>
    probe.ok && probe.kind === fault.kind && probe.family === fault.family && crossesNodes(probe);
  if (ends.has(fault.from) && !view.probes.from(fault.from).some(passesAlike)) return true;
  return fault.to !== undefined && ends.has(fault.to) && !view.probes.passingTo(fault.to).some(passesAlike);
}

/** `hosts` are the nodes of the called pods. If they are not known, any node that is up may be one. */
export function failuresOnTheWay(view: ClusterView, hosts: readonly string[]): Probe[] {
  const servers = callersIn(view);
  const ofPods = view.probes.faults.filter(({ kind }) => POD_PATHS.includes(kind));
  const dead = view.nodes.filter((node) => isDown(view, node)).map(({ name }) => name);
  // A Service's probes land on any node, so they tell of the server's own rules only while every node is in reach.
  if (ofPods.length === 0 && dead.length === 0) {
    const sent = servers.flatMap((node) => sentBy(view.probes.faults, node, ['service', 'host-service']));
    return sent.filter(({ to }) => !to);
  }
  const deadBystanders = new Set<string | undefined>(dead.filter((node) => !hosts.includes(node)));
  const faults = ofPods.filter(({ to }) => !deadBystanders.has(to));
  if (hosts.length === 0) return faults;

  const isOpen = (from: string, to: string): boolean =>
    from === to ||
    (view.probes.passes({ kind: 'pod', from, to }) === true &&
      view.probes.passes({ kind: 'host-pod', from, to }) !== false);
  if (servers.length > 0 && servers.every((server) => hosts.every((host) => isOpen(server, host)))) return [];
  const [callers, called, ends] = [new Set(servers), new Set(hosts), new Set(distinct([...servers, ...hosts]))];
  const isBetween = ({ from, to = from }: Probe): boolean =>
    (callers.has(from) && called.has(to)) || (called.has(from) && callers.has(to));
  return faults.filter((fault) => isBetween(fault) || cutsOff(view, fault, ends));
}
