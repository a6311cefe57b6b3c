import fc from 'fast-check';
import { expect, it } from 'vitest';
import { reviewUpgrades } from './upgrades.ts';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

const recordOf = ({ upgrade, broke, awaiting }) => ({ ...upgrade, broke, awaiting });
const byId = (records) => Object.fromEntries(records.map((record) => [record.id, record]));

/** Reviews as the service does: from the stored checkpoint, with only the epochs and faults that follow it. */
function ledger() {
  const [epochs, faults, stored] = [[], [], new Map()];
  const kept = { checkpoint: undefined, read: 0 };
  function review(now, changed = []) {
    const since = kept.checkpoint?.at ?? 0;
    const recent = epochs.filter((epoch) => epoch.at >= since || changed.includes(epoch));
    const unended = faults.filter(({ resolvedAt = now }) => resolvedAt >= since);
    const { upgrades, checkpoint } = reviewUpgrades({ ...kept, epochs: recent, faults: unended }, now);
    for (const [id, { isOpen }] of stored) if (isOpen) stored.delete(id);
    for (const judged of upgrades) stored.set(judged.upgrade.id, judged);
    if (checkpoint) kept.checkpoint = JSON.parse(JSON.stringify(checkpoint));
    kept.read = recent.length;
  }
  const add = (node, at, versions, more = {}) => {
    const epoch = { node, at, versions, pool: 'p', probedAt: at + 9000, passedAt: at + 9000, ...more };
    epochs.push(epoch);
    return epoch;
  };
  const leave = (node, at) => epochs.push({ node, at, versions: {}, gone: true });
  return { epochs, faults, kept, review, add, leave, records: () => [...stored.values()].map(recordOf) };
}

const happening = fc.record({
  hours: fc.constantFrom(1, 2, 7, 20, 60, 200),
  kind: fc.constantFrom('install', 'reboot', 'replace', 'leave'),
  index: fc.nat(3),
  versions: fc.record({ kernel: fc.constantFrom('6.1', '6.8', '6.9'), os: fc.constantFrom('1', '2') }),
});

it('finds from checkpoints the upgrades that all the epochs show', () => {
  const property = fc.property(fc.array(happening, { maxLength: 40, size: 'max' }), (happenings) => {
    const { epochs, review, add, leave, records } = ledger();
    const names = ['a', 'b', 'c', 'd'];
    let now = DAY;
    for (const name of names) add(name, now, { kubelet: 'v1', kernel: '6.1', os: '1' }, { bootId: '0' });
    for (const { hours, kind, index, versions } of happenings) {
      now += hours * HOUR;
      const last = epochs.findLast(({ node }) => node === names[index]);
      if (!last.gone && (kind === 'replace' || kind === 'leave')) leave(last.node, now);
      if (kind === 'replace') names[index] = `new-${now}`;
      const bootId = kind === 'install' ? last.bootId : String(now);
      if (kind !== 'leave') add(names[index], now, { kubelet: 'v1', ...versions }, { bootId });
      review(now + 10_000);
    }
    const whole = reviewUpgrades({ epochs, faults: [] }, now + 10_000).upgrades.map(recordOf);
    expect(byId(records())).toEqual(byId(whole));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('reads and keeps no more after 120 days of replaced nodes than after 40', () => {
  const { kept, review, add, leave, records } = ledger();
  const sizes = [];
  for (let turn = 0; turn <= 120 * 4; turn++) {
    const now = DAY + (turn * DAY) / 4;
    add(`node-${1000 + turn}`, now, { kubelet: `v1.${10 + Math.floor(turn / 40)}` });
    if (turn >= 8) leave(`node-${992 + turn}`, now);
    review(now + 10_000);
    if (turn % 160 === 0)
      sizes.push([kept.read, kept.checkpoint?.waves.length, kept.checkpoint?.standings.nodes.length]);
  }
  expect(sizes[3]).toEqual(sizes[1]);
  expect(records().map(({ verdict }) => verdict)).toEqual(Array(12).fill('clean'));
});

function upgradedLongAgo(outcome = {}) {
  const history = ledger();
  history.add('a', DAY, { kubelet: 'v1', os: '1' }, { bootId: '1' });
  const epoch = history.add('a', 2 * DAY, { os: '2' }, outcome);
  history.review(30 * DAY);
  expect(history.kept.checkpoint.at).toBe(29 * DAY);
  return { ...history, epoch, verdicts: () => history.records().map(({ verdict }) => verdict) };
}

it("blames an upgrade from before the checkpoint for a fault at the node's first reboot, and remembers that", () => {
  const { add, faults, review, records, verdicts } = upgradedLongAgo();
  expect(verdicts()).toEqual(['clean']);
  add('a', 40 * DAY, {}, { bootId: '2', passedAt: undefined });
  faults.push({ id: 'i', rule: 'forwarding-off', onsets: [['a', 40 * DAY + 60_000]], resolvedAt: 40 * DAY + HOUR });
  for (const day of [40.5, 45, 50]) {
    review(day * DAY);
    expect(records()).toMatchObject([{ verdict: 'regressed', incidents: ['i'], broke: ['forwarding-off'] }]);
  }
});

it('clears an upgrade whose node first passes weeks later', () => {
  const { epoch, review, verdicts } = upgradedLongAgo({ passedAt: undefined });
  expect(verdicts()).toEqual(['unknown']);
  epoch.passedAt = 30 * DAY + 1000;
  review(epoch.passedAt, [epoch]);
  review(31 * DAY);
  expect(verdicts()).toEqual(['clean']);
});

it('keeps the culprit of an incident that outlasts the version', () => {
  const { add, faults, review, kept } = upgradedLongAgo({ passedAt: undefined });
  faults.push({ id: 'i', rule: 'forwarding-off', onsets: [['a', 2 * DAY]] });
  add('a', 31 * DAY, { os: '3' }, { passedAt: undefined });
  review(40 * DAY);
  expect(kept.checkpoint.waves.map(([{ to }]) => to)).toEqual(['2', '3']);
  faults[0].resolvedAt = 41 * DAY;
  review(50 * DAY);
  expect(kept.checkpoint.waves.map(([{ to }]) => to)).toEqual(['3']);
});
