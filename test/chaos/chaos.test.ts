// One story, in order: the stack starts, takes its blows, is audited, and is then dumped and restored.
import { readdirSync } from 'node:fs';
import { openStore, type Store } from '@podpath/store';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, it, onTestFailed } from 'vitest';
import { describeWith, FULL } from '../support/requirements.ts';
import { NEEDS_POSTGRES } from '../support/service.ts';
import { answersOf, restoreAsTheManualSays } from './backup.ts';
import * as blow from './blows.ts';
import { deal } from './deal.ts';
import { killEmbedded } from './embedded.ts';
import { eventually, Run } from './run.ts';
import { Stack } from './stack.ts';
import { startAllAtOnce } from './traps.ts';

const TIME_LIMIT_MS = 900_000;

const WITH_LEASES = [blow.killWorker, blow.freezeBeforeCommit];
const QUICK = [blow.killApi, blow.flushRedis, blow.stopRedis, blow.crashPostgres, blow.failReceiver];

function shuffled<Item>(items: Item[]): Item[] {
  return fc.sample(fc.noBias(fc.shuffledSubarray(items, { minLength: items.length })), 1)[0];
}

const blows = FULL
  ? shuffled([...WITH_LEASES, blow.freezeInMidCommit, ...QUICK, ...QUICK])
  : [...WITH_LEASES, ...QUICK];
const load = FULL ? { nodes: 8, changesPerSecond: 10 } : { nodes: 5, changesPerSecond: 3 };

function tell(line: string): void {
  process.stdout.write(`${line}\n`);
}

describeWith({ programs: [...NEEDS_POSTGRES.programs, 'pg_dump', 'pg_restore'] }, 'chaos', () => {
  let stack: Stack;
  let store: Store;
  let run: Run;

  beforeAll(async () => {
    stack = await Stack.create();
    store = await openStore({ databaseUrl: stack.postgres.url });
    run = new Run(stack);
  });

  afterAll(async () => {
    await run?.close();
    await store?.close();
    await stack?.close();
  });

  it('migrates once, and makes one organisation, when four processes start together', async () => {
    await startAllAtOnce(stack);
    const migrations = readdirSync(new URL('../../migrations', import.meta.url)).filter((name) =>
      name.endsWith('.sql'),
    );
    expect(await stack.sql`select from drizzle.__drizzle_migrations`).toHaveLength(migrations.length);
    expect(await stack.sql`select from orgs`).toHaveLength(1);
  });

  it('names the fault that comes with each blow, and recovers', { timeout: TIME_LIMIT_MS }, async () => {
    onTestFailed(() => {
      for (const member of stack.members) console.error(`${member.name}:\n${member.output().slice(-2000)}`);
    });
    // One more cluster meets no blow, and must stay quiet.
    await run.start({ ...load, clusters: blows.length + 1 });
    tell(`Seed ${fc.readConfigureGlobal().seed}: ${run.fleet.clusters.length} clusters of ${load.nodes} nodes`);
    await deal(run, { blows, isHurried: !FULL, tell });
  });

  it('has every acknowledged change in its history', async () => {
    expect(await run.ledger.auditChanges(store.db)).toEqual([]);
    tell(`${run.ledger.changes.length} changes acknowledged, in ${run.answers.length} reports: all in the history`);
  });

  it('has exactly one incident for each fault', async () => {
    const incidents = await run.incidents();
    expect(run.ledger.auditIncidents(incidents)).toEqual([]);
    expect(incidents.map(({ status }) => status)).toEqual(blows.map(() => 'resolved'));
    tell(`${run.ledger.faults.length} faults: ${incidents.length} incidents`);
  });

  it('has delivered every alert, and repeated one only under the same id', async () => {
    const { ledger } = run;
    await eventually(async () => {
      const { data } = (await stack.call('GET', '/v1/deliveries?limit=200')).body;
      expect(ledger.alerts).toEqual(new Set(data.map(({ id }) => id)));
      expect(ledger.auditAlerts()).toEqual([]);
    });
    tell(`${ledger.alerts.size} alerts: all arrived, in ${ledger.attempts.length} tries`);
  });

  it('has refused reports only with 503 and Retry-After, or by asking for more', () => {
    const refusals = run.answers.filter(({ status }) => ![0, 200, 409].includes(status));
    expect(refusals.filter(({ status, retryAfterMs }) => status !== 503 || retryAfterMs === 0)).toEqual([]);
  });

  it('gives the same answers from a restored dump, and catches up with what came after it', async () => {
    const { fleet, ledger } = run;
    const [original, spare] = stack.apis;
    const [worker] = stack.workers;
    const cluster = run.unharmedCluster();
    run.isReceiverDown = true;
    const fault = run.inject(cluster);
    await run.untilTried(fault, 1);
    await fleet.stop();
    await Promise.all([spare, ...stack.workers].map((member) => member.stop()));

    spare.env.DATABASE_URL = await restoreAsTheManualSays(stack);
    await spare.start();
    const at = new Date().toISOString();
    await eventually(async () => {
      const [expected, restored] = await Promise.all([original, spare].map(({ call }) => answersOf(call, cluster, at)));
      expect(restored).toEqual(expected);
    });

    // The original goes on for a while, and is then lost. One node's reporter has news since; the others have none.
    for (const { index } of cluster.model.machines) cluster.change(index);
    fleet.options.urls = [original.url];
    await fleet.settle();
    await original.stop('SIGKILL');
    cluster.change(0);
    fleet.options.urls = [spare.url];
    worker.env.DATABASE_URL = spare.env.DATABASE_URL;
    run.isReceiverDown = false;
    await worker.start();
    fleet.start({ churn: 0 });

    await run.untilAlerted(fault);
    for (const { machine, reporter } of cluster.nodes) {
      await reporter.reportNow();
      await eventually(async () => {
        const { facts } = (await spare.call('GET', `/v1/clusters/${cluster.id}/nodes/${machine.name}`)).body;
        expect(facts.sysctls.entries).toContainEqual(expect.objectContaining({ value: `${machine.conntrackMax}` }));
      });
    }
    run.repair(fault);
    await eventually(() => expect(ledger.auditAlerts()).toEqual([]));
    expect(ledger.auditIncidents(await run.incidents())).toEqual([]);
  });
});

if (FULL) it('the embedded mode loses nothing to kill -9, and then holds its folder again', killEmbedded);
