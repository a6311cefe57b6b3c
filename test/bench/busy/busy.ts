import { setTimeout as sleep } from 'node:timers/promises';
import { chunkFacts, type NodeEntries } from '@podpath/snapshot/wire';
import type { ProxyMode } from '../../fleet/busy/kube-proxy.ts';
import { type Benchmark, type Figure, percentile, type Size, scaled } from '../benchmark.ts';
import { DAY_MS, evaluateAll } from '../support/seed.ts';
import { type Stage, until } from '../support/stage.ts';
import { questionsOf } from './questions.ts';
import { type BusyCluster, busyModel, churn, onStageWithChartHeaps, reportChanges, seedBusy, timed } from './stage.ts';

const ENDPOINTS_A_MINUTE = 20;
/** A reporter rests 200 times as long as a reading takes, and a busy node's takes a second or more. */
const READING_EVERY_MS = 180_000;
/** Nodes read their rules in this many groups, so they hold that many different states of the services. */
const GROUPS = 30;

/** The tables that only grow. A quiet node's hourly rollups come on top. */
async function historyBytes({ sql }: Stage): Promise<number> {
  const [total] = await sql`select sum(pg_total_relation_size(name::regclass)) as bytes
    from unnest(array['chunks', 'fact_history', 'source_history', 'diagnoses']) name`;
  return Number(total?.bytes);
}

/** All that happens between two readings of a node's rules, as fast as the service takes it. */
async function oneRound(busy: BusyCluster, size: Size): Promise<void> {
  const groups = size.isSmoke ? 2 : GROUPS;
  const pods = (ENDPOINTS_A_MINUTE * READING_EVERY_MS) / 60_000 / GROUPS;
  const nodes = [...busy.cluster.nodes.keys()];
  for (let group = 0; group < groups; group++) {
    const readers = nodes.filter((node) => node % groups === group);
    await churn(busy, pods, readers);
  }
}

async function storage(stage: Stage, busy: BusyCluster, size: Size): Promise<Figure[]> {
  const { cluster, model } = busy;
  // The first round also stores each node's first pages, and lacks the pods' changes of a round before.
  await oneRound(busy, size);
  const before = { bytes: await historyBytes(stage), cpu: stage.cpuSeconds(), sent: stage.fleet.traffic.sentBytes };
  await oneRound(busy, size);
  const perNodeAndDay = (bytes: number): number => (bytes * (DAY_MS / READING_EVERY_MS)) / cluster.nodes.length / 1e6;
  const stored = perNodeAndDay((await historyBytes(stage)) - before.bytes);
  const sent = perNodeAndDay(stage.fleet.traffic.sentBytes - before.sent);
  const cores = (name: string): number =>
    ((stage.cpuSeconds()[name] ?? 0) - (before.cpu[name] ?? 0)) / (READING_EVERY_MS / 1000);
  const ingest = ['API', 'Postgres'].map((name) => ({
    measure: `Churn: CPU, ${name}`,
    value: cores(name),
    unit: 'cores',
  }));

  await churn(busy, 0, [0]);
  await stage.evaluated();
  const rows = async (): Promise<number> =>
    Number(
      (await stage.sql`select (select count(*) from chunks) + (select count(*) from fact_history) as rows`)[0]?.rows,
    );
  const rowsBefore = await rows();
  cluster.nodes[0]?.reporter.update(chunkFacts<NodeEntries>(model.wholeRulesOf(model.machine(0))));
  await reportChanges(cluster);
  return [
    { measure: 'Churn: stored for a node and day', value: stored, unit: 'MB', target: { atMost: 2 } },
    { measure: 'Churn: sent by a node in a day', value: sent, unit: 'MB' },
    ...ingest,
    { measure: 'Stored for a reordering', value: (await rows()) - rowsBefore, unit: 'rows', target: { atMost: 0 } },
  ];
}

/** A pod is replaced, and a node reads its rules. The evaluation is held back until all three reports are in. */
async function warmEvaluations(stage: Stage, busy: BusyCluster, when: string, size: Size): Promise<Figure[]> {
  const leaseUntil = (time: Date | null) => stage.sql`update evaluations set leased_until = ${time}`;
  const times: { ms: number; cpuMs: number }[] = [];
  for (let turn = 0; turn < (size.isSmoke ? 1 : 9); turn++) {
    await stage.evaluated();
    await leaseUntil(new Date(Date.now() + DAY_MS));
    await churn(busy, 1, [3 + turn]);
    const before = await stage.evaluations();
    const { cpuMs } = await timed(stage, 'worker', async () => {
      await leaseUntil(null);
      await stage.evaluated();
      await until('the evaluation is counted', async () => (await stage.evaluations()).count > before.count);
    });
    times.push({ ms: ((await stage.evaluations()).seconds - before.seconds) * 1000, cpuMs });
  }
  const median = (part: 'ms' | 'cpuMs'): number =>
    percentile(
      times.map((time) => time[part]),
      50,
    );
  return [
    { measure: `Warm, ${when}, median`, value: median('ms'), unit: 'ms', target: { atMost: 500 } },
    { measure: `Warm, ${when}, the worker's CPU`, value: median('cpuMs'), unit: 'ms' },
  ];
}

async function questions(stage: Stage, busy: BusyCluster, since: number): Promise<Figure[]> {
  const asking = questionsOf(busy, stage.service.call, since);
  const alone = {
    'first trace': await timed(stage, 'API', () => asking.trace(0)),
    'next trace': await timed(stage, 'API', () => asking.trace(1)),
    timeline: await timed(stage, 'API', asking.timeline),
    diff: await timed(stage, 'API', asking.diff),
  };
  const answers: { ms: number; status: number }[] = [];
  stage.fleet.options.onAnswer = (_report, { status }, ms) => answers.push({ ms, status });
  let isAsking = true;
  const reporting = (async () => {
    for (; isAsking; await sleep(50)) await busy.cluster.nodes[0]?.reporter.reportNow();
  })();
  const tenOfEach = Array.from({ length: 10 }, (_, turn) => [asking.trace(2 + turn), asking.timeline(), asking.diff()]);
  const together = await timed(stage, 'API', () => Promise.all(tenOfEach.flat())).finally(() => {
    isAsking = false;
  });
  await reporting;
  const refused = answers.filter(({ status }) => status !== 200).length;
  return [
    ...Object.entries(alone).flatMap(([name, { ms, cpuMs }]): Figure[] => [
      { measure: `Alone: ${name}`, value: ms, unit: 'ms', ...(name.endsWith('trace') && { target: { atMost: 1000 } }) },
      { measure: `Alone: ${name}, the API's CPU`, value: cpuMs, unit: 'ms' },
    ]),
    { measure: 'Ten of each at once', value: together.ms, unit: 'ms' },
    { measure: "Ten of each at once, the API's CPU", value: together.cpuMs, unit: 'ms' },
    { measure: 'Meanwhile: slowest answer to a report', value: Math.max(...answers.map(({ ms }) => ms)), unit: 'ms' },
    { measure: 'Meanwhile: reports refused', value: refused, unit: '', target: { atMost: 0 } },
    { measure: "The API's peak memory, with a 512 MB heap", value: stage.peakMegabytes('api'), unit: 'MB' },
  ];
}

async function breakNode(stage: Stage, { cluster }: BusyCluster): Promise<void> {
  const faulty = cluster.inject(2, 'peer-entry-missing');
  const involved = cluster.nodes.filter((node) => node.machine === faulty || node.probes(faulty));
  const named = async (): Promise<string | undefined> => {
    await Promise.all(involved.map(({ reporter }) => reporter.reportNow()));
    const finding = (await stage.service.call('GET', '/v1/incidents')).body.data[0]?.finding;
    return finding && `${finding.rule} on ${finding.nodes}`;
  };
  await until('an incident opens', async () => (await named()) !== undefined, 1000);
  const verdict = await named();
  if (verdict !== `peer-entry-missing on ${faulty.name}`) throw new Error(`the fault was taken for ${verdict}`);
}

async function measure(stage: Stage, mode: ProxyMode, size: Size): Promise<Figure[]> {
  const busy = await seedBusy(stage, busyModel(scaled(1000, size, 20), mode, size));
  const first = (await historyBytes(stage)) / busy.cluster.nodes.length / 1e6;
  const cold = await timed(stage, 'worker', () => evaluateAll(stage));
  await stage.expectStatus(busy.cluster.id, 'healthy');
  const since = Date.now();
  const stored = await storage(stage, busy, size);
  const healthy = await warmEvaluations(stage, busy, 'healthy', size);
  const answered = await questions(stage, busy, since);
  await breakNode(stage, busy);
  return [
    { measure: 'Cold', value: cold.ms, unit: 'ms' },
    { measure: "Cold, the worker's CPU", value: cold.cpuMs, unit: 'ms' },
    ...healthy,
    ...(await warmEvaluations(stage, busy, 'with a fault', size)),
    { measure: "The worker's peak memory, with a 1 GB heap", value: stage.peakMegabytes('worker'), unit: 'MB' },
    ...answered,
    { measure: "Stored for a node's first state", value: first, unit: 'MB' },
    ...stored,
  ];
}

function busyIn(name: string, mode: ProxyMode): Benchmark {
  return {
    name,
    title: `one cluster of 1,000 busy nodes with kube-proxy in ${mode} mode, and 20 pods replaced a minute`,
    run: (size) => onStageWithChartHeaps((stage) => measure(stage, mode, size)),
  };
}

export const busy = busyIn('busy', 'iptables');
export const busyNftables = busyIn('busy-nftables', 'nftables');
