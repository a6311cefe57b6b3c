import { describe, expect, it } from 'vitest';
import { EVERY_NODE, MINUTES, NOW } from '../testing/index.ts';
import { mesh, toNode, withLoss } from '../testing/lossy-network.ts';
import { seeded } from '../testing/random.ts';
import { gate } from './gate.ts';

function gateOn(cluster, secondsAgo, before) {
  const since = NOW - secondsAgo * 1000;
  const earlier = before && { ...before.silentFor(EVERY_NODE, NOW - since).state(), at: since };
  const input = { state: cluster.state(), diagnosis: cluster.diagnose(), upgrades: [], faults: [], since };
  return gate({ ...input, before: earlier, node: 'n2' });
}

const survey = (figures) => [{ id: 'a', sent: 300, lost: 0, rttMicros: 400, ...figures }];
const surveyed = (figures) => mesh(4).set('n2', 'survey', survey(figures)).unchangedFor('n2', 'survey', 5000);
const losing = (rate) => withLoss(mesh(4), toNode('n2', rate), seeded(1), 1000);

describe('the gate, on partial failures', () => {
  it('waits for a clean survey, or else for enough of the usual probes', () => {
    expect(gateOn(mesh(4), 20).pending).toBe(true);
    expect(gateOn(surveyed({ lost: 20 }), 20).pending).toBe(true);
    expect(gateOn(surveyed(), 20).verdict).toBe('clean');
    expect(gateOn(mesh(4), 50).verdict).toBe('clean');
    expect(gateOn(mesh(4).add('n2', 'starved', { lateMillis: 900 }), 50).pending).toBe(true);
  });

  it('does not wait for a reporter that counts nothing', () => {
    expect(gateOn(mesh(4).drop(EVERY_NODE, 'counts'), 20).verdict).toBe('clean');
  });

  it('accepts the loss that was there before, and not more', () => {
    expect(gateOn(losing(0.04), 60, losing(0.04)).verdict).toBe('clean');
    expect(gateOn(losing(0.12), 60, losing(0.04))).toMatchObject({
      verdict: 'regressed',
      reason: expect.stringMatching(/^n2 loses 1\d% of its round trips, and lost \d\.\d% before\.$/),
    });
  });

  it('compares a slow node with its own past, or else with its zone', () => {
    const slow = () => surveyed({ rttMicros: 100_000 });
    const neighbours = () => mesh(4).set(['n0', 'n1'], 'survey', survey());

    expect(gateOn(slow(), 60, neighbours()).reason).toBe(
      "A round trip from n2 takes 100 ms. Its zone's nodes took 0.4 ms before.",
    );
    expect(gateOn(slow(), 60, neighbours().set('n2', 'survey', survey({ rttMicros: 90_000 }))).verdict).toBe('clean');
    expect(gateOn(slow().unchangedFor('n2', 'survey', 40 * MINUTES), 3600, neighbours()).verdict).toBe('clean');
  });
});
