import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { TestReporter } from '@podpath/api/testing';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { type Account, cookiesOf, startOpenIdProvider } from '../support/openid-provider.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeWith, FULL, program } from '../support/requirements.ts';
import {
  type Call,
  clientOf,
  describeInBothModes,
  OPERATOR_KEY,
  type Service,
  startService,
} from '../support/service.ts';
import { type BadBody, costlyReports, oddUrlPart, oversized, spoilt } from './bad-input.ts';
import { type Operation, operationsOf, pathFor, withQuery } from './openapi.ts';
import { addCluster, eventually, newOrg } from './support.ts';

const CASES_PER_ROUTE = FULL ? 100 : 12;
/** Generous, since it is there to catch a hang, on however busy a machine. */
const ANSWER_WITHIN_MS = 30_000;
const PRIVATE = 'private-to-the-owner';

/** These questions are too large for a URL, so each is a POST that stores nothing. */
const QUESTIONS = ['POST /v1/clusters/{cluster}/reach', 'POST /v1/diagnoses'];
const onlyReads = ({ method, name }: Operation) => method === 'GET' || QUESTIONS.includes(name);

describeInBothModes('every route', (mode) => {
  let service: Service;
  let receiver: Awaited<ReturnType<typeof startReceiver>>;
  let operations: Operation[];
  beforeAll(async () => {
    const env = {
      NODE_OPTIONS: mode === 'postgres' ? '--max-old-space-size=256' : undefined,
      PODPATH_KEY_RATE: '10000',
    };
    [service, receiver] = await Promise.all([startService(mode, { env }), startReceiver()]);
    operations = operationsOf((await service.call('GET', '/openapi.json')).body, receiver.url);
  });
  afterAll(async () => {
    receiver?.close();
    await service?.close();
  });

  /** An organisation with one of everything. */
  async function furnishedOrg() {
    const { key, call } = await newOrg(service);
    await call('POST', '/v1/channels', { name: PRIVATE, type: 'webhook', url: receiver.url });
    const endsAt = new Date(Date.now() + 3_600_000).toISOString();
    await call('POST', '/v1/silences', { matchers: { nodes: [PRIVATE] }, endsAt });
    const cluster = await addCluster(service, call, PRIVATE);
    await call('POST', '/v1/exceptions', { name: PRIVATE, cluster: PRIVATE, rule: 'dns-down', reason: PRIVATE });
    await cluster.push('multicloud', Date.now() - 60_000);
    await call('POST', `/v1/clusters/${PRIVATE}/replays`, {});
    await eventually(async () => expect((await call('GET', '/v1/deliveries')).body.data).not.toEqual([]));
    return { key, call, cluster };
  }

  it('lets in only those who may', async () => {
    const owner = await furnishedOrg();
    const newKey = async (role: string) => (await owner.call('POST', '/v1/keys', { name: PRIVATE, role })).body;
    const [readOnly, responder, revoked] = [
      await newKey('read-only'),
      await newKey('responder'),
      await newKey('admin'),
    ];
    await owner.call('DELETE', `/v1/keys/${revoked.id}`);
    const stranger = await newOrg(service);
    const auditLog = async () => (await owner.call('GET', '/v1/audit')).body;
    const auditBefore = await auditLog();

    const guarded = operations.filter(({ template }) => /^\/(v1|metrics)/.test(template));
    expect(guarded.length).toBeGreaterThan(30);
    const openToAll = operations.filter(({ method, permission }) => method !== 'GET' && permission === 'public');
    expect(openToAll.map(({ name }) => name)).toEqual(['POST /auth/token']);
    for (const operation of guarded) {
      const { name, method, template, permission, body } = operation;
      const path = withQuery(await pathFor(operation, owner.call), operation.query);
      const statusFor = async (secret?: string) => (await clientOf(service.url, secret)(method, path, body)).status;
      const forOperator = template === '/v1/orgs' || template === '/metrics';

      for (const secret of [undefined, 'ppk_wrong', revoked.key]) expect.soft(await statusFor(secret), name).toBe(401);
      if (template !== '/v1/reports') expect.soft(await statusFor(owner.cluster.token), `${name}, token`).toBe(403);
      if (!forOperator) expect.soft(await statusFor(OPERATOR_KEY), `${name}, operator`).toBe(403);
      if (!/^\/v1\/(incidents|silences)/.test(template) && !onlyReads(operation)) {
        expect.soft(await statusFor(responder.key), `${name}, responder`).toBe(403);
      }
      const mayRead = onlyReads(operation) && permission === 'read';
      expect.soft(mayRead ? [200, 400, 404] : [403], `${name}, read-only`).toContain(await statusFor(readOnly.key));

      const reply = await stranger.call(method, path, body);
      expect.soft(JSON.stringify(reply.body), `${name}, stranger`).not.toContain(PRIVATE);
      if (forOperator || template === '/v1/reports') expect.soft(reply.status, `${name}, stranger`).toBe(403);
      // PUT takes a name, which only ever means something of the caller's own.
      else if (template.includes('{'))
        expect.soft(reply.status, `${name}, stranger`).toBe(method === 'PUT' ? 400 : 404);
    }
    expect(await auditLog()).toEqual(auditBefore);
  });

  it("holds a person's session to its role, its labels, its organisation and podpath's own pages", async () => {
    const [owner, stranger] = [await furnishedOrg(), await newOrg(service)];
    const addressOf = async ({ call }) => (await call('GET', '/v1/sign-in')).body.redirectUri;
    const provider = await startOpenIdProvider([await addressOf(owner), await addressOf(stranger)]);
    onTestFinished(provider.close);

    async function browserOf(org: { call: Call }, account: Account) {
      const { name } = (await org.call('PUT', '/v1/sign-in', provider.settings)).body.provider;
      const cookie = cookiesOf(await provider.signIn(`${service.url}/auth/login?org=${name}`, account));
      return async (method: string, path: string, body?: unknown, site = 'same-origin') => {
        const headers = { cookie, 'sec-fetch-site': site };
        const response = await fetch(service.url + path, { method, headers, body: JSON.stringify(body) });
        return { status: response.status, text: await response.text() };
      };
    }
    const [admin, viewer, ofOtherTeam, signedOut, ofOtherOrg] = [
      await browserOf(owner, 'admin'),
      await browserOf(owner, 'viewer'),
      await browserOf(owner, 'apps'),
      await browserOf(owner, 'admin'),
      await browserOf(stranger, 'admin'),
    ];
    expect((await signedOut('POST', '/auth/logout')).status).toBe(204);
    const ownersFleet = async () => (await owner.call('GET', '/v1/fleet')).body;
    const fleetBefore = await ownersFleet();

    // The other organisation's admin would end their own session by turning sign-in off, so that comes last.
    const guarded = operations.filter(({ template }) => template.startsWith('/v1'));
    const endsSessions = ({ name }: Operation) => Number(name === 'DELETE /v1/sign-in');
    for (const operation of guarded.sort((a, b) => endsSessions(a) - endsSessions(b))) {
      const { name, method, template, permission, body } = operation;
      const path = withQuery(await pathFor(operation, owner.call), operation.query);
      expect.soft((await signedOut(method, path, body)).status, `${name}, signed out`).toBe(401);
      expect.soft((await admin(method, path, body, 'cross-site')).status, `${name}, cross-site`).toBe(403);
      const mayRead = onlyReads(operation) && permission === 'read';
      expect
        .soft(mayRead ? [200, 400, 404] : [403], `${name}, viewer`)
        .toContain((await viewer(method, path, body)).status);
      for (const [who, outsider] of Object.entries({ ofOtherTeam, ofOtherOrg })) {
        const { status, text } = await outsider(method, path, body);
        expect.soft(text, `${name}, ${who}`).not.toContain(PRIVATE);
        expect.soft(status, `${name}, ${who}`).not.toBe(401);
        if (who === 'ofOtherTeam' && permission === 'administer') expect.soft(status, `${name}, ${who}`).toBe(403);
        else if (template.includes('{')) expect.soft(status, `${name}, ${who}`).toBe(method === 'PUT' ? 400 : 404);
      }
    }
    // The other team has only added things of its own.
    const isPrivate = ({ name }) => name === PRIVATE;
    for (const [list, items] of Object.entries(await ownersFleet()))
      expect(items.filter(isPrivate)).toEqual(fleetBefore[list]);
  });

  it('answers bad input in time, and never with a 500', async () => {
    const org = await furnishedOrg();
    const secrets = { report: org.cluster.token, operator: OPERATOR_KEY };
    async function send({ name, method, permission }: Operation, path: string, bad?: BadBody): Promise<number> {
      const headers = {
        authorization: `Bearer ${secrets[permission] ?? org.key}`,
        connection: 'keep-alive',
        ...bad?.headers,
      };
      const response = await fetch(service.url + path, {
        method,
        headers,
        body: bad?.bytes,
        signal: AbortSignal.timeout(ANSWER_WITHIN_MS),
      });
      await response.arrayBuffer();
      expect.soft(response.status, `${name}: ${bad?.what ?? path.slice(0, 200)}`).toBeLessThan(500);
      return response.status;
    }
    const someOf = <Value>(values: fc.Arbitrary<Value>, times = 1) => fc.sample(values, CASES_PER_ROUTE * times);
    const tooMuch = oversized();

    const [reports] = operations.filter(({ permission }) => permission === 'report');
    const tally = { kinds: { pod: [2, 1, 300] }, peers: { b: [2, 1, 300] } };
    const extras = {
      gauges: { conntrackCount: 1 },
      samples: tally,
      rollups: [{ ...tally, hour: new Date().toISOString() }],
    };
    const report = new TestReporter('a').change({ host: [{ os: 'linux' }], links: { notCollected: 'no ip' } }, extras);
    for (const bad of someOf(spoilt(report), 10)) await send(reports, '/v1/reports', bad);
    for (const round of [1, 2]) {
      const statuses = await Promise.all(costlyReports().map((bad) => send(reports, '/v1/reports', bad)));
      expect(Math.min(...statuses), `round ${round}`).toBeGreaterThanOrEqual(400);
    }

    // Reports first, while the token that the other routes rotate is sure to work.
    for (const operation of [reports, ...operations.filter((other) => other !== reports)]) {
      const path = await pathFor(operation, org.call);
      for (const odd of operation.template.includes('{') ? someOf(oddUrlPart, 0.5) : []) {
        await send(
          operation,
          withQuery(
            operation.template.replace(/\{\w+\}(?!.*\{)/, odd).replace(/\{cluster\}/, org.cluster.id),
            operation.query,
          ),
        );
      }
      for (const [name, odd] of operation.queryNames.length > 0
        ? someOf(fc.tuple(fc.constantFrom(...operation.queryNames), oddUrlPart))
        : []) {
        await send(operation, `${path}?${name}=${odd}&${new URLSearchParams(operation.query)}`);
      }
      if (operation.body === undefined) continue;
      const target = operation.method === 'PUT' ? path.replace(/[^/]+$/, 'example') : path;
      for (const bad of someOf(fc.oneof(spoilt(operation.body), spoilt(operation.fullBody)), 2))
        await send(operation, target, bad);
      for (const bad of tooMuch)
        expect.soft(await send(operation, target, bad), `${operation.name}: ${bad.what}`).toBeGreaterThanOrEqual(400);
    }

    expect(
      service
        .logs()
        .split('\n')
        .filter((line) => line.includes('"level":"error"')),
    ).toEqual([]);
    const status = `/proc/${service.processes[0].pid}/status`;
    if (mode === 'postgres' && existsSync(status)) {
      const peakMegabytes = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(status, 'utf8'))[1]) / 1024;
      console.log(`The API's peak resident memory: ${Math.round(peakMegabytes)} MB`);
      expect(peakMegabytes).toBeLessThan(512);
    }
  });

  describeWith({ programs: ['promtool'] }, 'metrics', () => {
    async function scrape(call: Call, path: string): Promise<string> {
      const { body } = await call('GET', path);
      execFileSync(program('promtool'), ['check', 'metrics'], { input: body });
      return body;
    }

    it("pass promtool, keep a node's name as text, and cover the Grafana dashboard", async () => {
      const { call, cluster } = await furnishedOrg();
      const live = await addCluster(service, call, 'live');
      await live.report(
        new TestReporter('"}\n<!channel>\\').change({}, { samples: { kinds: { pod: [4, 1, 500] }, peers: {} } }),
      );
      await cluster.health();
      const text = await scrape(call, '/v1/metrics');
      expect(text).toContain(`podpath_cluster_status{cluster="${PRIVATE}",status="broken"} 1`);
      expect(text).toContain(
        'podpath_probe_success_ratio{cluster="live",node="\\"}\\n<!channel>\\\\",kind="pod"} 0.75',
      );

      const dashboard = readFileSync(new URL('../../infra/grafana/podpath.json', import.meta.url), 'utf8');
      for (const name of dashboard.match(/podpath_\w+/g)) expect(text).toContain(`\n${name}{`);
      const queries = JSON.parse(dashboard).panels.flatMap((panel) =>
        panel.targets.map(({ expr }) => ({ record: 'panel', expr })),
      );
      const input = JSON.stringify({ groups: [{ name: 'dashboard', rules: queries }] });
      execFileSync('sh', ['-c', 'cat | "$0" check rules --lint=none /dev/stdin', program('promtool')], { input });
    });

    it("of the service itself pass promtool, and hold nothing of a customer's", async () => {
      const text = await scrape(clientOf(service.url, OPERATOR_KEY), '/metrics');
      expect(text).toMatch(/podpath_reports_total\{.*podpath_queue_lag_seconds\{/s);
      expect(text).not.toContain(PRIVATE);
    });
  });
});
