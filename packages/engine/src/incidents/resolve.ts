// An incident resolves when its paths pass, when its nodes are deleted, or when fresh facts clear its rule.
// It never resolves on silence.
import { hasClusterFacts, hasNodeFacts } from '../diagnosis/facts.ts';
import type { Path } from '../finding.ts';
import { isStarved } from '../loss/index.ts';
import { RULES } from '../rules/graph.ts';
import { type ClusterView, type NodeView, pathKey } from '../view/index.ts';
import type { OpenIncident } from './incident.ts';

export interface Scene {
  /** Holds no failure back. */
  view: ClusterView;
  settling: ReadonlyMap<string, string>;
  /** The rules that threw, and so cleared nothing. */
  failedRules: ReadonlySet<string>;
  /** The keys of the paths that are faults now. */
  faults: ReadonlySet<string>;
  /** The keys of the paths that other incidents account for. */
  claimed: ReadonlySet<string>;
}

function isProbing(node: NodeView, { settling }: Scene): boolean {
  return node.fresh && !settling.has(node.name) && node.entries('probe')?.[0]?.running !== false;
}

/** `gone`: it no longer says anything, for a reason other than silence. */
function stateOfPath(path: Path, scene: Scene): 'passing' | 'gone' | 'claimed' | 'open' {
  const { view } = scene;
  const from = view.node(path.from);
  const to = view.node(path.to);
  if (!from || (path.to !== undefined && !to)) return 'gone';
  const key = pathKey(path);
  if (scene.claimed.has(key)) return 'claimed';
  if (scene.faults.has(key)) return 'open';
  if (view.probes.passes(path)) return 'passing';
  // The path left the plan, or is filtered and never passed.
  const isMeasuring = isProbing(from, scene) && view.probes.from(from.name).length > 0;
  return isMeasuring && (!to || isProbing(to, scene)) ? 'gone' : 'open';
}

function hasFreshFacts({ finding: { rule, nodes }, tracking }: OpenIncident, { view, settling }: Scene): boolean {
  const needs = tracking.facts ?? RULES.find(({ id }) => id === rule)?.needs ?? {};
  const remaining = nodes.flatMap((name) => view.node(name) ?? []);
  if (nodes.length > 0 && remaining.length === 0) return true;
  if (nodes.length === 0) return view.state.cluster ? view.clusterFresh : view.nodes.some((node) => node.fresh);
  // A node with no reporter was found at fault by what Kubernetes says of it, and is cleared the same way.
  const speaksForItself = (node: NodeView): boolean => node.source !== undefined || Boolean(needs.node?.length);
  const isClear = (node: NodeView): boolean =>
    !settling.has(node.name) && (speaksForItself(node) ? node.fresh && hasNodeFacts(node, needs) : view.clusterFresh);
  // A starved node's counts are set aside, which is not the same as their being good.
  if (needs.node?.includes('counts') && remaining.some(isStarved)) return false;
  // A cluster with no cluster reporter never had these facts, so their absence hides nothing.
  return (!view.state.cluster || hasClusterFacts(view, needs)) && remaining.every(isClear);
}

/** For an incident that no finding continues. */
export function isOver(incident: OpenIncident, scene: Scene): boolean {
  const states = new Set(incident.tracking.paths.map((path) => stateOfPath(path, scene)));
  if (states.has('open')) return false;
  if (states.has('passing')) return true;
  return !states.has('claimed') && !scene.failedRules.has(incident.finding.rule) && hasFreshFacts(incident, scene);
}
