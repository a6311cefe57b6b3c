import { describe, expect, it } from 'vitest';
import { diagnose } from '../../diagnosis/diagnose.ts';
import { findRegressions, summariseHour } from '../../history/performance.ts';
import { capture } from '../../testing/index.ts';

const HOUR = 3_600_000;
const NODES = ['a', 'b', 'c', 'd'];
const HOURS = 10 * 24;

/** `path` gives the loss and the round trip, by the hours that are left until the end. */
function regressions(path: (hoursLeft: number, ends: string[]) => { lost?: number; micros?: number }, hours = HOURS) {
  const summaries = Array.from({ length: hours }, (_, index) => {
    const tallyOf = (ends: string[]) => {
      const { lost = 0, micros = 500 } = path(hours - index, ends);
      return [1000, lost, micros + ((index * 37) % 100)];
    };
    const reports = NODES.map((node) => {
      const peers = Object.fromEntries(
        NODES.filter((peer) => peer !== node).map((peer) => [peer, tallyOf([node, peer])]),
      );
      return { node, samples: { kinds: {}, peers } };
    });
    return { hour: index * HOUR, ...summariseHour(reports) };
  });
  return findRegressions(summaries);
}

describe('performance-regression', () => {
  it.each([
    ['latency', 3, { micros: 3000 }],
    ['latency', 72, { micros: 3000 }],
    ['loss', 5, { lost: 20 }],
  ])('fires on %s that has been worse for %i hours, and says since when', (measure, hours, worse) => {
    const found = regressions((left) => (left <= hours ? worse : {}));
    expect(found).toMatchObject([{ measure, since: new Date((HOURS - hours) * HOUR).toISOString() }]);
    expect(diagnose(capture('host-gw').state(), { regressions: found })).toMatchObject({
      status: 'degraded',
      findings: expect.arrayContaining([
        expect.objectContaining({ rule: 'performance-regression', severity: 'warning' }),
      ]),
    });
  });

  it("fires when the night is as slow as the day's peak", () => {
    const isPeak = (left: number) => left % 24 >= 10 && left % 24 < 18;
    expect(regressions((left) => (isPeak(left) || left <= 4 ? { micros: 5000 } : {}))).toHaveLength(1);
  });

  it.each([
    ['a daily peak', (left) => ((left - 1) % 24 < 8 ? { micros: 5000, lost: 20 } : {})],
    [
      'a Monday after a quiet weekend',
      (left) => ((left - 1) % 24 < 8 && (left <= 24 || left > 72) ? { micros: 5000 } : {}),
    ],
    ['one slow and lossy node', (left, ends) => (left <= 6 && ends.includes('b') ? { micros: 90_000, lost: 200 } : {})],
    ['two bad hours', (left) => (left <= 2 ? { micros: 9000 } : {})],
    ['a slowdown that is over', (left) => (left > 1 && left < 9 ? { micros: 9000 } : {})],
    ['an outage', (left) => (left <= 6 ? { lost: 1000, micros: 0 } : {})],
    ['a fraction of a millisecond', (left) => ({ micros: left <= 6 ? 400 : 100 })],
  ])('does not fire on %s', (_, path) => {
    expect(regressions(path)).toEqual([]);
  });

  it('does not fire without three days to compare with', () => {
    expect(regressions((left) => (left <= 6 ? { micros: 9000 } : {}), 48)).toEqual([]);
  });
});
