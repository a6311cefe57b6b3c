// What the release's users set up before any report comes, and what they ask just before the dump.
import type { Answer, Json, Recording } from '../recording.ts';

export type Request = (method: string, path: string, body?: object) => Promise<Json>;
export type Tenants = Pick<Recording, 'keys' | 'tokens' | 'revokedToken' | 'destinations'>;

/** How long `staging` waits before it opens an incident. The dump falls in the middle of that wait. */
export const STAGING_CONFIRM_SECONDS = 50;

const YEAR_MS = 365 * 86_400_000;

function clientOf(url: string, key: string) {
  return async (method: string, path: string, body?: object): Promise<{ status: number; body: Json }> => {
    const headers = { authorization: `Bearer ${key}` };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, body: JSON.parse((await response.text()) || 'null') };
  };
}

export function requestsAs(url: string, key: string): Request {
  return async (method, path, body) => {
    const reply = await clientOf(url, key)(method, path, body);
    if (reply.status >= 300) throw new Error(`${method} ${path} answered ${JSON.stringify(reply.body)}`);
    return reply.body;
  };
}

async function addChannels(admin: Request, receiverUrl: string): Promise<Tenants['destinations']> {
  const channels = {
    hook: { type: 'webhook', url: `${receiverUrl}/hook` },
    late: { type: 'webhook', url: `${receiverUrl}/late` },
    slack: { type: 'slack', url: `${receiverUrl}/slack` },
    bot: { type: 'slack', token: 'slack-token-for-the-tests', channel: '#network' },
    pager: { type: 'pagerduty', routingKey: 'routing-key-for-the-tests' },
    alertmanager: { type: 'alertmanager', url: `${receiverUrl}/alertmanager`, token: 'bearer-for-the-tests' },
  };
  const destinations: Tenants['destinations'] = {};
  for (const [name, { type, ...fields }] of Object.entries(channels)) {
    const filter = name === 'hook' ? undefined : { labels: { env: 'prod' } };
    const { secret } = await admin('PUT', `/v1/channels/${name}`, { type, ...fields, filter });
    destinations[name] = { ...fields, secret };
  }
  destinations.hook = { ...destinations.hook, secret: (await admin('POST', '/v1/channels/hook/secret', {})).secret };
  return destinations;
}

export async function setUp(url: string, settings: Recording['settings'], receiverUrl: string): Promise<Tenants> {
  const admin = requestsAs(url, settings.adminKey);
  const nextYear = new Date(Date.now() + YEAR_MS).toISOString();
  const addKey = (name: string, spec: object): Promise<Json> => admin('POST', '/v1/keys', { name, ...spec });
  const revoked = await addKey('revoked', { role: 'admin' });
  await admin('DELETE', `/v1/keys/${revoked.id}`);
  const keys = {
    admin: settings.adminKey,
    responder: (await addKey('on-call', { role: 'responder', expiresAt: nextYear })).key,
    prodOnly: (await addKey('viewer', { role: 'read-only', clusterLabels: { env: 'prod' } })).key,
    revoked: revoked.key,
    otherOrg: (await requestsAs(url, settings.operatorKey)('POST', '/v1/orgs', { name: 'Other' })).key,
  };

  const add = async (name: string, spec: object): Promise<string> =>
    (await admin('POST', '/v1/clusters', { name, ...spec })).token;
  const revokedToken = await add('prod', { labels: { env: 'prod' } });
  const tokens = {
    prod: (await admin('POST', '/v1/clusters/prod/tokens', { overlapSeconds: 0 })).token,
    staging: await add('staging', { labels: { env: 'staging' }, grace: { confirmSeconds: STAGING_CONFIRM_SECONDS } }),
    metal: await add('metal', { labels: { site: 'Zürich' } }),
    edge: await add('edge', {}),
    windows: (await requestsAs(url, keys.otherOrg)('POST', '/v1/clusters', { name: 'windows' })).token,
  };
  // `edge` goes on with its first token, in the day for which a rotation leaves that working.
  await admin('POST', '/v1/clusters/edge/tokens', {});
  await admin('POST', '/v1/silences', { endsAt: nextYear, comment: "It's known", matchers: { clusters: ['metal'] } });
  return { keys, tokens, revokedToken, destinations: await addChannels(admin, receiverUrl) };
}

export async function askEverything(url: string, keys: Tenants['keys'], since: string): Promise<Answer[]> {
  const answers: Answer[] = [];
  const ask = async (key: string, path: string): Promise<Json> => {
    const { status, body } = await clientOf(url, keys[key])('GET', path);
    answers.push({ key, path, status, reply: body });
    return body;
  };
  for (const key of Object.keys(keys)) {
    for (const path of ['me', 'clusters', 'incidents', 'keys', 'channels']) await ask(key, `/v1/${path}`);
  }
  for (const path of ['/openapi.json', '/v1/audit', '/v1/rules', '/v1/risks']) await ask('admin', path);
  for (const list of ['incidents', 'deliveries', 'silences', 'channels']) {
    for (const { id } of (await ask('admin', `/v1/${list}?limit=1000`)).data) await ask('admin', `/v1/${list}/${id}`);
  }
  for (const name of ['prod', 'staging', 'metal', 'edge']) {
    const parts = ['', '/health', '/tokens', '/matrix', '/changes', '/upgrades', '/performance', '/replays'];
    for (const part of [...parts, `/health?at=${since}`, `/diff?from=${since}`, `/gate?since=${since}`]) {
      await ask('admin', `/v1/clusters/${name}${part}`);
    }
    const [first, second] = (await ask('admin', `/v1/clusters/${name}/nodes`)).data;
    await ask('admin', `/v1/clusters/${name}/nodes/${first.name}`);
    await ask('admin', `/v1/clusters/${name}/trace?from=${first.name}&to=${second.name}`);
  }
  await ask('otherOrg', '/v1/clusters/windows/health');
  await ask('otherOrg', '/v1/clusters/prod');
  return answers;
}
