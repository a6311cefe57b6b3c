import { StateCache } from '@podpath/store';
import { expect, it } from 'vitest';
import { ClusterCaches } from './caches.ts';

const leaseOf = (id, rest = {}) => ({ cluster: { id }, revision: 7, serverStartedAt: 'Monday', ...rest });

function keep(caches, id, nodes) {
  const cache = new StateCache();
  cache.keep(new Map(Array.from({ length: nodes }, (_, node) => [`node-${node}`, {}])), 7);
  caches.keep(leaseOf(id), cache);
  return cache;
}

it('starts afresh on another database server, even at a later revision', () => {
  const caches = new ClusterCaches();
  const cache = keep(caches, 'prod', 3);
  expect(caches.for(leaseOf('prod', { revision: 9 }))).toBe(cache);
  expect(caches.for(leaseOf('prod', { revision: 9, serverStartedAt: 'Tuesday' }))).not.toBe(cache);
});

it('keeps an oversized cluster beside small ones, and forgets the one that was evaluated longest ago', () => {
  const caches = new ClusterCaches(100);
  const kept = Object.entries({ old: 20, recent: 20, huge: 500 }).map(([id, nodes]) => [id, keep(caches, id, nodes)]);
  expect(kept.filter(([id, cache]) => caches.for(leaseOf(id)) === cache).map(([id]) => id)).toEqual(['recent', 'huge']);
});
