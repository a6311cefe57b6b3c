import { type ClusterView, memoize, type NodeView } from '../../view/index.ts';

const SAMPLED_NODES = 24;

/** Enough nodes to tell what the cluster does, those with tables first. */
export const sampledNodes = memoize((view: ClusterView): NodeView[] => {
  const reporting: NodeView[] = [];
  for (const node of view.nodes) {
    if (reporting.length === SAMPLED_NODES) break;
    if (node.has('routes')) reporting.push(node);
  }
  return [...new Set([...reporting, ...view.nodes.slice(0, SAMPLED_NODES)])];
});
