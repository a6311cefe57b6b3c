// The same faults under Prometheus and the blackbox exporter. Each has a small cluster to itself, so that the waits overlap.
import { setTimeout as sleep } from 'node:timers/promises';
import { ECHO_PORT, INTERNET_NAME, startPublicDns } from '../../lab/cluster/addons.ts';
import { Cluster, INTERNET_ADDRESS, type Lab, oneLan } from '../../lab/index.ts';
import { delayFrames, dropShare, loseFrames } from '../../lab/network/impairments.ts';
import type { Figure } from '../benchmark.ts';
import { type Monitoring, startMonitoring, USUAL } from '../reporter/prometheus.ts';
import { BACKGROUND_LOSS, CALM_MINUTES } from './calm.ts';
import { SHARES } from './faults.ts';

type Case = [story: string, inject: (cluster: Cluster) => Promise<unknown>];

const WATCHED_MINUTES = 5;
/** The usual rule, one that fires when more than a tenth of 5 minutes' probes failed, and one for latency. */
const RULES = [
  { alert: 'Down', expr: 'probe_success == 0', for: '1m' },
  { alert: 'Flaky', expr: 'count_over_time(probe_success[5m]) - sum_over_time(probe_success[5m]) > 2' },
  { alert: 'Slow', expr: 'probe_duration_seconds > 0.05 and probe_success == 1', for: '1m' },
];

function monitoringOf(peer: string): Monitoring {
  return {
    modules: {
      tcp: { prober: 'tcp', timeout: '1s' },
      ping: { prober: 'icmp', timeout: '1s', icmp: { preferred_ip_protocol: 'ip4' } },
      dns: {
        prober: 'dns',
        timeout: '1s',
        dns: { query_name: INTERNET_NAME, query_type: 'A', preferred_ip_protocol: 'ip4' },
      },
    },
    probes: [
      ['tcp', `${peer}:${ECHO_PORT}`],
      ['ping', peer],
      ['dns', INTERNET_ADDRESS],
    ],
    rules: RULES,
  };
}

/** The webhooks of firing alerts, each with the seconds since the fault. */
async function watch(lab: Lab, [, inject]: Case, minutes: number): Promise<{ alert: string; seconds: number }[]> {
  const cluster = await Cluster.start(lab, oneLan(2, { controlPlane: false }));
  await startPublicDns(cluster.network.internet);
  const [own, peer] = ['node-1', 'node-2'].map((node) => cluster.workloads.pod('echo', node));
  const receiver = await startMonitoring(lab, own.sandbox, monitoringOf(peer.addresses[0]), USUAL);
  const startedAt = Date.now();
  await inject(cluster);
  await sleep(minutes * 60_000);
  return receiver.requests
    .map(({ at, body }) => ({ ...JSON.parse(body), seconds: (at - startedAt) / 1000 }))
    .filter(({ status }) => status === 'firing')
    .map(({ groupLabels, seconds }) => ({ alert: groupLabels.alertname, seconds }));
}

const CASES: Case[] = [
  ...SHARES.map(
    (share): Case => [
      `${Math.round(share * 100)}% loss to a node`,
      ({ network }) => loseFrames(network, 'node-2', 'to', share),
    ],
  ),
  ['a DNS server that drops 30%', ({ network }) => dropShare(network.internet, 'inet input', 'udp dport 53', 0.3)],
  ['100 ms added', ({ network }) => delayFrames(network, 'node-2', 100)],
];

/** A fault that draws no webhook takes for ever. */
export function measureBaseline(lab: Lab): Promise<Figure[]> {
  return Promise.all(
    CASES.map(async (one) => {
      const [first] = await watch(lab, one, WATCHED_MINUTES);
      const measure = `Prometheus, ${one[0]}: first webhook in ${WATCHED_MINUTES} min${first ? ` (${first.alert})` : ''}`;
      return { measure, value: first?.seconds ?? Infinity, unit: 's' };
    }),
  );
}

export async function measureCalmBaseline(lab: Lab): Promise<Figure[]> {
  const inject: Case[1] = ({ network }) =>
    dropShare(network.lan('rack').router, 'bridge postrouting', '', BACKGROUND_LOSS);
  const { length } = await watch(lab, ['', inject], CALM_MINUTES);
  return [{ measure: 'Webhooks of Prometheus, with the same loss and CPUs but no churn', value: length, unit: '' }];
}
