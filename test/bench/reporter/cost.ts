// What a quiet node pays for its reporter and probe, started as the chart starts them.
import { createServer } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { INTERNET_NAME } from '../../lab/cluster/addons.ts';
import { INTERNET_ADDRESS, type Lab, oneLan, waitFor } from '../../lab/index.ts';
import { selfSigned } from '../../reporter/certificate.ts';
import { helm, NODE_24_PATH } from '../../reporter/chart.ts';
import { Fleet, TOKEN } from '../../reporter/fleet.ts';
import { install } from '../../reporter/install.ts';
import { type Figure, percentile, type Size } from '../benchmark.ts';
import { cpuSecondsWithChildren, privateMegabytes } from '../support/usage.ts';

/** What the service asks of a quiet node. */
const QUIET_REPORT_SECONDS = 25;
/** Past the brisk reports after a start. */
const WARM_UP_SECONDS = 25;
/** Two turns of everything that happens each minute. */
const MEASURED_SECONDS = 120;
const SAMPLE_SECONDS = 5;

function sum(pids: number[], measure: (pid: number) => number): number {
  return pids.reduce((total, pid) => total + measure(pid), 0);
}

async function startOverTls(lab: Lab, nodes: number): Promise<Fleet> {
  const fleet = await Fleet.prepare(lab, oneLan(nodes));
  const { internet } = fleet.cluster.network;
  const { key, cert } = await selfSigned(internet, INTERNET_NAME);
  await lab.doorway(internet).listen(createServer({ key, cert }, fleet.service.listener), INTERNET_ADDRESS, 443);
  const values = {
    url: `https://${INTERNET_NAME}`,
    token: TOKEN,
    ca: cert,
    image: { repository: 'example.test/reporter' },
  };
  await install(fleet.cluster, helm('template', values));
  await fleet.settle();
  await waitFor('the service to be planned', () => fleet.probes('node-1', { kind: 'service' }).length > 0);
  return fleet;
}

export async function measureCost(lab: Lab, { isSmoke }: Size): Promise<Figure[]> {
  const fleet = await startOverTls(lab, isSmoke ? 2 : 17);
  const { cluster, service } = fleet;
  const { host } = cluster.node('node-1');
  const env = { PATH: NODE_24_PATH };
  const version = (await host.run(['env', 'node', '--version'], { env })).trim();
  const idle = ['env', 'node', '-e', 'setInterval(() => {}, 1000)'];
  const bare = [await host.start('bare', idle, { env }), await host.start('bare', idle, { env })];
  if (!isSmoke) {
    service.nextReportSeconds = QUIET_REPORT_SECONDS;
    await sleep(WARM_UP_SECONDS * 1000);
  }

  const pairs = cluster.nodes.map(({ name }) =>
    ['podpath-node', 'podpath-probe'].map((workload) => cluster.workloads.pod(workload, name).processes[0].pid),
  );
  const cpuBefore = pairs.map((pids) => sum(pids, cpuSecondsWithChildren));
  const [startedAt, reportsBefore] = [Date.now(), service.received.length];
  const memory: number[] = [];
  while (Date.now() - startedAt < (isSmoke ? SAMPLE_SECONDS : MEASURED_SECONDS) * 1000) {
    await sleep(SAMPLE_SECONDS * 1000);
    memory.push(...pairs.map((pids) => sum(pids, privateMegabytes)));
  }
  const seconds = (Date.now() - startedAt) / 1000;
  const millicores = pairs.map(
    (pids, index) => ((sum(pids, cpuSecondsWithChildren) - cpuBefore[index]) * 1000) / seconds,
  );
  const reports = service.received.slice(reportsBefore).filter(({ report }) => report.kind === 'node');
  const quiet = reports.filter(({ report }) => !report.changes);

  return [
    {
      measure: `Private memory of a node's reporter and probe on Node ${version}, median`,
      value: percentile(memory, 50),
      unit: 'MB',
      target: { atMost: 33 },
    },
    { measure: 'The same, highest sample', value: percentile(memory, 100), unit: 'MB' },
    {
      measure: 'Two bare Node processes',
      value: sum(
        bare.map(({ pid }) => pid),
        privateMegabytes,
      ),
      unit: 'MB',
    },
    {
      measure: 'Their CPU with its children, median node',
      value: percentile(millicores, 50),
      unit: 'millicores',
      target: { atMost: 15 },
    },
    { measure: 'The same, busiest node', value: percentile(millicores, 100), unit: 'millicores' },
    {
      measure: 'Largest quiet report, headers and body',
      value: percentile(
        quiet.map(({ bytes }) => bytes),
        100,
      ),
      unit: 'bytes',
      target: { atMost: 2000 },
    },
    { measure: 'Reports that were not quiet', value: reports.length - quiet.length, unit: '' },
  ];
}
