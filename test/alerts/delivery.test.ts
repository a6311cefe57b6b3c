import { blame, COMMAND, startReceiver } from '@podpath/alerts/testing';
import { createSecretBox } from '@podpath/runtime';
import { deleteCluster, setAcknowledged } from '@podpath/store';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { notifyHandlers } from '../../workers/src/notify/index.ts';
import { JOB, MINUTE, openAlertsApi, openIncident, type Scene, startScene } from './harness.ts';

const api = await openAlertsApi();
let scene: Scene;
beforeEach(async () => {
  scene = await startScene(api);
});
afterAll(() => api.close());

async function addSlackBot() {
  const slack = await startReceiver();
  api.services.settings.slackApiUrl = slack.url;
  return scene.addChannel({ type: 'slack', url: undefined, token: 'xoxb-secret', channel: '#ops' }, slack);
}

async function openAndResolve() {
  const incident = await scene.open();
  await incident.resolve();
  await scene.run();
}

describe('delivery', () => {
  it('carries an incident to a signed webhook and to Slack, in order', async () => {
    const hook = await scene.addChannel();
    const slack = await scene.addChannel({ type: 'slack' });
    const incident = await scene.open({}, blame);
    await incident.update({ evidence: [] }, { notify: false });
    await incident.update({ nodes: ['vps-001', 'vps-002'] });
    await incident.resolve();
    await scene.run();

    expect(hook.types()).toEqual(['opened', 'updated', 'resolved']);
    const [{ body, headers }] = hook.receiver.requests;
    expect(new Webhook(hook.secret).verify(body, headers).data).toMatchObject({
      cluster: { id: scene.cluster.id, name: 'prod', labels: { env: 'prod' } },
      incident: { id: incident.id, url: `https://podpath.example/incidents/${incident.id}`, ...blame },
    });
    expect(slack.receiver.requests.map(({ json }) => json.text.split(' · ')[0])).toEqual([
      '🔴 Critical',
      '🔴 Critical, updated',
      '✅ Resolved',
    ]);
    expect(slack.receiver.requests[0].body).toContain(JSON.stringify(COMMAND));
  });

  it("sends nothing to another organisation's channel, or past a filter", async () => {
    const foreign = await (await startScene(api)).addChannel();
    const filtered = await scene.addChannel({ filter: { labels: { env: 'dev' } } });
    const matching = await scene.addChannel({ filter: { labels: { env: 'prod' }, severities: ['critical'] } });
    await openAndResolve();
    expect([foreign.types(), filtered.types(), matching.types()]).toEqual([[], [], ['opened', 'resolved']]);
  });

  it('retries under the same id, keeps the resolution behind it, and shows each attempt', async () => {
    const hook = await scene.addChannel();
    hook.receiver.answerWith(503, 'busy');
    await openAndResolve();
    expect((await scene.ok('GET', hook.path)).failingSince).not.toBeNull();
    hook.receiver.recover();
    await scene.run(2_000);

    const { opened, resolved } = await hook.deliveries();
    expect(hook.ids()).toEqual([opened.id, opened.id, resolved.id]);
    expect(hook.receiver.requests[1].body).toBe(hook.receiver.requests[0].body);
    expect(opened).toMatchObject({
      status: 'delivered',
      attempts: [{ result: 'retry', httpStatus: 503, error: 'HTTP 503: busy' }, { result: 'delivered' }],
    });
    expect((await scene.ok('GET', hook.path)).failingSince).toBeNull();
  });

  it('sends nothing at all to a channel until its Retry-After has passed', async () => {
    const hook = await scene.addChannel();
    hook.receiver.answerWith(429, '', { 'retry-after': '30' });
    await scene.open();
    await scene.run();
    hook.receiver.recover();
    await scene.open({ rule: 'dns-down' });
    await scene.run(29_000);
    expect(hook.types()).toHaveLength(1);
    await scene.run(1_000);
    expect(hook.types()).toHaveLength(3);
  });

  it('skips the resolution of an opening that was refused, until the opening is resent', async () => {
    const hook = await scene.addChannel();
    hook.receiver.answerWith(400);
    await openAndResolve();
    const { opened, resolved } = await hook.deliveries();
    expect([hook.types(), opened.status, resolved.status]).toEqual([['opened'], 'failed', 'skipped']);
    expect((await scene.call('POST', `/v1/deliveries/${resolved.id}/resend`)).status).toBe(409);

    hook.receiver.recover();
    await scene.ok('POST', `/v1/deliveries/${opened.id}/resend`);
    await scene.run();
    expect(hook.ids()).toEqual([opened.id, opened.id, resolved.id]);
  });

  it('offers a refused opening again when the incident changes', async () => {
    const hook = await scene.addChannel();
    hook.receiver.answerWith(404);
    const incident = await scene.open();
    await scene.run();
    hook.receiver.recover();
    await incident.update({ severity: 'warning' });
    await incident.resolve();
    await scene.run();
    expect(hook.types()).toEqual(['opened', 'opened', 'resolved']);
  });

  it('does not leave a PagerDuty alert open by resending an old opening', async () => {
    const pagerDuty = await scene.addChannel({ type: 'pagerduty', routingKey: 'routing-key' });
    await openAndResolve();
    await scene.ok('POST', `/v1/deliveries/${(await pagerDuty.deliveries()).opened.id}/resend`);
    await scene.run();
    const actions = pagerDuty.receiver.requests.map(({ json }) => json.event_action);
    expect(actions).toEqual(['trigger', 'resolve', 'trigger', 'resolve']);
  });

  it('disables a destination that is gone, and catches up when it is enabled again', async () => {
    const hook = await scene.addChannel();
    hook.receiver.answerWith(410, 'removed');
    const incident = await scene.open();
    await scene.run();
    await incident.resolve();
    await scene.run(MINUTE);
    expect(await scene.ok('GET', hook.path)).toMatchObject({ enabled: false, disabledReason: 'HTTP 410: removed' });
    expect((await hook.deliveries()).opened.status).toBe('held');

    hook.receiver.recover();
    await scene.ok('PATCH', hook.path, { enabled: true });
    await scene.run();
    expect(hook.types()).toEqual(['opened', 'opened', 'resolved']);
  });

  it('disables a destination that has taken nothing for three days', async () => {
    const hook = await scene.addChannel({ remindAfterSeconds: null });
    hook.receiver.answerWith(502);
    await scene.open();
    for (let step = 0; step < 14; step++) await scene.run(6 * 60 * MINUTE);
    expect((await scene.ok('GET', hook.path)).disabledReason).toMatch(/three days.*502/);
  });

  it("resolves a deleted cluster's incidents, and then forgets them", async () => {
    const hook = await scene.addChannel();
    const slack = await scene.addChannel({ type: 'slack' });
    await scene.open();
    await scene.run();
    await deleteCluster(scene.ctx, scene.cluster);
    await scene.run();
    expect(hook.types()).toEqual(['opened', 'resolved']);
    expect(slack.receiver.requests[1].body).toContain('the cluster was deleted');
    await scene.run(61 * MINUTE);
    expect(await hook.deliveries()).toEqual({});
  });
});

describe('several workers', () => {
  /** Starts a round whose request gets no answer until the test gives one. */
  async function stall(hook) {
    const [routing, sending] = scene.handlers;
    await routing.run(scene.id, JOB);
    const response = new Promise((resolve) => {
      hook.receiver.respond = resolve;
    });
    const round = sending.run(hook.id, JOB);
    const stalled = { round, response: await response };
    hook.receiver.recover();
    return stalled;
  }

  it('serve other channels while one hangs, and leave that one alone', async () => {
    const [slow, fast] = [await scene.addChannel(), await scene.addChannel()];
    await scene.open();
    const { round, response } = await stall(slow);
    await scene.handlers[1].run(slow.id, JOB);
    await scene.run();
    expect([slow.types(), fast.types()]).toEqual([['opened'], ['opened']]);
    response.end();
    await round;
  });

  it('take over from one that is frozen, whose late result then counts for nothing', async () => {
    const hook = await scene.addChannel();
    await (await scene.open()).resolve();
    const { round, response } = await stall(hook);
    await scene.run(20_000);
    response.writeHead(410).end();
    await round;
    await scene.run(MINUTE);

    const { opened, resolved } = await hook.deliveries();
    expect(hook.ids()).toEqual([opened.id, opened.id, resolved.id]);
    expect((await scene.ok('GET', hook.path)).enabled).toBe(true);
  });
});

describe('staying quiet', () => {
  it('alerts when a silence runs out, or is ended', async () => {
    const hook = await scene.addChannel();
    await scene.ok('POST', '/v1/silences', { matchers: { nodes: ['vps-001'] }, endsAt: scene.fromNow(MINUTE) });
    const long = { matchers: { rules: ['dns-down'] }, endsAt: scene.fromNow(60 * MINUTE) };
    const { id } = await scene.ok('POST', '/v1/silences', long);
    await scene.open();
    await scene.open({ rule: 'dns-down' });
    await scene.run();
    expect(hook.types()).toEqual([]);
    await scene.run(MINUTE);
    expect(hook.types()).toEqual(['opened']);
    await scene.ok('DELETE', `/v1/silences/${id}`);
    await scene.run();
    expect(hook.types()).toEqual(['opened', 'opened']);
  });

  it('reminds until someone acknowledges', async () => {
    const hook = await scene.addChannel({ remindAfterSeconds: 600 });
    const incident = await scene.open();
    await scene.run();
    await scene.run(10 * MINUTE);
    await setAcknowledged(scene.ctx, incident.id, true);
    await scene.run(60 * MINUTE);
    expect(hook.types()).toEqual(['opened', 'updated']);
  });

  it('tells a new channel of an open incident only when it changes, and never of its resolution alone', async () => {
    const [changing, ending] = [await scene.open(), await scene.open({ rule: 'dns-down' })];
    await scene.run();
    api.clock.now += MINUTE;
    const hook = await scene.addChannel();
    await ending.resolve();
    await scene.run();
    expect(hook.types()).toEqual([]);
    await changing.update({ severity: 'warning' });
    await scene.run();
    expect(hook.types()).toEqual(['opened']);
  });

  it('turns ten flaps into two openings, each with its resolution', async () => {
    const hook = await scene.addChannel();
    for (let flap = 0; flap < 10; flap++) {
      await openAndResolve();
      await scene.run(MINUTE);
    }
    expect(hook.types()).toEqual(['opened', 'resolved', 'opened']);
    await scene.run(16 * MINUTE);
    const [, , opened, resolved] = hook.receiver.requests.map(({ json }) => json);
    expect(resolved).toMatchObject({ type: 'incident.resolved', data: { incident: { id: opened.data.incident.id } } });
  });

  it('does not flood Slack when fifty clusters break, and leaves none out', async () => {
    const [slack, hook] = [await scene.addChannel({ type: 'slack' }), await scene.addChannel()];
    const ids = [];
    for (let index = 0; index < 50; index++) {
      ids.push((await openIncident(scene.ctx, await scene.addCluster(`edge-${index}`))).id);
      if (index < 10) await scene.run(100);
    }
    await scene.run(10_000);
    expect(slack.receiver.requests).toHaveLength(6);
    expect(ids.filter((id) => !slack.receiver.requests.some(({ body }) => body.includes(id)))).toEqual([]);
    expect(new Set(hook.ids()).size).toBe(50);
  });

  it('keeps an incident in one Slack thread, whose first message stays current', async () => {
    const slack = await addSlackBot();
    const incident = await scene.open();
    await scene.run();
    await incident.update({ summary: 'Reworded' }, { notify: false });
    await scene.run(MINUTE);
    await setAcknowledged(scene.ctx, incident.id, true);
    await incident.resolve();
    await scene.run();

    const calls = slack.receiver.requests.map(({ path, json }) => [path, json.ts ?? json.thread_ts, json.text]);
    expect(calls).toEqual([
      ['/chat.postMessage', undefined, expect.stringContaining('Critical')],
      ['/chat.update', '1.0', expect.stringContaining('Reworded')],
      ['/chat.update', '1.0', expect.stringContaining('Acknowledged')],
      ['/chat.postMessage', '1.0', expect.stringContaining('Acknowledged')],
      ['/chat.update', '1.0', expect.stringContaining('Resolved')],
      ['/chat.postMessage', '1.0', expect.stringContaining('Resolved')],
    ]);
  });

  it('resends to Alertmanager every minute, keeping only the last resend on record', async () => {
    const alertmanager = await scene.addChannel({ type: 'alertmanager' });
    await scene.open();
    for (let step = 0; step < 4; step++) await scene.run(MINUTE);
    expect(alertmanager.receiver.requests).toHaveLength(4);
    expect((await scene.ok('GET', '/v1/deliveries')).data.map(({ kind }) => kind)).toEqual(['refresh', 'opened']);
  });
});

describe('secrets', () => {
  it.each(['webhook', 'slack', 'pagerduty', 'alertmanager'])('of a %s channel reach no log or reply', async (type) => {
    const receiver = await startReceiver();
    receiver.respond = (response, { path }) => response.writeHead(410).end(`Cannot POST ${path}`);
    const routingKey = type === 'pagerduty' ? 'hush-hush' : undefined;
    await scene.addChannel({ type, url: `${receiver.url}/hush-hush`, routingKey }, receiver);
    const warn = vi.spyOn(api.services.log, 'warn').mockClear();
    await openAndResolve();

    const replies = await Promise.all(['channels', 'deliveries'].map((list) => scene.ok('GET', `/v1/${list}`)));
    const stored = await api.services.db.execute('select *, (select json_agg(c) from channels c) from audit_entries');
    for (const seen of [warn.mock.calls, ...replies, stored]) {
      expect(JSON.stringify(seen)).toContain('Cannot POST');
      expect(JSON.stringify(seen)).not.toContain('hush-hush');
    }
  });

  it('move to a new encryption key, and alerts wait while a worker lacks it', async () => {
    const hook = await scene.addChannel();
    await scene.run();
    const withKeys = (...keys) => notifyHandlers({ ...api.services, secrets: createSecretBox(keys) });
    await withKeys('new key', ...api.services.settings.encryptionKeys)[2].run('all', JOB);
    await scene.open();
    await scene.run();
    expect((await hook.deliveries()).opened.attempts).toMatchObject([
      { result: 'retry', error: expect.stringContaining('PODPATH_ENCRYPTION_KEYS') },
    ]);
    api.clock.now += 2_000;
    await withKeys('new key')[1].run(hook.id, JOB);
    expect(hook.types()).toEqual(['opened']);
  });
});
