import fc from 'fast-check';
import { expect, it } from 'vitest';
import { incidentFigures, secondsByStatus } from './figures.ts';

const second = fc.integer({ min: 0, max: 100 }).map((count) => count * 1000);
const period = fc.tuple(second, second).map(([a, b]) => ({ from: Math.min(a, b), to: Math.max(a, b) }));
const status = fc.constantFrom('healthy', 'degraded', 'broken', 'unknown' as const);
const changes = fc
  .uniqueArray(fc.record({ at: second, status, isCapture: fc.constant(false) }), { selector: ({ at }) => at })
  .map((list) => list.sort((a, b) => a.at - b.at));

it('gives what counting second by second gives', () => {
  fc.assert(
    fc.property(period, changes, fc.array(period, { maxLength: 4 }), (asked, history, gaps) => {
      const counted = { healthy: 0, degraded: 0, broken: 0, unknown: 0 };
      for (let at = asked.from; at < asked.to; at += 1000) {
        const isWatched = !gaps.some(({ from, to }) => from <= at && at < to);
        counted[(isWatched && history.findLast((change) => change.at <= at)?.status) || 'unknown'] += 1;
      }
      expect(secondsByStatus(asked, history, gaps)).toEqual(counted);
    }),
  );
});

it('takes an accepted incident for no repair', () => {
  const incident = {
    rule: 'dns-down',
    severity: 'critical',
    openedAt: 0,
    acknowledgedAt: null,
    closedAs: null,
  } as const;
  const figures = incidentFigures([
    { ...incident, resolvedAt: 60_000 },
    { ...incident, resolvedAt: 1000, closedAs: 'accepted' },
    { ...incident, resolvedAt: null },
  ]);
  expect(figures).toMatchObject({
    incidents: { opened: 3, resolved: 1 },
    meanSecondsToResolve: 60,
    meanSecondsToAcknowledge: null,
  });
});
