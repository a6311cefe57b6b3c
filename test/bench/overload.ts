// The same load twice: first with all the CPU that it wants, and then with half of that.
import { setTimeout as sleep } from 'node:timers/promises';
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
  await seed(stage, size.isSmoke ? 20 : 100, { count: scaled(200, size, 3) });
  await evaluateAll(stage);
  await stage.hearFromAll();
  const unharmed = [...stage.fleet.clusters];
  const strike = (ms: number): Promise<number[]> => wave(stage, receiver, unharmed.splice(0, faultsIn(ms)), ms);
  stage.fleet.start();
  await strike(warmUpMs);

  const unlimited = startMeter(stage);
  const usual = await strike(waveMs);
  const wanted = unlimited().cores;
  const [limited, requests] = [startMeter(stage), stage.fleet.traffic.requests];
  const lift = limitCores(stage, wanted / 2);
  const slowed = await strike(overloadMs).finally(lift);
  const { cores, ms } = limited();
  const [silent] = await stage.sql`select count(*)::int from incidents where rule = 'reporter-silent'`;
  const warnings = stage.service.logs().match(/is overloaded/g)?.length ?? 0;
  return [
    { measure: 'Baseline: CPU that the load wants', value: wanted, unit: 'cores' },
    { measure: 'Baseline: report to webhook, slowest', value: Math.max(...usual), unit: 's' },
    { measure: 'CPU that it got', value: cores, unit: 'cores' },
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
    { measure: 'Warnings to the operator', value: warnings, unit: '', target: { atLeast: 1 } },
    { measure: 'Requests', value: ((stage.fleet.traffic.requests - requests) * 1000) / ms, unit: '/s' },
    { measure: 'Reports refused or unanswered', value: failedReports(stage), unit: '' },
  ];
}

export const overload: Benchmark = {
  name: 'overload',
  title: '20,000 nodes and a fault every 3 s, for five and a half minutes on half the CPU that they want',
  run: (size) => onStage((stage) => withReceiver(stage, (receiver) => measureOverload(stage, receiver, size))),
};
