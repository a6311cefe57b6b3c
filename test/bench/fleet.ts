import { setTimeout as sleep } from 'node:timers/promises';
import { FAULTS, type SimulatedCluster } from '../fleet/index.ts';
import { type Receiver, startReceiver } from '../support/receiver.ts';
import { type Benchmark, type Figure, percentile, type Size, scaled } from './benchmark.ts';
import { evaluateAll, seed } from './support/seed.ts';
import { onStage, type Stage, until } from './support/stage.ts';

interface Wave {
  name: string;
  /** How many clusters break within `PERIOD_MS`, at full size. */
  faults: number;
}

const WAVES: Wave[] = [
  { name: 'Faults', faults: 20 },
  { name: 'Storm', faults: 60 },
];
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
  const evaluatedBefore = (await stage.evaluations()).count;
  await work();
  const seconds = (Date.now() - before.at) / 1000;
  return [
    { measure: `${when}: requests`, value: (traffic.requests - before.requests) / seconds, unit: '/s' },
    {
      measure: `${when}: evaluations`,
      value: ((await stage.evaluations()).count - evaluatedBefore) / seconds,
      unit: '/s',
    },
    { measure: `${when}: sent`, value: (traffic.sentBytes - before.sentBytes) / 1000 / seconds, unit: 'kB/s' },
    { measure: `${when}: write-ahead log`, value: ((await logged()) - before.logged) / 1000 / seconds, unit: 'kB/s' },
    ...Object.entries(stage.cpuSeconds()).map(([name, used]) => ({
      measure: `${when}: CPU, ${name}`,
      value: (used - (before.cpu[name] ?? 0)) / seconds,
      unit: 'cores',
    })),
  ];
}

async function underFaults(
  stage: Stage,
  receiver: Receiver,
  when: string,
  stricken: SimulatedCluster[],
  size: Size,
): Promise<Figure[]> {
  const periodMs = size.isSmoke ? 0 : Math.max(PERIOD_MS * size.share, PERIOD_MS / 6);
  const backlogs: number[] = [];
  const answerMs: number[] = [];
  let alerts: number[] = [];
  stage.fleet.options.onAnswer = (_report, _answer, ms) => answerMs.push(ms);
  // A database that is too busy to say has the worst backlog of all.
  const watch = setInterval(async () => backlogs.push(await stage.backlogSeconds().catch(() => Infinity)), 500);
  const cost = await costOf(stage, when, async () => {
    const inTurn = async (cluster: SimulatedCluster, turn: number): Promise<number> => {
      await sleep((periodMs * turn) / stricken.length);
      return secondsToAlert(receiver, cluster, turn);
    };
    alerts = await Promise.all(stricken.map(inTurn));
  }).finally(() => clearInterval(watch));

  const third = Math.ceil(backlogs.length / 3);
  const [early, late] = [Math.max(...backlogs.slice(0, third)), Math.max(...backlogs.slice(-third))];
  return [
    { measure: `${when}: report to webhook, median`, value: percentile(alerts, 50), unit: 's' },
    { measure: `${when}: report to webhook, p99`, value: percentile(alerts, 99), unit: 's', target: { atMost: 5 } },
    { measure: `${when}: oldest waiting work, first third`, value: early, unit: 's' },
    { measure: `${when}: oldest waiting work, last third`, value: late, unit: 's', target: { atMost: 2 } },
    { measure: `${when}: answer to a report, p99`, value: percentile(answerMs, 99), unit: 'ms' },
    ...cost,
  ];
}

function failedReports({ fleet: { traffic } }: Stage): number {
  const failures = Object.entries(traffic.statuses).filter(([status]) => status !== '200' && status !== '409');
  return failures.reduce((sum, [, count]) => sum + count, 0);
}

async function measureFleet(stage: Stage, receiver: Receiver, size: Size): Promise<Figure[]> {
  const first = await seed(stage, size.isSmoke ? 20 : 100, { count: scaled(200, size, 1 + WAVES.length) });
  await evaluateAll(stage);
  await stage.hearFromAll();

  for (const reporter of first.reporters) reporter.start(REPORT_INTERVAL_MS);
  const idle = await secondsToAlert(receiver, first, 0);
  stage.fleet.start();
  const oneInterval = () => sleep(size.isSmoke ? 100 : REPORT_INTERVAL_MS);
  const firstRound = await costOf(stage, 'First round', oneInterval);
  const healthy = await costOf(stage, 'Steady', oneInterval);
  const unharmed = stage.fleet.clusters.slice(1);
  const waves: Figure[] = [];
  for (const { name, faults } of WAVES)
    waves.push(...(await underFaults(stage, receiver, name, unharmed.splice(0, scaled(faults, size)), size)));
  const falseAlerts = receiver.requests.length - (stage.fleet.clusters.length - unharmed.length);
  return [
    { measure: 'Baseline: report to webhook, idle service', value: idle, unit: 's' },
    ...firstRound,
    ...healthy,
    ...waves,
    { measure: 'Other webhooks', value: falseAlerts, unit: '', target: { atMost: 0 } },
    { measure: 'Reports refused or unanswered', value: failedReports(stage), unit: '', target: { atMost: 0 } },
    { measure: 'Peak memory, API', value: stage.peakMegabytes('api'), unit: 'MB' },
    { measure: 'Peak memory, worker', value: stage.peakMegabytes('worker'), unit: 'MB' },
  ];
}

export const fleet: Benchmark = {
  name: 'fleet',
  title: '20,000 nodes in 200 clusters: two healthy rounds of reports, then a fault every 3 s, then one every second',
  run: (size) =>
    onStage(async (stage) => {
      const receiver = await startReceiver();
      await stage.service.call('POST', '/v1/channels', { type: 'webhook', url: receiver.url });
      return measureFleet(stage, receiver, size).finally(() => receiver.close());
    }),
};
