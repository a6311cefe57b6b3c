// The built service, as a user runs it: `podpath serve` on its embedded database, or `podpath api` and `podpath worker`
// as separate processes on Postgres and Redis.
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe } from 'vitest';
import { type Postgres, type PostgresOptions, startPostgres } from './postgres.ts';
import { freePort, type LaunchOptions, launch, type Running, scratchFolder } from './process.ts';
import { type Redis, startRedis } from './redis.ts';
import { describeWith } from './requirements.ts';

export const PODPATH = fileURLToPath(new URL('../../dist/podpath.js', import.meta.url));
export const ADMIN_KEY = 'admin-key-for-the-tests-only';
export const OPERATOR_KEY = 'operator-key-for-the-tests-only';
export const NEEDS_POSTGRES = { programs: ['initdb', 'postgres', 'redis-server'] };

export type Mode = 'embedded' | 'postgres';

export interface Reply {
  status: number;
  headers: Headers;
  // biome-ignore lint/suspicious/noExplicitAny: tests read whatever JSON came back
  body: any;
}

export type Call = (method: string, path: string, body?: unknown) => Promise<Reply>;

export interface Service {
  /** On loopback; with a prefix, the loopback of that namespace. */
  url: string;
  port: number;
  /** The settings of its processes. Changes apply at the next `start`. */
  env: Record<string, string | undefined>;
  /** The `podpath.js` that its processes run. A change applies at the next `start`. */
  program: string;
  /** With the admin key. */
  call: Call;
  /** The API first. In the embedded mode there is no other. */
  processes: Running[];
  postgres?: Postgres;
  redis?: Redis;
  /** What all of its processes have written, across restarts. */
  logs(): string;
  /** Stops podpath's own processes, and keeps the data. */
  stop(signal?: NodeJS.Signals): Promise<(number | null)[]>;
  start(): Promise<void>;
  close(): Promise<void>;
}

export function clientOf(url: string, secret?: string): Call {
  return async (method, path, body) => {
    const headers = secret === undefined ? undefined : { authorization: `Bearer ${secret}` };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    const isJson = response.headers.get('content-type')?.includes('json');
    return {
      status: response.status,
      headers: response.headers,
      body: await (isJson ? response.json() : response.text()),
    };
  };
}

export function launchPodpath(args: string[], options: LaunchOptions = {}): Running {
  return launch([process.execPath, PODPATH, ...args], options);
}

/** Runs a command to its end. */
export async function runPodpath(
  args: string[],
  options: LaunchOptions = {},
): Promise<{ code: number | null; output: string }> {
  const command = launchPodpath(args, options);
  return { code: await command.exited, output: command.output() };
}

export async function startService(
  mode: Mode,
  { prefix, env: ownEnv, settings }: LaunchOptions & PostgresOptions = {},
): Promise<Service> {
  const [postgres, redis] =
    mode === 'postgres' ? await Promise.all([startPostgres({ prefix, settings }), startRedis({ prefix })]) : [];
  const dataDir = scratchFolder('data');
  const port = Number(ownEnv?.PORT ?? (await freePort()));
  const env = {
    PORT: String(port),
    DATABASE_URL: postgres?.url,
    REDIS_URL: redis?.url,
    PODPATH_DATA_DIR: dataDir,
    PODPATH_ADMIN_KEY: ADMIN_KEY,
    PODPATH_OPERATOR_KEY: OPERATOR_KEY,
    PODPATH_ENCRYPTION_KEYS: postgres && 'encryption-key-for-the-tests-only',
    PODPATH_ALLOW_PRIVATE_WEBHOOKS: 'true',
    PODPATH_SLACK_API_URL: 'http://127.0.0.1:9',
    PODPATH_PAGERDUTY_URL: 'http://127.0.0.1:9',
    ...ownEnv,
  };
  const url = `http://127.0.0.1:${port}`;
  const everStarted: Running[] = [];
  const service: Service = {
    url,
    port,
    env,
    program: PODPATH,
    call: clientOf(url, ADMIN_KEY),
    processes: [],
    postgres,
    redis,
    logs: () => everStarted.map((running) => running.output()).join('\n'),
    stop: (signal) => Promise.all(service.processes.map((running) => running.stop(signal))),
    async start() {
      const commands = mode === 'postgres' ? ['api', 'worker'] : ['serve'];
      service.processes = commands.map((command) =>
        launch([process.execPath, service.program, command], { prefix, env }),
      );
      everStarted.push(...service.processes);
      await Promise.all(service.processes.map((running) => running.waitForOutput(/is listening on|worker is running/)));
    },
    async close() {
      await service.stop('SIGKILL');
      await Promise.all([postgres?.close(), redis?.stop()]);
      rmSync(dataDir, { recursive: true, force: true });
    },
  };
  await service.start().catch(async (error) => {
    await service.close();
    throw error;
  });
  return service;
}

/** Declares a suite once for each mode. */
export function describeInBothModes(title: string, suite: (mode: Mode) => void): void {
  describe(`${title}, embedded`, () => suite('embedded'));
  describeWith(NEEDS_POSTGRES, `${title}, on Postgres and Redis`, () => suite('postgres'));
}
