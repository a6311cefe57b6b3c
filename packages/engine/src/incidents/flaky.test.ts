import { describe, expect, it } from 'vitest';
import { effort } from '../testing/effort.ts';
import { FirstReporter, ROUND_SECONDS } from '../testing/first-reporter.ts';
import { EVERY_NODE, NOW } from '../testing/index.ts';
import { mesh, toNode } from '../testing/lossy-network.ts';
import { seeded } from '../testing/random.ts';
import { Watcher } from '../testing/watcher.ts';

const SOUND = { dropping: () => 0 };
const SEEDS = [1, 2, 3, 4].slice(0, effort(1, 4));

/** Plays each set of faults for its number of seconds, after a quiet minute and a half. Times count from the first. */
function play(seed, ...spells) {
  const cluster = mesh(4).drop(EVERY_NODE, 'counts', 'counters', 'starved');
  const [names, random, watcher] = [[...cluster.nodes.keys()], seeded(seed), new Watcher()];
  const reporters = names.map((name) => [
    name,
    new FirstReporter(
      name,
      names.filter((peer) => peer !== name),
      random,
    ),
  ]);
  const statuses = [];
  let second = 0;
  for (const [faults, seconds] of [[SOUND, 90], ...spells]) {
    for (const end = second + seconds; second < end; second += ROUND_SECONDS) {
      for (const [name, reporter] of reporters) {
        const before = JSON.stringify(reporter.results);
        reporter.round(second, faults);
        if (JSON.stringify(reporter.results) !== before) cluster.unchangedFor(name, 'probes', -second * 1000);
        const samples = reporter.samples(second);
        const hasLoss = Object.values(samples.kinds).some(([sent, lost]) => lost > 0 && lost < sent);
        cluster.set(name, 'probes', reporter.results).gauges(name, { lossySamples: hasLoss ? samples : undefined });
      }
      if (second < 88) continue;
      watcher.look({ ...cluster.state(), ingestUpSince: NOW }, second);
      statuses.push(watcher.diagnosis.status);
    }
  }
  return { told: watcher.told, seconds: watcher.toldAt.map((at) => at - 90), statuses };
}

describe('reporters of the first release', () => {
  it.each([0.1, 0.4, 0.7])('give one incident for a loss of %s, and no storm', (rate) => {
    for (const seed of SEEDS) {
      const { told, statuses } = play(seed, [{ dropping: toNode('n2', rate) }, 180], [SOUND, 110]);

      expect(told.filter((text) => !text.startsWith('updated'))).toEqual([
        expect.stringMatching(/^opened \w+ packet-loss: n2$/),
        'resolved',
      ]);
      expect(statuses.slice(30, 90)).not.toContain('healthy');
    }
  });

  it('give one incident for a DNS pod that drops queries', () => {
    const losing = (kind, to) => (kind.startsWith('dns') && to === 'n2' ? 0.3 : 0);
    for (const seed of SEEDS) {
      const { told } = play(seed, [{ ...SOUND, losing }, 240]);

      expect(told.filter((text) => !text.startsWith('updated'))).toEqual([expect.stringContaining('dns-degraded')]);
    }
  });

  it('name a hard break as soon as ever, and do not take what it leaves in their samples for loss', () => {
    const cutOff = { ...SOUND, dropping: toNode('n3', 1) };
    const { told, seconds, statuses } = play(1, [cutOff, 40], [SOUND, 20], [cutOff, 20], [SOUND, 200]);

    expect(told.map((text) => text.split(' ')[0])).toEqual(['opened', 'resolved', 'opened', 'resolved']);
    expect([seconds[0], seconds[2] - 60]).toEqual([2, 2]);
    expect(new Set(statuses.slice(-95))).toEqual(new Set(['healthy']));
  });

  it('raise no alarm over the loss of a sound network', () => {
    expect(play(1, [{ dropping: () => 0.002 }, 200]).told).toEqual([]);
  });
});
