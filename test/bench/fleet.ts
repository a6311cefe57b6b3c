import { setTimeout as sleep } from 'node:timers/promises';
import { FAULTS, type SimulatedCluster } from '../fleet/index.ts';
import { type Receiver, startReceiver } from '../support/receiver.ts';
import { type Benchmark, type Figure, percentile, type Size, scaled } from './benchmark.ts';
import { evaluateAll, seed } from './support/seed.ts';
import { onStage, type Stage, until } from './support/stage.ts';

/** Faults, and the time in which they come, at full size. */
const FAULT_COUNT = 60;
const PERIOD_MS = 60_000;
const REPORT_INTERVAL_MS = 25_000;

/** From the moment that a node has a fault to report, to the arrival of the webhook that names it. */
async function secondsToAlert(receiver: Receiver, cluster: SimulatedCluster, turn: number): Promise<number> {
  const fault = FAULTS[turn % FAULTS.length] ?? FAULTS[0];
  const startedAt = Date.now();
  const { name } = cluster.inject(2 + (turn % (cluster.nodes.length - 2)), fault);
  const alert = () => receiver.requests.find(({ body }) => body.includes(cluster.id));
  await until(`${cluster.name} is alerted of ${fault}`, () => alert() !== undefined, 250);
  const { rule, nodes } = JSON.parse(alert()?.body ?? '').data.incident.finding;
  if (rule !== fault || nodes.join() !== name) throw new Error(`${fault} on ${name} was taken for ${rule} on ${nodes}`);
  return ((alert()?.at ?? 0) - startedAt) / 1000;
}

/** Each process's share of a core, and the database's write-ahead log, while the work runs. */
async function costOf(stage: Stage, when: string, work: () => Promise<unknown>): Promise<Figure[]> {
  const logged = async (): Promise<number> =>
    Number((await stage.sql`select pg_current_wal_lsn() - '0/0' as at`)[0]?.at);
  const { traffic } = stage.fleet;
  const before = { at: Date.now(), cpu: stage.cpuSeconds(), logged: await logged(), ...traffic };
  await work();
  const seconds = (Date.now() - before.at) / 1000;
  return [
    { measure: `${when}: requests`, value: (traffic.requests - before.requests) / seconds, unit: '/s' },
    { measure: `${when}: sent`, value: (traffic.sentBytes - before.sentBytes) / 1000 / seconds, unit: 'kB/s' },
    { measure: `${when}: write-ahead log`, value: ((await logged()) - before.logged) / 1000 / seconds, unit: 'kB/s' },
    ...Object.entries(stage.cpuSeconds()).map(([name, used]) => ({
      measure: `${when}: CPU, ${name}`,
      value: (used - (before.cpu[name] ?? 0)) / seconds,
      unit: 'cores',
    })),
  ];
}

async function underFaults(stage: Stage, receiver: Receiver, size: Size): Promise<Figure[]> {
  const stricken = stage.fleet.clusters.slice(1, 1 + scaled(FAULT_COUNT, size));
  const periodMs = size.isSmoke ? 0 : Math.max(PERIOD_MS * size.share, PERIOD_MS / 6);
  const backlogs: number[] = [];
  const answerMs: number[] = [];
  let alerts: number[] = [];
  stage.fleet.options.onAnswer = (_report, _answer, ms) => answerMs.push(ms);
  const watch = setInterval(async () => backlogs.push(await stage.backlogSeconds()), 500);
  const cost = await costOf(stage, 'With faults', async () => {
    const inTurn = async (cluster: SimulatedCluster, turn: number): Promise<number> => {
      await sleep((periodMs * turn) / stricken.length);
      return secondsToAlert(receiver, cluster, turn);
    };
    alerts = await Promise.all(stricken.map(inTurn));
  }).finally(() => clearInterval(watch));

  const third = Math.ceil(backlogs.length / 3);
  const answers = Object.entries(stage.fleet.traffic.statuses);
  const failed = answers.reduce(
    (sum, [status, count]) => (status === '200' || status === '409' ? sum : sum + count),
    0,
  );
  const falseAlerts = receiver.requests.length - stricken.length - 1;
  return [
    { measure: 'Report to webhook, median', value: percentile(alerts, 50), unit: 's' },
    { measure: 'Report to webhook, p99', value: percentile(alerts, 99), unit: 's', target: { atMost: 5 } },
    { measure: 'Other webhooks', value: falseAlerts, unit: '', target: { atMost: 0 } },
    { measure: 'Oldest waiting work, first third', value: Math.max(...backlogs.slice(0, third)), unit: 's' },
    {
      measure: 'Oldest waiting work, last third',
      value: Math.max(...backlogs.slice(-third)),
      unit: 's',
      target: { atMost: 2 },
    },
    { measure: 'Answer to a report, p99', value: percentile(answerMs, 99), unit: 'ms' },
    { measure: 'Reports refused or unanswered', value: failed, unit: '', target: { atMost: 0 } },
    ...cost,
  ];
}

async function measureFleet(stage: Stage, receiver: Receiver, size: Size): Promise<Figure[]> {
  const first = await seed(stage, size.isSmoke ? 20 : 100, { count: scaled(200, size, 2) });
  await evaluateAll(stage);
  await stage.hearFromAll();

  for (const reporter of first.reporters) reporter.start(REPORT_INTERVAL_MS);
  const idle = await secondsToAlert(receiver, first, 0);
  stage.fleet.start();
  const healthy = await costOf(stage, 'Steady', () => sleep(size.isSmoke ? 100 : REPORT_INTERVAL_MS));
  return [
    { measure: 'Baseline: report to webhook, idle service', value: idle, unit: 's' },
    ...(await underFaults(stage, receiver, size)),
    ...healthy,
    { measure: 'Peak memory, API', value: stage.peakMegabytes('api'), unit: 'MB' },
    { measure: 'Peak memory, worker', value: stage.peakMegabytes('worker'), unit: 'MB' },
  ];
}

export const fleet: Benchmark = {
  name: 'fleet',
  title: '20,000 nodes in 200 clusters: steady for one report interval, then with a new fault every second',
  run: (size) =>
    onStage(async (stage) => {
      const receiver = await startReceiver();
      await stage.service.call('POST', '/v1/channels', { type: 'webhook', url: receiver.url });
      return measureFleet(stage, receiver, size).finally(() => receiver.close());
    }),
};
