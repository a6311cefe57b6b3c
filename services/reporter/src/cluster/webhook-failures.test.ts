import { describe, expect, it } from 'vitest';
import { webhookFailuresIn } from './webhook-failures.ts';

const CALL = { webhook: 'v.example.com', namespace: 'shop', service: 'hook', port: 443, failure: 'timeout' };
const event = (first, last = first, count = 1, entry = CALL) => ({
  entry,
  at: last * 1000,
  repeats: { since: first * 1000, count },
});
const at = (second, ...events) => webhookFailuresIn(events, second * 1000);

describe('webhook failures', () => {
  it.each([
    ['one lost call', [event(0)], 10],
    ['a short burst in many workloads', [event(0, 30, 9), event(5, 40, 9)], 45],
    ['two bursts far apart', [event(0, 30, 9), event(600, 630, 9)], 640],
    ['two lost calls of one workload', [event(0, 600, 2)], 610],
    ['failures that have stopped', [event(0, 160, 12, { ...CALL, persists: true })], 420],
  ])('do not persist after %s', (_, events, now) => {
    expect(at(now, ...events)).toEqual([CALL]);
  });

  it('persist, as one unchanging entry, for as long as a controller backs off', () => {
    const tries = [0, 10, 20, 40, 80, 160, 320, 650, 1300, 2300, 3300];

    for (let now = 160; now < 4300; now += 20) {
      const past = tries.filter((second) => second <= now);
      expect(at(now, event(0, past.at(-1), past.length))).toEqual([{ ...CALL, persists: true }]);
      expect(at(now, ...past.map((second) => event(second)))).toEqual([{ ...CALL, persists: true }]);
    }
  });

  it('are forgotten after 18 minutes', () => {
    expect(at(18 * 60, event(0))).toEqual([]);
  });
});
