import { Webhook } from 'standardwebhooks';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { newWebhookSecret } from './destination.ts';
import { TRAITS } from './policy/traits.ts';
import { send } from './send.ts';
import { alert, blame, COMMAND, finding, message, PUBLIC_URL } from './testing/fixtures.ts';
import { type Receiver, startReceiver } from './testing/receiver.ts';

const SECRET = 'hush0123456789';
const signingSecret = newWebhookSecret();
const destinations = {
  webhook: (url) => ({ url: `${url}/hook?key=${SECRET}`, secret: signingSecret }),
  'slack-webhook': (url) => ({ url: `${url}/services/T0/B0/${SECRET}` }),
  'slack-bot': () => ({ token: SECRET, channel: '#ops' }),
  pagerduty: () => ({ routingKey: SECRET }),
  alertmanager: (url) => ({ url: url.replace('//', `//podpath:${SECRET}@`) }),
};

let receiver: Receiver;
beforeEach(async () => {
  receiver = await startReceiver();
});
afterEach(() => receiver.close());

function sendTo(kind, sent = message(), { destination, ...options } = {}) {
  const { url } = receiver;
  return send({ kind, ...destinations[kind](url), ...destination }, [sent].flat(), {
    publicUrl: PUBLIC_URL,
    slackApiUrl: url,
    pagerDutyUrl: url,
    allowPrivateWebhooks: true,
    deadline: Date.now() + 15_000,
    ...options,
  });
}

const bodies = () => receiver.requests.map(({ json }) => json);

describe.each(Object.keys(TRAITS))('the contract of a %s channel', (kind) => {
  it('delivers the cause, the fix, the upgrade and the link', async () => {
    expect(await sendTo(kind, message({ alert: alert(blame) }))).toMatchObject({ result: 'delivered', status: 200 });
    const parts = [finding().summary, COMMAND, '6.8.0', 'MAC changed', `${PUBLIC_URL}/incidents/inc_1`];
    for (const part of parts) expect(receiver.requests[0].body).toContain(JSON.stringify(part).slice(1, -1));
  });

  it('honours Retry-After, in seconds or as a date', async () => {
    receiver.answerWith(429, '', { 'retry-after': '7' });
    expect(await sendTo(kind)).toMatchObject({ result: 'retry', status: 429, retryAfterMs: 7_000 });
    receiver.answerWith(503, '', { 'retry-after': new Date(Date.now() + 600_000).toUTCString() });
    expect((await sendTo(kind)).retryAfterMs).toBeGreaterThan(500_000);
  });

  it.each([
    [500, 'retry'],
    [502, 'retry'],
    [408, 'retry'],
    [400, 'refused'],
    [410, 'gone'],
  ])('takes %i as %s', async (status, result) => {
    receiver.answerWith(status, 'because');
    expect(await sendTo(kind)).toMatchObject({ result, error: `HTTP ${status}: because` });
  });

  it('retries a refused connection', async () => {
    await receiver.close();
    expect(await sendTo(kind)).toMatchObject({ result: 'retry', error: expect.stringContaining('ECONNREFUSED') });
  });

  it('follows no redirect', async () => {
    receiver.answerWith(307, '', { location: `${receiver.url}/elsewhere` });
    expect(await sendTo(kind)).toMatchObject({ result: 'refused', status: 307 });
    expect(receiver.requests).toHaveLength(1);
  });

  it('gives up on a hang, before the reply or within it', async () => {
    receiver.respond = () => {};
    expect(await sendTo(kind, message(), { deadline: Date.now() + 100 })).toEqual({
      result: 'retry',
      error: 'The request timed out',
    });
    receiver.respond = (response) => response.writeHead(500).write('and then');
    expect(await sendTo(kind, message(), { deadline: Date.now() + 100 })).toMatchObject({ result: 'retry' });
  });

  it('sends nothing once its deadline has passed, as after a freeze', async () => {
    expect(await sendTo(kind, message(), { deadline: Date.now() - 1 })).toMatchObject({ result: 'retry' });
    expect(receiver.requests).toEqual([]);
  });

  it('stops reading an endless reply', async () => {
    let written = 0;
    receiver.respond = (response) => {
      const pour = () => {
        written += 65_536;
        response.write(Buffer.alloc(65_536, 'x'));
      };
      response.writeHead(500).on('drain', pour);
      pour();
    };
    const { result, error } = await sendTo(kind);
    expect([result, error.length]).toEqual(['retry', 300]);
    expect(written).toBeLessThan(64 * 2 ** 20);
  });

  it('keeps secrets and NUL out of the error when the receiver echoes the request', async () => {
    receiver.respond = (response, { path, headers, json }) =>
      response.writeHead(400).end(`echo\0 ${path} ${headers.authorization} ${json.routing_key}`);
    const { error } = await sendTo(kind);
    expect(error).toMatch(/^HTTP 400: echo .*…/);
    expect(error).not.toContain(SECRET);
    expect(error).not.toContain(Buffer.from(`podpath:${SECRET}`).toString('base64'));
  });
});

describe('a webhook', () => {
  const verify = (secret, { body, headers }) => new Webhook(secret).verify(body, headers);

  it('is verified by the standardwebhooks library, and has the documented body', async () => {
    await sendTo('webhook', message({ alert: alert(blame) }));
    expect(receiver.requests[0].headers['webhook-id']).toBe('msg_1');
    expect(verify(signingSecret, receiver.requests[0])).toEqual({
      type: 'incident.opened',
      timestamp: '2026-01-01T00:00:01.000Z',
      data: {
        cluster: { id: 'cl_1', name: 'prod', labels: { env: 'prod' } },
        incident: { id: 'inc_1', url: `${PUBLIC_URL}/incidents/inc_1`, finding: finding(), ...blame },
      },
    });
  });

  it('is signed with the old secret too, until the overlap ends', async () => {
    const secret = newWebhookSecret();
    for (const offset of [60_000, -1]) {
      const previous = { secret, until: Date.now() + offset };
      await sendTo('webhook', message(), { destination: { previous } });
    }
    const [during, later] = receiver.requests;
    expect(verify(secret, during)).toEqual(verify(signingSecret, during));
    expect(() => verify(secret, later)).toThrow();
  });

  it('does not reach a loopback receiver unless private addresses are allowed', async () => {
    const outcome = await sendTo('webhook', message(), { allowPrivateWebhooks: false });
    expect(outcome).toEqual({ result: 'refused', error: expect.stringContaining('PODPATH_ALLOW_PRIVATE_WEBHOOKS') });
    expect(receiver.requests).toEqual([]);
  });

  it('is refused when its name resolves to a private address', async () => {
    const destination = { url: `https://hooks.example:${receiver.port}/` };
    const resolve = async () => ['127.0.0.1'];
    expect(await sendTo('webhook', message(), { allowPrivateWebhooks: false, destination, resolve })).toEqual({
      result: 'refused',
      error: expect.stringContaining('hooks.example has no public address'),
    });
  });
});

describe('Slack', () => {
  const memory = { channel: 'C1', ts: '0.5' };
  const resolved = alert({ resolution: { at: Date.now(), reason: 'recovered' } });

  it('knows a dead incoming webhook by its body', async () => {
    receiver.answerWith(404, 'no_service');
    expect(await sendTo('slack-webhook')).toEqual({ result: 'gone', status: 404, error: 'no_service' });
  });

  it.each([
    ['token_revoked', 'gone'],
    ['rate_limited', 'retry'],
    ['team_added_to_org', 'retry'],
    ['restricted_action', 'refused'],
  ])('takes a 200 with the error %s as %s', async (error, result) => {
    receiver.answerWith(200, JSON.stringify({ ok: false, error }));
    expect(await sendTo('slack-bot')).toMatchObject({ result, error });
  });

  it.each([
    ['slack-webhook', 400, 'invalid_blocks'],
    ['slack-bot', 200, '{"ok":false,"error":"msg_blocks_too_long"}'],
  ])('gets the cause and the link to a %s that refuses the layout', async (kind, status, refusal) => {
    receiver.respond = (response, { json }) =>
      json.blocks?.length ? response.writeHead(status).end(refusal) : receiver.accept(response);
    expect(await sendTo(kind)).toMatchObject({ result: 'delivered' });
    expect(bodies()[1].text).toMatch(/vps-001 advertises.*incidents\/inc_1/);
  });

  it('remembers the first message, but not a digest', async () => {
    expect((await sendTo('slack-bot')).memory).toEqual({ channel: 'C1', ts: '1.0' });
    expect((await sendTo('slack-bot', [message(), message({ id: 'msg_2' })])).memory).toBeUndefined();
  });

  it('edits the first message and replies in its thread', async () => {
    const outcome = await sendTo('slack-bot', message({ kind: 'resolved', alert: resolved, memory }));
    expect(outcome.memory).toEqual(memory);
    expect(receiver.requests).toMatchObject([
      { path: '/chat.update', json: { ...memory, text: expect.stringContaining('Resolved') } },
      { path: '/chat.postMessage', json: { channel: 'C1', thread_ts: '0.5' } },
    ]);
  });

  it('starts a new thread if the first message was deleted', async () => {
    receiver.respond = (response, { path }) =>
      path === '/chat.update' ? response.end('{"ok":false,"error":"message_not_found"}') : receiver.accept(response);
    expect((await sendTo('slack-bot', message({ kind: 'updated', memory }))).memory.ts).toBe('2.0');
    expect(bodies()[1].thread_ts).toBeUndefined();
  });
});

it('triggers, acknowledges and resolves one PagerDuty alert', async () => {
  for (const kind of ['opened', 'acknowledged', 'resolved']) await sendTo('pagerduty', message({ kind }));
  const key = { routing_key: SECRET, dedup_key: 'inc_1' };
  expect(bodies()).toMatchObject([
    { ...key, event_action: 'trigger', payload: { source: 'prod', severity: 'critical' } },
    { ...key, event_action: 'acknowledge' },
    { ...key, event_action: 'resolve' },
  ]);
});

it('ends the Alertmanager alert under its old labels when the severity changes', async () => {
  const warning = alert({ finding: finding({ severity: 'warning' }) });
  const { memory } = await sendTo('alertmanager', message({ alert: warning }));
  await sendTo('alertmanager', message({ kind: 'updated', memory }));
  const firing = bodies()[1].map(({ labels, endsAt }) => [labels.severity, Date.parse(endsAt) > Date.now()]);
  expect(firing).toEqual([
    ['warning', false],
    ['critical', true],
  ]);
});
