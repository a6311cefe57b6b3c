// Each blow has a network fault injected while it lands, and says in a line what happened.
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { expect } from 'vitest';
import { eventually } from './run.ts';
import type { Member, Stack } from './stack.ts';
import { type Ambush, beforeCommit, inMidCommit, inMidReport, type Trap } from './traps.ts';

const RESUME_WITHIN_MS = 30_000;
const TICK_MS = 500;

export interface Scene extends Omit<Ambush, 'strike'> {
  /** Says that every part runs again. A short run then goes on, while this blow waits for a lease to end. */
  restored(): void;
}

export type Blow = (scene: Scene) => Promise<string>;

function secondsSince(time: number): string {
  return `${((Date.now() - time) / 1000).toFixed(1)} s`;
}

async function leaseOf({ sql }: Stack, clusterId: string): Promise<{ fence: string; isHeld: boolean }> {
  const [{ fence, held }] = await sql`
    select fence, leased_until is not null as held from evaluations where cluster_id = ${clusterId}`;
  return { fence, isHeld: held };
}

/** Whether a worker can reach the database right now. */
function aWorkerIsReady({ workers }: Stack): Promise<boolean> {
  const checks = workers.map(async ({ isUp, call }) => expect(isUp && (await call('GET', '/readyz')).status).toBe(200));
  return Promise.any(checks).then(
    () => true,
    () => false,
  );
}

/**
 * The limit is counted in ticks, each of which also waits for a worker to answer. On an idle machine they keep time with
 * the clock. On a starved one they slow down as the workers do, while the lease runs out no later.
 */
async function untilTakenOver(stack: Stack, clusterId: string, fence: string): Promise<string> {
  const struckAt = Date.now();
  for (let tick = 0; tick < RESUME_WITHIN_MS / TICK_MS; tick++) {
    await sleep(TICK_MS);
    await eventually(async () => expect(await aWorkerIsReady(stack), 'a ready worker').toBe(true));
    if ((await leaseOf(stack, clusterId)).fence !== fence) return secondsSince(struckAt);
  }
  throw new Error(`nobody has taken over the lease after ${secondsSince(struckAt)}`);
}

/** Strikes a worker that is certain to hold the cluster's lease. */
async function strikeHolder(
  scene: Scene,
  trap: Trap,
  harm: Ambush['strike'],
): Promise<{ victim: Member; takenOver: Promise<string> }> {
  const { run, cluster } = scene;
  const leases: Awaited<ReturnType<typeof leaseOf>>[] = [];
  const victim = await trap({
    ...scene,
    async strike(holder) {
      await harm(holder);
      leases.push(await leaseOf(run.stack, cluster.id));
    },
  });
  expect(leases).toMatchObject([{ isHeld: true }]);
  const incidents = await run.stack.sql`select from incidents where cluster_id = ${cluster.id}`;
  expect(incidents, 'the incident that the job was to open').toHaveLength(0);
  return { victim, takenOver: untilTakenOver(run.stack, cluster.id, leases[0].fence) };
}

export const killApi: Blow = async (scene) => {
  const { fleet, answers } = scene.run;
  const before = answers.length;
  const victim = await inMidReport({ ...scene, strike: (api) => api.stop('SIGKILL') });
  await eventually(() => expect(answers.slice(before).map(({ status }) => status)).toContain(0));
  // As a load balancer would.
  fleet.options.urls = fleet.options.urls.filter((url) => url !== victim.url);
  await victim.start();
  fleet.options.urls.push(victim.url);
  const cutOff = answers.slice(before).filter(({ status }) => status === 0);
  return `kill -9 ${victim.name} as it stored a report: ${cutOff.length} reports went unanswered`;
};

export const killWorker: Blow = async (scene) => {
  const { victim, takenOver } = await strikeHolder(scene, inMidCommit, (worker) => worker.stop('SIGKILL'));
  const [after] = await Promise.all([takenOver, victim.start().then(scene.restored)]);
  return `kill -9 ${victim.name} as it opened an incident: its work resumed after ${after}`;
};

function freezeWorker(trap: Trap, when: string): Blow {
  return async (scene) => {
    const { run, cluster } = scene;
    const { victim, takenOver } = await strikeHolder(scene, trap, (worker) => worker.freeze());
    const after = await takenOver;
    await eventually(() => expect(run.ledger.hasArrived(cluster.name, 'opened'), 'the alert').toBe(true));
    victim.thaw();
    await eventually(async () => expect((await victim.call('GET', '/readyz')).body.status).toBe('ok'));
    return `freeze ${victim.name} ${when}: its work resumed after ${after}, and then it thawed`;
  };
}

/** Only the fence keeps it from opening a second incident when it thaws. */
export const freezeBeforeCommit = freezeWorker(beforeCommit, 'just before it opened an incident');

/** It keeps its row locks too, until Postgres ends its transaction. */
export const freezeInMidCommit = freezeWorker(inMidCommit, 'as it opened an incident');

export const flushRedis: Blow = async ({ run, bait }) => {
  const redis = new Redis(run.stack.redis.url);
  const { cluster } = bait();
  let flushes = 0;
  await eventually(async () => {
    await redis.flushall();
    flushes++;
    expect(run.ledger.hasArrived(cluster, 'opened'), 'the alert').toBe(true);
  }).finally(() => redis.disconnect());
  return `flush Redis ${flushes} times: the alert arrived meanwhile`;
};

export const stopRedis: Blow = async ({ run, bait }) => {
  const { stack, answers } = run;
  const before = answers.length;
  await stack.redis.stop();
  await run.untilAlerted(bait());
  const statuses = answers.slice(before).map(({ status }) => status);
  expect(statuses.filter((status) => status >= 500)).toEqual([]);
  await stack.redis.start();
  for (const { call } of stack.members)
    await eventually(async () => expect((await call('GET', '/readyz')).body.checks.redis).toBe(true));
  return `stop Redis: ${statuses.filter((status) => status === 200).length} reports were accepted, and the alert arrived`;
};

export const crashPostgres: Blow = async ({ run, cluster, bait }) => {
  const { stack, answers, ledger } = run;
  const before = answers.length;
  const refused = (): number => answers.slice(before).filter(({ status }) => status === 503).length;
  const acknowledged = ledger.changes.length;
  for (const { index } of cluster.model.machines) cluster.change(index);
  await eventually(() => expect(ledger.changes.length).toBeGreaterThan(acknowledged));
  await stack.postgres.stop('SIGQUIT');
  bait();
  await eventually(() => expect(refused()).toBeGreaterThanOrEqual(cluster.nodes.length));
  const kept = run.fleet.unacknowledged;
  expect(kept, 'changes that reporters keep').toBeGreaterThan(0);
  await stack.postgres.start();
  for (const { call } of stack.members)
    await eventually(async () => expect((await call('GET', '/readyz')).status).toBe(200));
  await run.catchUp();
  return `crash and restart Postgres: ${refused()} reports got 503, and reporters kept ${kept} changes`;
};

export const failReceiver: Blow = async ({ run, bait }) => {
  run.isReceiverDown = true;
  const fault = bait();
  await run.untilTried(fault, 2);
  run.isReceiverDown = false;
  await run.untilAlerted(fault);
  return `fail the receiver: the alert arrived at try ${run.ledger.attemptsAt(fault.cluster, 'opened').length}`;
};
