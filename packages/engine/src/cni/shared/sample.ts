import { type ClusterView, memoize, type NodeView } from '../../view/index.ts';

const SAMPLED_NODES = 24;

/** Enough nodes to tell what the cluster does, those with tables first. */
export const sampledNodes = memoize((view: ClusterView): NodeView[] => {
  const reporting = view.nodes.filter((node) => node.has('routes')).slice(0, SAMPLED_NODES);
  return [...new Set([...reporting, ...view.nodes.slice(0, SAMPLED_NODES)])];
});
