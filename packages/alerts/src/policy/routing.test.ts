import { describe, expect, it } from 'vitest';
import { alert, finding } from '../testing/fixtures.ts';
import { advance, begin } from './conversation.ts';
import { recipientsOf } from './filters.ts';
import { muting } from './matching.ts';
import { afterTelling, nextOwed } from './routing.ts';

const minute = (count) => count * 60_000;
const recovered = { resolution: { at: 0, reason: 'recovered' } };

/**
 * Plays `story`, a map from minutes to what an incident does then, and returns what one channel is sent.
 * A conversation is looked at only when it changes or is due, as in the worker.
 */
function play(story, { silences = [], minutes = 90, ...settings } = {}) {
  const channel = { kind: 'webhook', filter: {}, remindAfterSeconds: null, createdAt: minute(0), ...settings };
  const threads = [];
  const sent = [];
  for (let time = 0; time <= minutes; time++) {
    const now = minute(time);
    if (story[time]) apply(threads, story[time], now);
    for (const thread of threads.filter(({ dueAt }) => dueAt <= now)) {
      const { conversation } = thread;
      const situation = () => ({
        ...thread,
        channel,
        isRecipient: recipientsOf([channel], conversation.alert).length > 0,
        silencedUntil: muting(silences, conversation.alert, now)?.until,
      });
      const owed = nextOwed(situation(), now);
      if (owed?.at <= now) {
        sent.push(`${time} ${owed.kind} ${conversation.alert.incidentId}`);
        thread.told = afterTelling(owed.kind, situation(), now);
      }
      thread.dueAt = nextOwed(situation(), now)?.at;
    }
  }
  return sent;
}

function apply(threads, [incidentId, { quiet, ...changes } = {}], now) {
  const incident = alert({ incidentId, ...changes });
  const own = threads.find(({ conversation }) => conversation.alert.latestIncidentId === incidentId)?.conversation;
  const known = threads.map(({ conversation }) => conversation);
  const conversation = own ? advance(own, incident, !quiet, now) : begin(incident, known, now);
  const thread = threads.find((other) => other.conversation.alert.incidentId === conversation.alert.incidentId);
  if (thread) Object.assign(thread, { conversation, dueAt: now });
  else threads.unshift({ conversation, dueAt: now });
}

it('sends an opening, a notable update and the resolution at once', () => {
  const story = { 0: ['a'], 1: ['a', { quiet: true }], 2: ['a'], 3: ['a', recovered] };
  expect(play(story)).toEqual(['0 opened a', '2 updated a', '3 resolved a']);
});

describe('a filter', () => {
  const story = { 0: ['a'], 1: ['a', recovered] };

  it.each([{ labels: { env: 'dev' } }, { severities: ['warning'] }, { rules: ['dns-down'] }])('%j holds', (filter) => {
    expect(play(story, { filter })).toEqual([]);
  });

  it('opens when the incident comes to match, and resolves even if it no longer does', () => {
    const warning = { finding: finding({ severity: 'warning' }) };
    const escalating = { 0: ['a', warning], 1: ['a'], 2: ['a', { ...warning, ...recovered }] };
    const filter = { severities: ['critical'], labels: { env: 'prod' } };
    expect(play(escalating, { filter })).toEqual(['1 opened a', '2 resolved a']);
  });
});

describe('a silence', () => {
  const during = (from, to, ...matchers) => ({
    silences: matchers.map((each) => ({ startsAt: minute(from), endsAt: minute(to), matchers: each })),
  });

  it('hides a fault that ends within it, resolution and all', () => {
    expect(play({ 1: ['a'], 2: ['a', recovered] }, during(0, 10, { labels: { env: 'prod' } }))).toEqual([]);
  });

  it('lets a fault that outlives it alert then', () => {
    expect(play({ 1: ['a'] }, during(0, 10, { clusters: ['prod'] }))).toEqual(['10 opened a']);
  });

  it('holds updates, but not the resolution of what was announced', () => {
    const story = { 0: ['a'], 2: ['a'], 3: ['a', recovered] };
    expect(play(story, during(1, 10, { rules: ['endpoint-unreachable'] }))).toEqual(['0 opened a', '3 resolved a']);
  });

  it('on nodes does not hide a fault that spreads beyond them', () => {
    const on = (...nodes) => ['a', { finding: finding({ nodes }) }];
    const story = { 0: on('n1'), 1: on('n1', 'n2'), 2: on('n1', 'n2', 'n3') };
    expect(play(story, during(0, 10, { nodes: ['n1'] }, { nodes: ['n2'] }))).toEqual(['2 opened a']);
  });

  it('does not stop the resends that keep an Alertmanager alert firing', () => {
    const sent = play({ 0: ['a'] }, { ...during(1, 10, {}), kind: 'alertmanager', minutes: 2 });
    expect(sent).toEqual(['0 opened a', '1 refresh a', '2 refresh a']);
  });
});

describe('reminders', () => {
  const acknowledged = { 0: ['a'], 65: ['a', { acknowledged: true, quiet: true }] };

  it('repeat until someone acknowledges', () => {
    expect(play(acknowledged, { remindAfterSeconds: 1800 })).toEqual(['0 opened a', '30 reminder a', '60 reminder a']);
  });

  it('are left to PagerDuty, which is told of the acknowledgement', () => {
    const sent = play(acknowledged, { remindAfterSeconds: 1800, kind: 'pagerduty' });
    expect(sent).toEqual(['0 opened a', '65 acknowledged a']);
  });
});

it.each([
  [{ remindAfterSeconds: 600 }, '11 opened a'],
  [{ remindAfterSeconds: null }, '0 opened a'],
  [{ remindAfterSeconds: 600, kind: 'pagerduty' }, '0 opened a'],
])('tells a channel with %j of an incident that is older than it: %s', (settings, first) => {
  expect(play({ 0: ['a'] }, { ...settings, createdAt: minute(1) })[0]).toBe(first);
});

describe('a fault that flaps', () => {
  it('is announced when it first reopens, and resolved once it stays away', () => {
    const story = {};
    for (const [index, id] of [...'abcdef'].entries()) {
      story[2 * index] = [id];
      story[2 * index + 1] = [id, recovered];
    }
    expect(play(story)).toEqual(['0 opened a', '1 resolved a', '2 opened b', '27 resolved b']);
  });

  it('is not confused with the same rule on other nodes, or much later', () => {
    const elsewhere = { finding: finding({ nodes: ['other'] }) };
    const story = { 0: ['a'], 1: ['a', recovered], 2: ['b', elsewhere], 3: ['b', { ...elsewhere, ...recovered }] };
    const sent = play({ ...story, 40: ['c'], 41: ['c', recovered] });
    expect(sent.slice(2)).toEqual(['2 opened b', '3 resolved b', '40 opened c', '41 resolved c']);
  });

  it('still speaks up when it returns worse', () => {
    const wider = { finding: finding({ nodes: ['vps-001', 'vps-002'] }) };
    const story = { 0: ['a'], 1: ['a', recovered], 2: ['b'], 3: ['b', recovered], 4: ['c', wider] };
    expect(play(story).slice(2)).toEqual(['2 opened b', '4 updated b']);
  });
});
