// Which CNI runs here. An earlier one leaves annotations, devices and ConfigMaps behind, so each sign is weighed.

import type { ClusterView } from '../view/cluster.ts';
import { distinct } from '../view/lists.ts';
import { memoize } from '../view/memo.ts';
import type { NodeView } from '../view/node.ts';
import { noted } from '../view/notes.ts';
import type { CniDefinition } from './definition.ts';
import { CNIS } from './list.ts';
import { deviceNames, sampleRoutes } from './shared/node-tables.ts';
import { sampledNodes } from './shared/sample.ts';
import { deviceSignIn, isAgent, type Signs, WEIGHTS, type Workload } from './shared/signs.ts';
import { unmodelled } from './unmodelled/index.ts';

const agentsIn = memoize((workloads: readonly Workload[]) =>
  CNIS.filter(({ signs }) => workloads.some((workload) => isAgent(signs.agent, workload))),
);

/** The CNIs whose agents run here. */
export function runningAgents(view: ClusterView): CniDefinition[] {
  const lists = [view.entries('daemonSets'), view.entries('pods')];
  return distinct(lists.flatMap((workloads) => (workloads ? agentsIn(workloads) : [])));
}

function share(nodes: readonly NodeView[], test: (node: NodeView) => boolean): number {
  return nodes.length === 0 ? 0 : nodes.filter(test).length / nodes.length;
}

/** Whether it wrote routes here. Those to single pods count only for a CNI that has no other device to route over. */
function routesFor(signs: Signs, node: NodeView): boolean {
  const hasOnlyPodLinks = signs.devices.every(({ each }) => each === 'pod');
  return [...sampleRoutes(node, 4), ...sampleRoutes(node, 6)].some(({ device = '', protocol = '' }) => {
    const sign = deviceSignIn(signs, device);
    if (sign?.each === 'pod') return hasOnlyPodLinks;
    if (sign?.kind === 'bridge') return !sign.isCommon;
    return sign !== undefined || signs.routeProtocols.includes(protocol);
  });
}

function hasDevices(signs: Signs, node: NodeView): boolean {
  const isTelling = (device: string): boolean =>
    signs.devices.some(({ name, isCommon }) => !isCommon && name.test(device));
  return deviceNames(node).some(isTelling) || Boolean(signs.leases?.(node).length);
}

const routersOf = noted((node: NodeView) => CNIS.filter(({ signs }) => routesFor(signs, node)));
const deviceMakersOf = noted((node: NodeView) => CNIS.filter(({ signs }) => hasDevices(signs, node)));

function weigh(view: ClusterView, cni: CniDefinition): number {
  const { signs } = cni;
  const nodes = sampledNodes(view);
  const withTables = nodes.filter((node) => node.has('routes') || node.has('links'));
  const running = runningAgents(view);
  const seen = {
    routing: share(withTables, (node) => routersOf(node).includes(cni)),
    publishing: share(nodes, (node) => node.annotation(signs.annotations?.endpoint ?? '') !== undefined),
    hasRival: running.some((other) => other !== cni),
  };
  return (
    WEIGHTS.agent * Number(running.includes(cni)) +
    WEIGHTS.routes * seen.routing +
    WEIGHTS.annotation * seen.publishing +
    WEIGHTS.devices * share(withTables, (node) => deviceMakersOf(node).includes(cni)) +
    WEIGHTS.settings * Number(signs.hasSettings(view)) +
    (signs.extraWeight?.(view, seen) ?? 0)
  );
}

export const detectCni = memoize((view: ClusterView): CniDefinition => {
  const [best] = CNIS.map((cni) => ({ cni, weight: weigh(view, cni) })).sort((a, b) => b.weight - a.weight);
  return best && best.weight > 0 ? best.cni : unmodelled;
});
