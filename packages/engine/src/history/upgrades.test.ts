import { describe, expect, it } from 'vitest';
import type { Epoch } from './epochs.ts';
import { reviewUpgrades } from './upgrades.ts';

const MINUTE = 60_000;
const DAY = 1440;
const NODES = ['a', 'b', 'c', 'd'];
const OLD = { kubelet: 'v1.30.0', kernel: '6.1', os: 'Linux 1', dns: 'v1' };

/** Epochs that begin at a minute. Their probes pass half a minute later, unless `probes` says otherwise. */
function at(minute: number, nodes: string[], versions: object, { probes = 'pass', ...rest } = {}): Epoch[] {
  const judgedAt = (minute + 0.5) * MINUTE;
  const outcome = {
    probedAt: probes === 'none' ? undefined : judgedAt,
    passedAt: probes === 'pass' ? judgedAt : undefined,
  };
  return nodes.map((node) => ({ node, at: minute * MINUTE, versions, ...outcome, ...rest }));
}

const leave = (minute: number, nodes: string[]) => at(minute, nodes, {}, { gone: true, probes: 'none' });
const fault = (rule: string, minute: number, nodes: string[]) => ({
  id: 'i',
  rule,
  onsets: nodes.map((node) => [node, minute * MINUTE]),
});

function story(epochs: Epoch[][], faults = [], start = at(0, NODES, OLD, { bootId: '1', pool: 'p' })) {
  const all = [start, ...epochs].flat();
  const now = Math.max(...all.map((epoch) => epoch.at)) + MINUTE;
  return reviewUpgrades({ epochs: all, faults }, now)
    .upgrades.map(
      ({ upgrade: { changes, nodes, verdict } }) =>
        `${changes.map(({ component, to }) => `${component} ${to}`).join(' + ')} on ${nodes.join('')}: ${verdict}`,
    )
    .reverse();
}

describe('finding upgrades', () => {
  it('makes one of a rollout that takes hours', () => {
    expect(story(NODES.map((node, index) => at(60 + index * 180, [node], { kernel: '6.8' })))).toEqual([
      'kernel 6.8 on abcd: clean',
    ]);
  });

  it('joins components only if they reached the same nodes together', () => {
    expect(
      story([
        at(60, ['a', 'b'], { kernel: '6.8', os: 'Linux 2', kubelet: 'v1.31.0' }),
        at(60, ['c'], { kubelet: 'v1.31.0' }),
      ]),
    ).toEqual(['kubelet v1.31.0 on abc: clean', 'kernel 6.8 + os Linux 2 on ab: clean']);
    expect(story([at(60, NODES, { kernel: '6.8' }), at(DAY, NODES, { os: 'Linux 2' })])).toHaveLength(2);
  });

  it("finds the replacement of a pool's nodes, and not a node that is merely added", () => {
    const image = { ...OLD, kubelet: 'v1.31.0' };
    expect(
      story([
        at(60, ['e'], image, { pool: 'p' }),
        leave(65, ['a']),
        leave(70, ['b']),
        at(75, ['f'], image, { pool: 'p' }),
      ]),
    ).toEqual(['kubelet v1.31.0 on ef: clean']);
    expect(story([at(60, ['e'], OLD, { pool: 'p' }), at(70, ['g'], image, { pool: 'gpu' })])).toEqual([]);
  });

  it('takes no unlike nodes for an upgrade while the cluster is first seen', () => {
    const start = at(0, ['a'], { kernel: '6.1', os: 'Linux' });
    expect(
      story([at(1, ['a'], OLD, { pool: 'p' }), at(1, ['b'], { ...OLD, kernel: '6.8' }, { pool: 'p' })], [], start),
    ).toEqual([]);
  });

  it('keeps an upgrade, its rollback and a second attempt apart', () => {
    const epochs = [
      at(60, ['a'], { os: 'Linux 2' }, { probes: 'fail' }),
      at(120, ['a'], { os: 'Linux 1' }),
      at(DAY, ['b'], { os: 'Linux 2' }),
    ];
    expect(story(epochs, [{ ...fault('forwarding-off', 60, ['a']), resolvedAt: 121 * MINUTE }])).toEqual([
      'os Linux 2 on a: regressed',
      'os Linux 1 on a: clean',
      'os Linux 2 on b: clean',
    ]);
  });

  it('is in progress while a changed node awaits its probes', () => {
    expect(story([at(60, ['a'], { kernel: '6.8' }), at(61, ['b'], { kernel: '6.8' }, { probes: 'none' })])).toEqual([
      'kernel 6.8 on ab: in-progress',
    ]);
  });
});

describe('blame', () => {
  const failing = { probes: 'fail' };

  it('falls on the kernel that changed only where it broke, not on the kubelet that changed everywhere', () => {
    const epochs = [
      at(60, ['a'], { kubelet: 'v1.31.0' }, failing),
      at(60, ['b', 'c', 'd'], { kubelet: 'v1.31.0', kernel: '6.8' }, failing),
    ];
    expect(story(epochs, [fault('bridge-netfilter-off', 60, ['b', 'c', 'd'])])).toEqual([
      'kubelet v1.31.0 on abcd: unknown',
      'kernel 6.8 on bcd: regressed',
    ]);
  });

  it('spares an upgrade that cannot cause the fault', () => {
    expect(story([at(60, NODES, { dns: 'v2' }, failing)], [fault('peer-entry-missing', 60, NODES)])).toEqual([
      'dns v2 on abcd: unknown',
    ]);
  });

  it('spares an upgrade that came after the fault, even if the fault then spreads', () => {
    const spreading = {
      id: 'i',
      rule: 'forwarding-off',
      onsets: [
        ['a', 50 * MINUTE],
        ['b', 60 * MINUTE],
      ],
    };
    expect(story([at(60, ['a', 'b'], { os: 'Linux 2' }, failing)], [spreading])).toEqual(['os Linux 2 on ab: unknown']);
  });

  it("reaches a fault at a node's first reboot days later, but not at its second", () => {
    const upgrade = at(60, NODES, { os: 'Linux 2' });
    const broken = [at(5 * DAY, ['a'], {}, { bootId: '3', ...failing })];
    const faults = [fault('forwarding-off', 5 * DAY + 2, ['a'])];
    expect(story([upgrade, ...broken], faults)).toEqual(['os Linux 2 on abcd: regressed']);
    expect(story([upgrade, at(DAY, ['a'], {}, { bootId: '2' }), ...broken], faults)).toEqual([
      'os Linux 2 on abcd: clean',
    ]);
  });

  it('says unknown where one node of many broke between two captures', () => {
    const captured = [
      at(60, ['a'], { os: 'Linux 2' }, { settled: true, ...failing }),
      at(60, ['b', 'c', 'd'], { os: 'Linux 2' }, { settled: true }),
    ];
    expect(story(captured, [fault('forwarding-off', 60, ['a'])])).toEqual(['os Linux 2 on abcd: unknown']);
  });
});
