import { setTimeout as sleep } from 'node:timers/promises';
import { REPORT_INTERVAL_MS } from '../fleet/fleet.ts';
import type { SimulatedCluster } from '../fleet/index.ts';
import type { Receiver } from '../support/receiver.ts';
import { type Benchmark, type Figure, percentile, type Size, scaled } from './benchmark.ts';
import {
  alertedClusters,
  BRISK_MS,
  failedReports,
  secondsToAlert,
  startMeter,
  withReceiver,
} from './support/faults.ts';
import { evaluateAll, seed } from './support/seed.ts';
import { onStage, type Stage } from './support/stage.ts';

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
      return secondsToAlert(stage, receiver, cluster, turn);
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

interface Run {
  figures: Figure[];
  /** The CPU time of the API, the worker, Postgres and Redis together, in ms. */
  cpu: { nodeMinute: number; fault: number };
}

async function measureFleet(stage: Stage, receiver: Receiver, size: Size): Promise<Run> {
  const first = await seed(stage, size.isSmoke ? 20 : 100, { count: scaled(200, size, 1 + WAVES.length) });
  await evaluateAll(stage);
  await stage.hearFromAll();
  await stage.forgetOverload();

  for (const reporter of first.reporters) reporter.start(REPORT_INTERVAL_MS);
  const idle = await secondsToAlert(stage, receiver, first, 0);
  stage.fleet.start();
  const pause = (ms: number) => sleep(size.isSmoke ? 100 : ms);
  const firstRound = await costOf(stage, 'First round', () => pause(BRISK_MS));
  const steady = startMeter(stage);
  const healthy = await costOf(stage, 'Steady', () => pause(2 * REPORT_INTERVAL_MS));
  const { cores } = steady();

  const unharmed = stage.fleet.clusters.slice(1);
  const waves: Figure[] = [];
  const stormy = startMeter(stage);
  for (const { name, faults } of WAVES)
    waves.push(...(await underFaults(stage, receiver, name, unharmed.splice(0, scaled(faults, size)), size)));
  await pause(BRISK_MS);
  const storm = stormy();
  const stricken = stage.fleet.clusters.length - unharmed.length;
  const nodes = stage.fleet.clusters.length * first.nodes.length;
  const falseAlerts = receiver.requests.length - alertedClusters(stage, receiver);
  return {
    cpu: { nodeMinute: (cores * 60_000) / nodes, fault: ((storm.cores - cores) * storm.ms) / (stricken - 1) },
    figures: [
      { measure: 'Baseline: report to webhook, idle service', value: idle, unit: 's' },
      ...firstRound,
      ...healthy,
      ...waves,
      { measure: 'Other webhooks', value: falseAlerts, unit: '', target: { atMost: 0 } },
      { measure: 'Reports refused or unanswered', value: failedReports(stage), unit: '', target: { atMost: 0 } },
      { measure: 'Peak memory, API', value: stage.peakMegabytes('api'), unit: 'MB' },
      { measure: 'Peak memory, worker', value: stage.peakMegabytes('worker'), unit: 'MB' },
    ],
  };
}

function runFleet(size: Size, program?: string): Promise<Run> {
  return onStage(async (stage) => {
    if (program) await stage.switchTo(program);
    return withReceiver(stage, (receiver) => measureFleet(stage, receiver, size));
  });
}

function cpuFigures(measure: string, value: number, baseline: number | undefined): Figure[] {
  const own = { measure, value, unit: 'ms' };
  if (baseline === undefined) return [own];
  // A starved run can use less CPU under faults than before them, and then there is nothing to compare.
  const ratio = value > 0 && baseline > 0 ? value / baseline : Number.NaN;
  return [
    own,
    { measure: `${measure}, the other build`, value: baseline, unit: 'ms' },
    { measure: `${measure}, beside the other build`, value: ratio, unit: '×', target: { atMost: 0.5 } },
  ];
}

export const fleet: Benchmark = {
  name: 'fleet',
  title: '20,000 nodes in 200 clusters: healthy rounds of reports, then a fault every 3 s, then one every second',
  async run(size) {
    const { figures, cpu } = await runFleet(size);
    const other = size.baseline === undefined ? undefined : await runFleet(size, size.baseline);
    const delays = other?.figures.filter(({ measure }) => measure.includes('webhook, p99')) ?? [];
    return [
      ...figures,
      ...cpuFigures('CPU for a node and minute', cpu.nodeMinute, other?.cpu.nodeMinute),
      ...cpuFigures('CPU for a fault', cpu.fault, other?.cpu.fault),
      ...delays.map(({ measure, value, unit }) => ({ measure: `${measure}, the other build`, value, unit })),
    ];
  },
};
