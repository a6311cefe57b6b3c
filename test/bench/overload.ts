// Half of the fleet runs first, and the CPU that it takes becomes the limit. Then the other half joins in.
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
import { limitCores } from './support/quota.ts';
import { evaluateAll, seed } from './support/seed.ts';
import { onStage, type Stage } from './support/stage.ts';

const WAVE_MS = 60_000;
const FAULTS_IN_A_WAVE = 20;

/** The overload lasts for longer than a silence takes to become a finding. */
const OVERLOAD_MS = 330_000;

function wave(stage: Stage, receiver: Receiver, stricken: SimulatedCluster[], periodMs: number): Promise<number[]> {
  const inTurn = async (cluster: SimulatedCluster, turn: number): Promise<number> => {
    await sleep((periodMs * turn) / stricken.length);
    return secondsToAlert(stage, receiver, cluster, turn);
  };
  return Promise.all([sleep(periodMs), ...stricken.map(inTurn)]).then(([, ...seconds]) => seconds);
}

async function measureOverload(stage: Stage, receiver: Receiver, size: Size): Promise<Figure[]> {
  const [waveMs, overloadMs, warmUpMs] = size.isSmoke ? [1000, 1000, 0] : [WAVE_MS, OVERLOAD_MS, BRISK_MS];
  const faultsIn = (ms: number): number => scaled((FAULTS_IN_A_WAVE * ms) / WAVE_MS, size);
  await seed(stage, size.isSmoke ? 20 : 100, { count: scaled(200, size, 6) });
  await evaluateAll(stage);
  await stage.hearFromAll();
  await stage.forgetOverload();
  const { fleet } = stage;
  const later = fleet.clusters.splice(Math.ceil(fleet.clusters.length / 2));
  const unharmed = [...fleet.clusters];
  const strike = (ms: number, share: number): Promise<number[]> =>
    wave(stage, receiver, unharmed.splice(0, faultsIn(ms * share)), ms);
  const standIn = setInterval(() => stage.hearFrom(later), REPORT_INTERVAL_MS);
  fleet.start();
  await strike(warmUpMs, 0.5);

  const unlimited = startMeter(stage);
  const usual = await strike(waveMs, 0.5).finally(() => clearInterval(standIn));
  const filled = unlimited().cores;
  const warnings = (): number => stage.service.processes[0]?.output().match(/is overloaded/g)?.length ?? 0;
  const warningsBefore = warnings();
  fleet.clusters.push(...later);
  fleet.start({ clusters: later });
  unharmed.push(...later);
  const [limited, requests] = [startMeter(stage), fleet.traffic.requests];
  const lift = limitCores(stage, filled);
  const slowed = await strike(overloadMs, 1).finally(lift);
  const { cores, ms } = limited();
  const [silent] = await stage.sql`select count(*)::int from incidents where rule = 'reporter-silent'`;
  return [
    { measure: 'Baseline: CPU that half the load fills', value: filled, unit: 'cores' },
    { measure: 'Baseline: warnings to the operator', value: warningsBefore, unit: '', target: { atMost: 0 } },
    { measure: 'Baseline: report to webhook, slowest', value: Math.max(...usual), unit: 's' },
    { measure: 'CPU that the whole load got', value: cores, unit: 'cores' },
    { measure: 'Faults', value: slowed.length, unit: '' },
    { measure: 'Report to webhook, median', value: percentile(slowed, 50), unit: 's' },
    { measure: 'Report to webhook, slowest', value: Math.max(...slowed), unit: 's', target: { atMost: 30 } },
    { measure: 'False `reporter-silent`', value: silent?.count, unit: '', target: { atMost: 0 } },
    {
      measure: 'Other webhooks',
      value: receiver.requests.length - alertedClusters(stage, receiver),
      unit: '',
      target: { atMost: 0 },
    },
    { measure: 'Warnings to the operator', value: warnings() - warningsBefore, unit: '', target: { atLeast: 1 } },
    { measure: 'Requests', value: ((stage.fleet.traffic.requests - requests) * 1000) / ms, unit: '/s' },
    { measure: 'Reports refused or unanswered', value: failedReports(stage), unit: '' },
  ];
}

export const overload: Benchmark = {
  name: 'overload',
  title: '20,000 nodes and a fault every 3 s, for five and a half minutes on the CPU that half of that load fills',
  run: (size) => onStage((stage) => withReceiver(stage, (receiver) => measureOverload(stage, receiver, size))),
};
