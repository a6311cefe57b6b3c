// Which of the facts that a rule names were collected.
import type { FactList, Proof, Rule } from '../rules/rule.ts';
import type { ClusterView, NodeView } from '../view/index.ts';

export function hasNodeFacts(node: NodeView | undefined, { node: facts = [] }: FactList): boolean {
  return facts.every((fact) => node?.has(fact));
}

export function hasClusterFacts(view: ClusterView, { cluster: facts = [] }: FactList): boolean {
  return facts.every((fact) => view.entries(fact));
}

export function canRun(view: ClusterView, { needs }: Rule): boolean {
  return hasClusterFacts(view, needs) && (!needs.node || view.nodes.some((node) => hasNodeFacts(node, needs)));
}

/** Required and optional. */
export function factsOf({ needs, uses = {} }: Pick<Rule, 'needs' | 'uses'>): Required<FactList> {
  return {
    node: [...(needs.node ?? []), ...(uses.node ?? [])],
    cluster: [...(needs.cluster ?? []), ...(uses.cluster ?? [])],
  };
}

/** Those of a rule's facts that the cluster has, or that each of these nodes has. */
export function factsAtHand(view: ClusterView, rule: Rule, nodes: readonly string[]): Required<FactList> {
  const { node, cluster } = factsOf(rule);
  return {
    node: node.filter((fact) => nodes.every((name) => view.node(name)?.has(fact))),
    cluster: cluster.filter((fact) => view.entries(fact)),
  };
}

/** Whether any part of a proof was collected about these nodes. With no nodes named, any node will do. */
export function isAtHand(view: ClusterView, proof: Proof, names: readonly string[]): boolean {
  if (proof === 'history') return true;
  const { node: facts = [], cluster = [], probes = [] } = proof;
  const nodes = names.length > 0 ? names.flatMap((name) => view.node(name) ?? []) : view.nodes;
  const wasProbed = ({ name }: NodeView): boolean =>
    [...view.probes.from(name), ...view.probes.failingTo(name)].some(({ kind }) => probes.some((own) => own === kind));
  return (
    cluster.some((fact) => view.entries(fact)) ||
    nodes.some((node) => facts.some((fact) => node.has(fact)) || (probes.length > 0 && wasProbed(node)))
  );
}
