import { memoize, memoizeLast } from './memo.ts';
import type { NodeView } from './node.ts';
import { noted } from './notes.ts';

/** As much of a `ClusterView` as it takes to visit every node. */
export interface Nodes {
  readonly nodes: readonly NodeView[];
  node(name: string): NodeView | undefined;
  entries(name: 'nodes'): object | undefined;
}

/**
 * Remembers an index of all nodes until what some node adds to it changes. `partOf` may read what a `noted` function
 * may, and `build` only the nodes' names and parts. The index must hold no node.
 */
export function acrossNodes<Index>(
  partOf: (node: NodeView) => unknown,
  build: (nodes: readonly NodeView[]) => Index,
): (view: Nodes) => Index {
  const textOf = noted((node: NodeView) => JSON.stringify([node.name, partOf(node)]));
  const remember = memoizeLast<Index>();
  return memoize((view) => remember(view.entries('nodes'), view.nodes.map(textOf), () => build(view.nodes)));
}
