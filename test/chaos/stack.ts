// Two API processes and two workers on one Postgres and one Redis. Each process logs in under its own name, so that
// Postgres can say which of them is waiting for a lock.
import postgres from 'postgres';
import { type Postgres, startPostgres } from '../support/postgres.ts';
import { freePort, type Running } from '../support/process.ts';
import { type Redis, startRedis } from '../support/redis.ts';
import { ADMIN_KEY, type Call, clientOf, launchPodpath } from '../support/service.ts';

const NAMES = ['api-1', 'api-2', 'worker-1', 'worker-2'];

export class Member {
  readonly name: string;
  readonly isWorker: boolean;
  readonly url: string;
  readonly env: Record<string, string>;
  readonly call: Call;
  /** Started, and neither stopped nor frozen since. */
  isUp = false;
  #running?: Running;

  constructor(name: string, port: number, env: Record<string, string>) {
    this.name = name;
    this.isWorker = name.startsWith('worker');
    this.url = `http://127.0.0.1:${port}`;
    this.env = { ...env, [this.isWorker ? 'PODPATH_WORKER_PORT' : 'PORT']: String(port) };
    this.call = clientOf(this.url, ADMIN_KEY);
  }

  async start(): Promise<void> {
    const running = launchPodpath([this.isWorker ? 'worker' : 'api'], { env: this.env });
    this.#running = running;
    await running.waitForOutput(/is listening on|worker is running/);
    this.isUp = true;
  }

  async stop(signal?: NodeJS.Signals): Promise<void> {
    this.isUp = false;
    await this.#running?.stop(signal);
  }

  freeze(): void {
    this.isUp = false;
    this.#running?.signal('SIGSTOP');
  }

  thaw(): void {
    this.#running?.signal('SIGCONT');
    this.isUp = true;
  }

  output(): string {
    return this.#running?.output() ?? '';
  }
}

export class Stack {
  readonly postgres: Postgres;
  readonly redis: Redis;
  /** The test's own way into the database. */
  readonly sql: postgres.Sql;
  readonly members: Member[] = [];

  private constructor(database: Postgres, redis: Redis) {
    this.postgres = database;
    this.redis = redis;
    this.sql = postgres(database.url, { backoff: () => 0.1, onnotice: () => {} });
  }

  /** The database is empty, and podpath's processes are yet to be started. */
  static async create(): Promise<Stack> {
    const stack = new Stack(...(await Promise.all([startPostgres(), startRedis()])));
    for (const name of NAMES) {
      await stack.sql`create role ${stack.sql(name)} superuser login`;
      const member = new Member(name, await freePort(), {
        DATABASE_URL: stack.postgres.url.replace('podpath@', `${name}@`),
        REDIS_URL: stack.redis.url,
        PODPATH_ADMIN_KEY: ADMIN_KEY,
        PODPATH_ENCRYPTION_KEYS: 'encryption-key-for-the-tests-only',
        PODPATH_PUBLIC_URL: 'http://podpath.test',
        PODPATH_ALLOW_PRIVATE_WEBHOOKS: 'true',
      });
      stack.members.push(member);
    }
    return stack;
  }

  get apis(): Member[] {
    return this.members.filter((member) => !member.isWorker);
  }

  get workers(): Member[] {
    return this.members.filter((member) => member.isWorker);
  }

  member(name: string): Member {
    const member = this.members.find((candidate) => candidate.name === name);
    if (!member) throw new Error(`no process is called ${name}`);
    return member;
  }

  readonly call: Call = (...request) => (this.apis.find((api) => api.isUp) ?? this.member('api-1')).call(...request);

  async close(): Promise<void> {
    await Promise.all([...this.members.map((member) => member.stop('SIGKILL')), this.sql.end({ timeout: 0 })]);
    await Promise.all([this.postgres.close(), this.redis.stop()]);
  }
}
