import { expect, it } from 'vitest';
import { message } from '../testing/fixtures.ts';
import { planRound } from './pacing.ts';

/** Plays messages that arrive at the given milliseconds, and returns each request's time and size. */
function play(kind, arrivals, overrides = {}) {
  let waiting = arrivals.map((at) => message({ at, ...overrides }));
  let refilledAt = null;
  const requests = [];
  for (let now = 0; waiting.length > 0; now += 50) {
    const due = waiting.filter(({ at }) => at <= now);
    const round = planRound({ kind, refilledAt }, due, now);
    if (round.waitUntil) expect(round.waitUntil).toBeGreaterThan(now);
    refilledAt = round.refilledAt;
    requests.push(...round.batches.map((batch) => ({ at: now, size: batch.length })));
    waiting = waiting.filter((sent) => !round.batches.flat().includes(sent));
  }
  return requests;
}

const fifty = (gapMs) => Array.from({ length: 50 }, (_, index) => index * gapMs);

it('sends a lone opening and its resolution at once', () => {
  expect(play('slack-webhook', [0, 100])).toEqual([
    { at: 0, size: 1 },
    { at: 100, size: 1 },
  ]);
});

it('merges fifty that are due together into one digest', () => {
  expect(play('slack-webhook', fifty(0))).toEqual([{ at: 0, size: 50 }]);
});

it('sends the first five of a storm alone, and the rest within ten seconds', () => {
  expect(play('slack-webhook', fifty(100)).slice(4)).toEqual([
    { at: 400, size: 1 },
    { at: 10_000, size: 45 },
  ]);
});

it('merges neither webhooks nor replies in threads', () => {
  expect(play('webhook', fifty(0))).toHaveLength(50);
  expect(play('slack-bot', fifty(0), { kind: 'resolved', memory: { ts: '1' } })).toHaveLength(50);
});
