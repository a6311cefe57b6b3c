import { chunkFacts } from '@podpath/snapshot/wire';
import { expect, it } from 'vitest';
import { ClusterView } from '../view/index.ts';
import { heldProbePolls } from './due.ts';

it('looks again soon at a fresh failure, unless one of its ends is already blamed', () => {
  const at = 1_000_000;
  const probes = { ...chunkFacts({ probes: [{ kind: 'pod', to: 'b', result: 'fail' }] }).probes, since: at };
  const nodes = new Map([
    ['a', { facts: { probes }, lastSeenAt: at }],
    ['b', { facts: {}, lastSeenAt: at - 10_000 }],
  ]);
  const view = new ClusterView({ at, settled: false, nodes });
  const waitIfBlaming = (node) => heldProbePolls(view, view.probes.faults, new Set([node]))[0] - at;
  expect(['a', 'b', 'c'].map(waitIfBlaming)).toEqual([15_000, 15_000, 500]);
});
