// A signal sent at a random moment mostly finds a process idle. These hold a lock in Postgres until a process is waiting
// for it in the middle of its work, and strike then. The product has no hook for them.
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_GRACE } from '@podpath/engine';
import type postgres from 'postgres';
import { expect } from 'vitest';
import type { SimulatedCluster } from '../fleet/index.ts';
import type { Injected } from './ledger.ts';
import { eventually, type Run } from './run.ts';
import type { Member, Stack } from './stack.ts';

const AN_HOUR_IN_SECONDS = 3600;

export interface Ambush {
  run: Run;
  cluster: SimulatedCluster;
  /** Injects the cluster's fault, which draws a process into the trap. */
  bait(): Injected;
  strike(victim: Member): unknown;
}

export type Trap = (ambush: Ambush) => Promise<Member>;

interface Hold {
  sql: postgres.ReservedSql;
  pid: number;
  release(): Promise<void>;
}

/** A transaction that keeps what it locks until it is released. */
async function beginHold({ sql: pool }: Stack): Promise<Hold> {
  const sql = await pool.reserve();
  await sql`begin`;
  const [{ pid }] = await sql`select pg_backend_pid() as pid`;
  return { sql, pid, release: () => sql`rollback`.then(() => sql.release()) };
}

function firstToWaitFor(stack: Stack, { pid }: Hold, condition = stack.sql`true`): Promise<Member> {
  return eventually(async () => {
    const waiting = await stack.sql`
      select usename from pg_stat_activity where ${pid} = any(pg_blocking_pids(pid)) and ${condition}`;
    expect(waiting, 'processes in the trap').not.toHaveLength(0);
    return stack.member(waiting[0].usename);
  });
}

/** Starts every process, and lets none create anything until all of them are trying to. */
export async function startAllAtOnce(stack: Stack): Promise<void> {
  const hold = await beginHold(stack);
  await hold.sql`create schema drizzle`;
  const letGo = eventually(async () => {
    const waiting = await stack.sql`select distinct usename from pg_stat_activity where wait_event_type = 'Lock'`;
    expect(waiting).toHaveLength(stack.members.length);
  }).finally(hold.release);
  await Promise.all([letGo, ...stack.members.map((member) => member.start())]);
}

/** An API process that has written a report's changes, and not committed them. */
export const inMidReport: Trap = async ({ run: { stack }, cluster, bait, strike }) => {
  const hold = await beginHold(stack);
  await hold.sql`select from revisions where cluster_id = ${cluster.id} for update`;
  bait();
  const victim = await firstToWaitFor(stack, hold, stack.sql`usename like 'api-%'`);
  await strike(victim);
  await hold.release();
  return victim;
};

/** A worker that has begun to commit an evaluation, and is about to write the fault's incident. */
export const inMidCommit: Trap = async ({ run: { stack }, cluster, bait, strike }) => {
  const hold = await beginHold(stack);
  await hold.sql`lock table incidents in exclusive mode`;
  bait();
  const isCommitting = stack.sql`backend_xid = (select xmax from evaluations where cluster_id = ${cluster.id})`;
  const victim = await firstToWaitFor(stack, hold, isCommitting);
  await strike(victim);
  await hold.release();
  return victim;
};

/** Lets no worker claim the cluster once its fault has been seen, and makes sure that the next to do so confirms it. */
async function holdBeforeOpening({ run: { stack }, cluster, bait }: Ambush): Promise<Hold> {
  const confirmAfter = async (confirmSeconds: number): Promise<void> => {
    const reply = await stack.call('PATCH', `/v1/clusters/${cluster.id}`, { grace: { confirmSeconds } });
    expect(reply.status).toBe(200);
  };
  await confirmAfter(AN_HOUR_IN_SECONDS);
  const { rule } = bait();
  const hold = await beginHold(stack);
  await eventually(async () => {
    // A row that is claimed while this waits for it stays locked, though it no longer matches.
    await hold.sql`rollback and chain`;
    const locked = await hold.sql`
      select from evaluations
      where cluster_id = ${cluster.id} and leased_until is null and memory->>'pending' like ${`%${rule}%`} for update`;
    expect(locked, `an evaluation that has seen ${rule}`).toHaveLength(1);
  });
  await sleep(DEFAULT_GRACE.confirmSeconds * 1000);
  await confirmAfter(DEFAULT_GRACE.confirmSeconds);
  await Promise.all(cluster.reporters.map((reporter) => reporter.reportNow()));
  return hold;
}

/** A worker that has loaded the fault, is reading that it has no incident yet, and will therefore try to open one. */
export const beforeCommit: Trap = async (ambush) => {
  const { stack } = ambush.run;
  const claim = await holdBeforeOpening(ambush);
  const victim = await firstToWaitFor(stack, claim, stack.sql`usename like 'worker-%'`);
  const reading = await beginHold(stack);
  await reading.sql`lock table incidents in access exclusive mode`;
  const [{ now: releasedAt }] = await stack.sql`select now()`;
  await claim.release();
  await firstToWaitFor(stack, reading, stack.sql`usename = ${victim.name} and query_start >= ${releasedAt}`);
  await ambush.strike(victim);
  await reading.release();
  return victim;
};
