import { setTimeout as sleep } from 'node:timers/promises';
import { dueEvaluations, openStore, type Store } from '@podpath/store';
import postgres from 'postgres';
import { Fleet } from '../../fleet/index.ts';
import { freePort, launch } from '../../support/process.ts';
import { clientOf, OPERATOR_KEY, type Service, startService } from '../../support/service.ts';
import { cpuSeconds, cpuSecondsWithChildren, peakMegabytes } from './usage.ts';

const POSTGRES_SETTINGS = { fsync: 'on', shared_buffers: '1GB', max_wal_size: '8GB' };
const PATIENCE_MS = 240_000;

/** The default limits would refuse a load that is meant to find the service's own. */
const NO_RATE_LIMITS = { PODPATH_TOKEN_RATE: '1000000', PODPATH_KEY_RATE: '1000000', PODPATH_ORG_RATE: '1000000' };

export async function until(what: string, isDone: () => Promise<boolean> | boolean, everyMs = 100): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; !(await isDone()); await sleep(everyMs)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
  }
}

/** One API process, one worker, Postgres, Redis, and a fleet that is empty at first. */
export class Stage {
  readonly service: Service;
  readonly store: Store;
  readonly sql: postgres.Sql;
  readonly fleet: Fleet;

  constructor(service: Service, store: Store) {
    this.service = service;
    this.store = store;
    // Without the checks of foreign keys, which would be most of the cost of copying a cluster.
    const connection = { session_replication_role: 'replica' };
    this.sql = postgres(this.databaseUrl, { max: 2, connection, onnotice: () => {} });
    this.fleet = new Fleet({ urls: [service.url], call: service.call });
  }

  get databaseUrl(): string {
    return this.service.env.DATABASE_URL ?? '';
  }

  get pids(): { api: number; worker: number } {
    const [api = 0, worker = 0] = this.service.processes.map(({ pid }) => pid);
    return { api, worker };
  }

  cpuSeconds(): Record<string, number> {
    return {
      API: cpuSeconds(this.pids.api),
      worker: cpuSeconds(this.pids.worker),
      Postgres: cpuSecondsWithChildren(this.service.postgres?.pid() ?? 0),
      Redis: cpuSeconds(this.service.redis?.pid() ?? 0),
      simulator: (process.cpuUsage().user + process.cpuUsage().system) / 1e6,
    };
  }

  peakMegabytes(process: 'api' | 'worker'): number {
    return peakMegabytes(this.pids[process]);
  }

  /** By the worker's own metrics: each is from the claim to the commit. */
  async evaluations(): Promise<{ count: number; seconds: number }> {
    const call = clientOf(`http://127.0.0.1:${this.service.env.PODPATH_WORKER_PORT}`, OPERATOR_KEY);
    const { body } = await call('GET', '/metrics');
    const read = (part: string): number =>
      Number(new RegExp(`^podpath_job_duration_seconds_${part}\\{kind="evaluate".*\\} (.+)`, 'm').exec(body)?.[1] ?? 0);
    return { count: read('count'), seconds: read('sum') };
  }

  /** How long the oldest cluster that is due, and that no worker has taken, has waited. */
  async backlogSeconds(): Promise<number> {
    const [oldest] = await dueEvaluations({ db: this.store.db, now: Date.now }, 1);
    return oldest ? (Date.now() - oldest.dueAt) / 1000 : 0;
  }

  evaluated(): Promise<void> {
    const waiting = () =>
      this.sql`select from revisions join evaluations using (cluster_id) where revision > evaluated_revision`;
    return until('every change is evaluated', async () => (await waiting()).length === 0, 50);
  }

  /** Stands in for a quiet report from every source, while the fleet is not running. */
  async hearFromAll(): Promise<void> {
    await this.sql`update last_seen set at = now()`;
  }

  async hearFrom(clusters: readonly { id: string }[]): Promise<void> {
    await this.sql`update last_seen set at = now() where cluster_id in ${this.sql(clusters.map(({ id }) => id))}`;
  }

  /** The backlog of a fleet's first evaluation counts as overload, which a new API process does not remember. */
  async forgetOverload(): Promise<void> {
    const { processes, env, program } = this.service;
    await processes[0]?.stop();
    processes[0] = launch([process.execPath, program, 'api'], { env });
    await processes[0].waitForOutput(/is listening on/);
  }

  /** Tables and their indexes, without the room that a vacuum would free. */
  async storedBytes(): Promise<number> {
    const tables = await this.sql`select relname from pg_stat_user_tables where schemaname = 'public'`;
    await this.sql`vacuum full ${this.sql(tables.map(({ relname }) => relname))}`;
    const [total] = await this.sql`select sum(pg_total_relation_size(relid)) as bytes from pg_stat_user_tables`;
    return Number(total?.bytes);
  }

  /** The CPU time of the service's own processes and servers. */
  serviceSeconds(): number {
    const { simulator: _, ...service } = this.cpuSeconds();
    return Object.values(service).reduce((sum, seconds) => sum + seconds, 0);
  }

  /** Replaces the API and the worker with those of another build. The schema stays that of this one. */
  async switchTo(program: string): Promise<void> {
    await this.service.stop();
    this.service.program = program;
    await this.service.start();
  }

  async expectStatus(cluster: string, expected: string): Promise<void> {
    const { body } = await this.service.call('GET', `/v1/clusters/${cluster}/health`);
    if (body.status !== expected) throw new Error(`not ${expected}: ${JSON.stringify(body).slice(0, 1000)}`);
  }
}

export async function onStage<Result>(work: (stage: Stage) => Promise<Result>): Promise<Result> {
  const env = {
    ...NO_RATE_LIMITS,
    PODPATH_WORKER_PORT: String(await freePort()),
    NODE_OPTIONS: process.env.NODE_OPTIONS,
  };
  const service = await startService('postgres', { env, settings: POSTGRES_SETTINGS });
  const stage = new Stage(service, await openStore({ databaseUrl: service.env.DATABASE_URL, dataDir: '' }));
  try {
    return await work(stage);
  } finally {
    await Promise.all([stage.fleet.stop(), stage.store.close(), stage.sql.end()]);
    await service.stop();
    await service.postgres?.stop('SIGQUIT');
    await service.close();
  }
}
