import { describe, expect, it } from 'vitest';
import { EVERY_NODE } from '../../testing/index.ts';
import { mesh, toNode, withLoss } from '../../testing/lossy-network.ts';
import { seeded } from '../../testing/random.ts';

const ID = 'high-latency';

function delayed(scenario, isSlow) {
  return scenario.edit(EVERY_NODE, 'counts', (counts, from) =>
    [...scenario.nodes.keys()]
      .filter((to) => to !== from)
      .map((to) => ({
        kind: 'pod',
        to,
        sent: 50,
        lost: 0,
        ...counts.find((own) => own.to === to),
        ...(isSlow(from, to) ? { rttMicros: 100_400, usualRttMicros: 400 } : { rttMicros: 400 }),
      })),
  );
}
const atN2 = (...ends) => ends.includes('n2');

describe(ID, () => {
  it('names the slow node, with its time now and before', () => {
    const cluster = delayed(mesh(4), atN2);

    expect(cluster.verdicts()).toEqual([`${ID}: n2`]);
    expect(cluster.finding(ID).summary).toBe('Round trips to and from n2 take 100 ms, where 0.4 ms is usual.');
  });

  it('names the zones between which it is slow', () => {
    const cluster = delayed(mesh(6, 2), (from, to) => from[1] % 2 !== to[1] % 2);

    expect(cluster.finding(ID).summary).toContain('between zone z0 and zone z1');
  });

  it('is evidence of loss at the same node, and not a second finding', () => {
    expect(delayed(withLoss(mesh(4), toNode('n2', 0.1), seeded(1)), atN2).verdicts()).toEqual(['packet-loss: n2']);
  });

  it('is quiet for a path that has always been slow, and for a starved node', () => {
    expect(
      mesh(4).add('n0', 'counts', { kind: 'pod', to: 'n2', sent: 50, lost: 0, rttMicros: 150_000 }).verdicts(),
    ).toEqual([]);
    expect(delayed(mesh(4), atN2).add('n2', 'starved', { lateMillis: 300 }).verdicts()).toEqual([]);
  });
});
