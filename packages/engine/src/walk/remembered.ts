// While a fault lasts, each evaluation asks for the same walks. One stays true for as long as all that it read does.
import { type ClusterView, memoize, type NodeView } from '../view/index.ts';
import { Journey } from './journey.ts';
import { type Readings, tablesOf } from './readings.ts';
import { lookupRoute, type RouteQuery, type RouteResult } from './route.ts';
import type { Flow, Walk } from './types.ts';
import { follow } from './walk.ts';

/** What rules read of a walk. Its steps would take most of the memory, for as long as the fault lasts. */
export type WalkEnd = Pick<Walk, 'outcome' | 'completed' | 'drop' | 'service' | 'exit'>;

interface Remembered {
  walk: WalkEnd;
  readings: Readings;
}

/** Several times what one node's probes need. */
const MOST_FROM_A_NODE = 1000;

const walksFrom = memoize((_tables: object) => new Map<string, Remembered>());

/** As `walk`. The result may be shared, so it must not be changed. */
export function rememberedWalk(view: ClusterView, flow: Flow): WalkEnd {
  const sender = 'node' in flow.from ? view.node(flow.from.node) : undefined;
  const walks = walksFrom(sender?.source ? tablesOf(sender.source.facts) : view);
  const key = JSON.stringify(flow);
  const known = walks.get(key);
  if (known?.readings.holdIn(view)) return known.walk;

  const journey = new Journey(view, flow);
  const { outcome, completed, drop, service, exit } = follow(journey);
  const walk = { outcome, completed, drop, service, exit };
  if (walks.size >= MOST_FROM_A_NODE) walks.clear();
  walks.set(key, { walk, readings: journey.readings });
  return walk;
}

const routesOn = memoize((_tables: object) => new Map<string, RouteResult>());

/** As `lookupRoute`, which reads nothing of other nodes. */
export function rememberedRoute(
  node: NodeView,
  query: Pick<RouteQuery, 'source' | 'destination' | 'inDevice'>,
): RouteResult {
  const routes = routesOn(tablesOf(node.facts));
  const { source, destination, inDevice } = query;
  const key = `${source} ${destination} ${node.kube?.internalIps} ${inDevice}`;
  const result = routes.get(key) ?? lookupRoute(node, query);
  if (routes.size >= MOST_FROM_A_NODE) routes.clear();
  routes.set(key, result);
  return result;
}
