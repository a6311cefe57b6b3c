// While a fault lasts, each evaluation asks for the same walks. One stays true for as long as the nodes that it met
// keep their facts, and every address keeps its owner.
import { type ClusterView, memoize, type NodeView } from '../view/index.ts';
import { Journey } from './journey.ts';
import { lookupRoute, type RouteQuery, type RouteResult } from './route.ts';
import type { Flow, Walk } from './types.ts';
import { follow } from './walk.ts';

/** Things that are compared by identity, since the store keeps an unchanged fact the same object. */
type Inputs = readonly unknown[];

interface Remembered {
  walk: Walk;
  ownership: Inputs;
  met: string[];
  ofMet: Inputs;
}

/** Several times what one node's probes need. */
const MOST_FROM_A_NODE = 1000;

const walksFrom = memoize((_facts: object) => new Map<string, Remembered>());

/** All that owners.ts reads. */
const ownershipOf = memoize((view: ClusterView): Inputs => {
  const inputs: unknown[] = [view.state.cluster?.facts, view.clusterFresh, view.state.collectedByHand];
  for (const { name, facts } of view.nodes)
    inputs.push(name, facts.addresses, facts.podAddresses, facts.probe, facts.subnetEnv, facts.wireguardDevices);
  return inputs;
});

function areSame(a: Inputs, b: Inputs): boolean {
  return a.length === b.length && a.every((input, index) => input === b[index]);
}

const stillHoldsIn = memoize((view: ClusterView) => memoize((earlier: Inputs) => areSame(earlier, ownershipOf(view))));

function inputsOf(view: ClusterView, names: readonly string[]): Inputs {
  const ofNode = (node: NodeView | undefined): Inputs => [node?.facts, node?.gauges?.handshakeAges];
  return names.flatMap((name) => ofNode(view.node(name)));
}

/** As `walk`. The result may be shared, so it must not be changed. */
export function rememberedWalk(view: ClusterView, flow: Flow): Walk {
  const sender = 'node' in flow.from ? view.node(flow.from.node) : undefined;
  const walks = walksFrom(sender?.source?.facts ?? view);
  const key = JSON.stringify(flow);
  const known = walks.get(key);
  if (known && stillHoldsIn(view)(known.ownership) && areSame(known.ofMet, inputsOf(view, known.met)))
    return known.walk;

  const journey = new Journey(view, flow);
  const walk = follow(journey);
  const met = [...journey.met];
  if (walks.size >= MOST_FROM_A_NODE) walks.clear();
  walks.set(key, { walk, ownership: ownershipOf(view), met, ofMet: inputsOf(view, met) });
  return walk;
}

const routesOn = memoize((_facts: object) => new Map<string, RouteResult>());

/** As `lookupRoute`, which reads nothing of other nodes. */
export function rememberedRoute(
  node: NodeView,
  query: Pick<RouteQuery, 'source' | 'destination' | 'inDevice'>,
): RouteResult {
  const routes = routesOn(node.facts);
  const { source, destination, inDevice } = query;
  const key = `${source} ${destination} ${node.kube?.internalIps} ${inDevice}`;
  const result = routes.get(key) ?? lookupRoute(node, query);
  if (routes.size >= MOST_FROM_A_NODE) routes.clear();
  routes.set(key, result);
  return result;
}
