import { chunkFacts } from '@podpath/snapshot/wire';
import { expect, it } from 'vitest';
import { ClusterView } from '../view/index.ts';
import { heldProbePolls } from './due.ts';

it('looks again soon at a fresh failure, unless one of its ends is already blamed for its kind or for pods', () => {
  const at = 1_000_000;
  const probes = { ...chunkFacts({ probes: [{ kind: 'pod-large', to: 'b', result: 'fail' }] }).probes, since: at };
  const nodes = new Map([
    ['a', { facts: { probes }, lastSeenAt: at }],
    ['b', { facts: {}, lastSeenAt: at - 10_000 }],
  ]);
  const view = new ClusterView({ at, nodes });
  const waitIfBlaming = (node, kind) => {
    const incident = { finding: { nodes: [node] }, paths: [{ kind, from: 'c', to: node }] };
    return heldProbePolls(view, view.probes.faults, [incident], () => at)[0] - at;
  };
  expect(['a', 'b', 'c'].map((node) => waitIfBlaming(node, 'pod'))).toEqual([10_000, 10_000, 500]);
  expect(['pod-large', 'egress'].map((kind) => waitIfBlaming('a', kind))).toEqual([10_000, 500]);
});
