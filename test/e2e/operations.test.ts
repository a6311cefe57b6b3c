import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TestReporter } from '@podpath/api/testing';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { startPgBouncer } from '../support/pgbouncer.ts';
import { freePort, scratchFolder } from '../support/process.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeWith } from '../support/requirements.ts';
import {
  clientOf,
  launchPodpath,
  NEEDS_POSTGRES,
  OPERATOR_KEY,
  runPodpath,
  type Service,
  startService,
} from '../support/service.ts';
import { addCluster, eventually, newOrg } from './support.ts';

describe('podpath serve', () => {
  it('shows the admin key once, holds its folder alone, and recovers a lost key', async () => {
    const parent = scratchFolder('serve');
    const env = { PORT: '0', PODPATH_DATA_DIR: join(parent, 'longer than a socket path may be '.repeat(4), 'data') };
    async function serve() {
      const running = launchPodpath(['serve'], { env });
      onTestFinished(async () => void (await running.stop('SIGKILL')));
      const [, url] = await running.waitForOutput(/listening on (\S+)[\s\S]*Next/);
      return { ...running, me: async (key: string) => (await clientOf(url, key)('GET', '/v1/me')).status };
    }
    onTestFinished(() => rmSync(parent, { recursive: true, force: true }));

    expect(await runPodpath(['keys', 'recover'], { env })).toEqual({
      code: 2,
      output: expect.stringContaining("Set the service's DATABASE_URL or PODPATH_DATA_DIR"),
    });
    expect(readdirSync(parent)).toEqual([]);

    const first = await serve();
    const [key] = first.output().match(/ppk_\w+/);
    expect(await first.me(key)).toBe(200);
    expect(await runPodpath(['serve'], { env })).toEqual({
      code: 2,
      output: expect.stringContaining('another podpath process'),
    });
    await first.stop('SIGKILL');

    const [recovered] = (await runPodpath(['keys', 'recover'], { env })).output.match(/ppk_\w+/);
    const second = await serve();
    expect(second.output()).not.toContain('ppk_');
    expect([await second.me(key), await second.me(recovered)]).toEqual([401, 200]);
  });

  it.each([
    ['serve', { PORT: 'eighty' }, 'PORT should be a whole number'],
    ['serve', { PODPATH_DATA_DIR: import.meta.filename }, 'PODPATH_DATA_DIR should be a folder'],
    ['api', {}, 'DATABASE_URL should be set'],
  ])('refuses to start %s with %j', async (command, env, message) => {
    expect(await runPodpath([command], { env })).toEqual({ code: 2, output: expect.stringContaining(message) });
  });

  it('names an unreachable database, and not its password', async () => {
    const { code, output } = await runPodpath(['migrate'], {
      env: { DATABASE_URL: `postgres://me:hunter2@127.0.0.1:${await freePort()}/db` },
    });
    expect({ code, output }).toEqual({ code: 2, output: expect.stringMatching(/DATABASE_URL should .*ECONNREFUSED/) });
    expect(output).not.toContain('hunter2');
  });
});

describeWith({ programs: [...NEEDS_POSTGRES.programs, 'pgbouncer'] }, 'podpath api and worker', () => {
  let service: Service;
  let monitor: Awaited<ReturnType<typeof startReceiver>>;
  beforeAll(async () => {
    monitor = await startReceiver();
    service = await startService('postgres', {
      env: { PODPATH_WORKER_PORT: '0', PODPATH_HEARTBEAT_URL: `${monitor.url}/ping` },
    });
  });
  afterAll(async () => {
    monitor?.close();
    await service?.close();
  });

  const readiness = async () => (await service.call('GET', '/readyz')).body;
  const newCluster = async () => addCluster(service, (await newOrg(service)).call, 'prod');

  it("tell an outside monitor that they work, and serve the worker's own checks", async () => {
    await eventually(() => expect(monitor.requests).not.toEqual([]));
    const [, url] = await service.processes[1].waitForOutput(/health checks on (\S+)/);
    const worker = clientOf(url, OPERATOR_KEY);
    expect((await worker('GET', '/readyz')).body).toEqual({
      status: 'ok',
      checks: { database: true, redis: true, workers: true },
    });
    expect((await worker('GET', '/metrics')).body).toContain('podpath_queue_lag_seconds{kind="notify"}');
  });

  it('take and evaluate reports while Redis hangs, and while it is gone', async () => {
    const cluster = await newCluster();
    service.redis.signal('SIGSTOP');
    await cluster.push('multicloud');
    expect(await cluster.health()).toMatchObject({ status: 'broken' });

    await service.redis.stop();
    await cluster.push('multicloud-fixed');
    expect(await cluster.health()).toMatchObject({ status: 'healthy' });
    await eventually(async () =>
      expect(await readiness()).toMatchObject({ status: 'degraded', checks: { redis: false } }),
    );
    await service.redis.start();
    await eventually(async () => expect((await readiness()).status).toBe('ok'));
  });

  it('answer 503 with Retry-After while Postgres is away, and carry on after', async () => {
    const cluster = await newCluster();
    const report = new TestReporter('a').change({ host: [{ os: 'linux' }] });
    await service.postgres.stop('SIGQUIT');
    const refused = await cluster.report(report);
    expect([refused.status, refused.headers.get('retry-after')]).toEqual([503, '3']);
    expect((await readiness()).status).toBe(503);
    expect((await service.call('GET', '/healthz')).status).toBe(200);

    await service.postgres.start();
    await eventually(async () => expect((await cluster.report(report)).status).toBe(200));
    expect((await cluster.health()).evaluatedAt).not.toBeNull();
  });

  it('work behind a transaction pooler, with the worker draining on a schedule', async () => {
    const pooler = await startPgBouncer(service.postgres);
    onTestFinished(pooler.close);
    await service.stop();
    service.env.DATABASE_URL = pooler.url;
    await service.start();
    await service.processes[1].stop();

    const { call } = await newOrg(service);
    await call('POST', '/v1/channels', { type: 'webhook', url: `${monitor.url}/hook` });
    const [captured, live] = [await addCluster(service, call, 'captured'), await addCluster(service, call, 'live')];
    await captured.push('multicloud');
    const nodes = Array.from({ length: 30 }, (_, index) => new TestReporter(`node-${index}`));
    const replies = await Promise.all(
      nodes.flatMap((node) => live.report(node.change({ links: [] })).then(() => live.report(node.quiet()))),
    );
    expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([200]));

    expect(await runPodpath(['worker', '--drain'], { env: service.env })).toEqual({
      code: 0,
      output: 'Nothing more is due.\n',
    });
    expect(monitor.messages('/hook')).toMatchObject([{ type: 'incident.opened' }]);
  });
});
