// When its own blocks are full and the pool has no more, a node borrows single addresses from other nodes' blocks.

import type { IpFamily, Route } from '@podpath/snapshot/wire';
import { contains, memoize, type NodeView } from '../../view/index.ts';
import { ownRoutes } from '../shared/node-tables.ts';

const POD_DEVICE = /^cali[0-9a-f]{11}$/;

/** A node has a blackhole for each of its blocks, often before the block's affinity has been reported. */
const podsOutsideBlackholes = memoize((routes: readonly Route[]): string[] => {
  const blocks = routes.filter(({ type }) => type === 'blackhole').map(({ destination }) => destination);
  return routes
    .filter(({ device = '', destination }) => POD_DEVICE.test(device) && /\/(32|128)$/.test(destination))
    .map(({ destination }) => destination)
    .filter((pod) => !blocks.some((block) => contains(block, pod)));
});

export function borrowedBy(
  node: NodeView,
  family: IpFamily,
  blocks: readonly string[],
  pools: readonly string[],
): string[] {
  const isIn = (ranges: readonly string[], pod: string): boolean => ranges.some((range) => contains(range, pod));
  return podsOutsideBlackholes(ownRoutes(node, family)).filter((pod) => isIn(pools, pod) && !isIn(blocks, pod));
}
