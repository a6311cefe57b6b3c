import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { captureToReports, readCapture } from '@podpath/snapshot/capture';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { captureFolder, eventually } from '../e2e/support.ts';
import { cookiesOf, startOpenIdProvider } from '../support/openid-provider.ts';
import { startPgBouncer } from '../support/pgbouncer.ts';
import { startPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/process.ts';
import { startReceiver } from '../support/receiver.ts';
import { startRedis } from '../support/redis.ts';
import { describeWith } from '../support/requirements.ts';
import { ADMIN_KEY, NEEDS_POSTGRES } from '../support/service.ts';
import { browserOf, EVENT_FORMATS, type LambdaFunction, startFunction } from './lambda.ts';

const SCHEDULED = { source: 'aws.events' };

describeWith({ programs: [...NEEDS_POSTGRES.programs, 'pgbouncer'] }, 'the Lambda bundles, behind PgBouncer', () => {
  const closers: (() => unknown)[] = [];
  let receiver: Awaited<ReturnType<typeof startReceiver>>;
  let lambdaApi: typeof receiver;
  let redis: Awaited<ReturnType<typeof startRedis>>;
  let api: LambdaFunction;
  let worker: LambdaFunction;
  let signingSecret: string;

  async function call(format, method, path, body?, { secret = ADMIN_KEY, gzip = false } = {}) {
    const reply = await api.invoke(EVENT_FORMATS[format]({ method, path, secret, body, gzip }));
    expect(reply.statusCode, reply.body).toBeLessThan(300);
    return JSON.parse(reply.body);
  }

  async function pushBrokenCluster(format, name) {
    const { token } = await call(format, 'POST', '/v1/clusters', { name });
    for (const report of captureToReports(readCapture(captureFolder('multicloud')))) {
      await call(format, 'POST', '/v1/reports', report, { secret: token, gzip: true });
    }
  }

  const alertsFor = (name) => receiver.requests.filter(({ body }) => JSON.parse(body).data.cluster.name === name);

  beforeAll(async () => {
    const folder = scratchFolder('lambda');
    execFileSync(process.execPath, ['scripts/bundle-lambda.js', folder], { cwd: join(import.meta.dirname, '../..') });
    const postgres = await startPostgres();
    const pooler = await startPgBouncer(postgres);
    [redis, receiver, lambdaApi] = await Promise.all([startRedis(), startReceiver(), startReceiver()]);
    closers.push(postgres.close, pooler.close, redis.stop, receiver.close, lambdaApi.close);
    const env = {
      DATABASE_URL: pooler.url,
      REDIS_URL: redis.url,
      PODPATH_ADMIN_KEY: ADMIN_KEY,
      PODPATH_ENCRYPTION_KEYS: 'encryption-key-for-the-tests-only',
      PODPATH_ALLOW_PRIVATE_WEBHOOKS: 'true',
      PODPATH_LOG_LEVEL: 'error',
      PODPATH_WORKER_FUNCTION: 'podpath-worker',
      AWS_ENDPOINT_URL_LAMBDA: lambdaApi.url,
      AWS_REGION: 'eu-west-1',
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_EC2_METADATA_DISABLED: 'true',
    };
    const functions = await Promise.all(
      ['Api', 'Worker', 'Migrate', 'Migrate'].map((name) => startFunction(name, folder, env)),
    );
    closers.push(...functions.map((one) => one.close));
    [api, worker] = functions;
    await Promise.all(functions.slice(2).map((migration) => migration.invoke({})));
    lambdaApi.server.on('request', () => lambdaApi.status < 300 && worker.invoke({}).catch(() => {}));
    signingSecret = (await call('an HTTP API', 'POST', '/v1/channels', { type: 'webhook', url: receiver.url })).secret;
  });

  afterAll(async () => {
    for (const close of closers.reverse()) await close();
  });

  it.each(Object.keys(EVENT_FORMATS))('carry a gzip report from %s to a webhook, with no schedule', async (format) => {
    const name = format.toLowerCase().replaceAll(' ', '-');
    await pushBrokenCluster(format, name);
    await eventually(() => expect(alertsFor(name)).toHaveLength(1));
    const [{ body, headers }] = alertsFor(name);
    expect(new Webhook(signingSecret).verify(body, headers)).toMatchObject({
      type: 'incident.opened',
      data: { incident: { finding: { rule: 'endpoint-unreachable' } } },
    });
    expect((await call(format, 'GET', `/v1/clusters/${name}/health`)).status).toBe('broken');
    expect(lambdaApi.requests[0]).toMatchObject({
      path: '/2015-03-31/functions/podpath-worker/invocations',
      headers: { 'x-amz-invocation-type': 'Event', authorization: expect.stringMatching(/^AWS4-HMAC-SHA256 /) },
    });
  });

  it('sign a person in, and keep their session in a cookie', async () => {
    const provider = await startOpenIdProvider([(await call('an HTTP API', 'GET', '/v1/sign-in')).redirectUri]);
    closers.push(provider.close);
    await call('an HTTP API', 'PUT', '/v1/sign-in', provider.settings);
    for (const format of Object.keys(EVENT_FORMATS)) {
      const send = browserOf(api, format);
      const cookie = cookiesOf(await provider.signIn('/auth/login', 'oncall', send));
      expect(await (await send('/v1/me', { headers: { cookie } })).json(), format).toMatchObject({ role: 'responder' });
    }
  });

  it('take reports while Redis and Lambda fail, and the schedule does the work', async () => {
    await worker.invoke(SCHEDULED);
    lambdaApi.status = 500;
    await redis.stop();
    await pushBrokenCluster('an HTTP API', 'unwoken');
    await api.invoke(SCHEDULED);
    expect(await worker.invoke(SCHEDULED, 0)).toEqual({ finished: false });
    expect(alertsFor('unwoken')).toEqual([]);
    expect(await worker.invoke(SCHEDULED)).toEqual({ finished: true });
    expect(alertsFor('unwoken')).toHaveLength(1);
  });
});
