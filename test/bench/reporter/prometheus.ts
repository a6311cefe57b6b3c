// The baseline: Prometheus, the blackbox exporter and Alertmanager, in one pod. Their intervals are those of Debian's
// own files. Each kind of fault has a small cluster to itself, so that the long waits overlap.
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { ECHO_PORT } from '../../lab/cluster/addons.ts';
import type { Fault } from '../../lab/faults/index.ts';
import { Cluster, INTERNET_ADDRESS, type Lab, type Namespace, oneLan, waitFor } from '../../lab/index.ts';
import { createReceiver } from '../../support/receiver.ts';
import { type Figure, percentile, type Size } from '../benchmark.ts';
import { KINDS } from './faults.ts';

export const PROGRAMS = ['prometheus', 'prometheus-alertmanager', 'prometheus-blackbox-exporter'];

interface Intervals {
  scrape: number;
  groupWait: number;
  /** Of the usual rule. Another has no `for` at all. */
  hold: number;
}

export const USUAL: Intervals = { scrape: 15, groupWait: 30, hold: 60 };
const HURRIED: Intervals = { scrape: 2, groupWait: 1, hold: 1 };

/** What to probe, with which of the exporter's modules, and when to alert. */
export interface Monitoring {
  modules: Record<string, object>;
  probes: [module: string, target: string][];
  rules: object[];
}

const FOLDER = '/run/monitoring';
const RECEIVER_PORT = 9000;
/** Fills the pod's MTU. Without this probe, which few set up, the baseline would never see a black hole. */
const LARGE_PING = {
  prober: 'icmp',
  timeout: '1s',
  icmp: { preferred_ip_protocol: 'ip4', payload_size: 1422, dont_fragment: true },
};

function monitoringOf(peer: string, { hold }: Intervals): Monitoring {
  const rule = { expr: 'probe_success == 0' };
  return {
    modules: { tcp: { prober: 'tcp', timeout: '1s' }, large: LARGE_PING },
    probes: [
      ['tcp', `${peer}:${ECHO_PORT}`],
      ['tcp', `${INTERNET_ADDRESS}:${ECHO_PORT}`],
      ['large', peer],
    ],
    rules: [
      { alert: 'Usual', for: `${hold}s`, ...rule },
      { alert: 'AtOnce', ...rule },
    ],
  };
}

function settings({ modules, probes, rules }: Monitoring, { scrape, groupWait }: Intervals): Record<string, object> {
  return {
    blackbox: { modules },
    rules: { groups: [{ name: 'probes', rules }] },
    alertmanager: {
      route: { receiver: 'hook', group_by: ['alertname'], group_wait: `${groupWait}s` },
      receivers: [{ name: 'hook', webhook_configs: [{ url: `http://127.0.0.1:${RECEIVER_PORT}` }] }],
    },
    prometheus: {
      global: { scrape_interval: `${scrape}s`, evaluation_interval: `${scrape}s` },
      rule_files: ['rules.yml'],
      alerting: { alertmanagers: [{ static_configs: [{ targets: ['127.0.0.1:9093'] }] }] },
      scrape_configs: probes.map(([module, target], index) => ({
        job_name: `probe-${index}`,
        metrics_path: '/probe',
        params: { module: [module], target: [target] },
        static_configs: [{ targets: ['127.0.0.1:9115'] }],
      })),
    },
  };
}

/** Returns what receives its webhooks, once every probe passes. */
export async function startMonitoring(
  lab: Lab,
  pod: Namespace,
  monitoring: Monitoring,
  intervals: Intervals,
): Promise<ReturnType<typeof createReceiver>> {
  const receiver = createReceiver();
  await lab.doorway(pod).listen(receiver.server, '127.0.0.1', RECEIVER_PORT);
  for (const [name, content] of Object.entries(settings(monitoring, intervals)))
    await pod.write(`${FOLDER}/${name}.yml`, stringify(content));
  const start = (program: string, name: string, ...flags: string[]) =>
    pod.start(name, [program, `--config.file=${FOLDER}/${name}.yml`, ...flags], { ready: /Listening on/ });
  await start('prometheus-blackbox-exporter', 'blackbox');
  await start(
    'prometheus-alertmanager',
    'alertmanager',
    `--storage.path=${FOLDER}/alerts`,
    '--cluster.listen-address=',
  );
  await start('prometheus', 'prometheus', `--storage.tsdb.path=${FOLDER}/data`);
  const query = 'http://127.0.0.1:9090/api/v1/query?query=probe_success';
  const passing = async () =>
    JSON.parse(await pod.run(['curl', '-sf', query])).data.result.filter(({ value }) => value[1] === '1');
  await waitFor('every probe to pass', async () => {
    await sleep(intervals.scrape * 200);
    return (await passing()).length === monitoring.probes.length;
  });
  return receiver;
}

/** Seconds to the webhook of each of the two rules. */
async function timeFault(lab: Lab, fault: Fault, intervals: Intervals): Promise<number[]> {
  const cluster = await Cluster.start(lab, oneLan(2, { controlPlane: false }));
  const { sandbox } = cluster.workloads.pod('echo', 'node-1');
  const monitoring = monitoringOf(cluster.workloads.pod('echo', 'node-2').addresses[0], intervals);
  const receiver = await startMonitoring(lab, sandbox, monitoring, intervals);
  await sleep(Math.random() * intervals.scrape * 1000);
  const startedAt = Date.now();
  await fault.inject(cluster);
  const arrival = async (alert: string): Promise<number> => {
    const find = () => receiver.requests.find(({ body }) => JSON.parse(body).groupLabels.alertname === alert);
    return ((await waitFor(`Prometheus to see that ${fault.story}`, find, 180_000)).at - startedAt) / 1000;
  };
  return [await arrival('Usual'), await arrival('AtOnce')];
}

export async function measurePrometheus(lab: Lab, { isSmoke }: Size): Promise<Figure[]> {
  const kinds = isSmoke ? KINDS.slice(0, 1) : KINDS;
  const timings = await Promise.all(
    kinds.map((kind) => timeFault(lab, kind('node-1', 'node-2'), isSmoke ? HURRIED : USUAL)),
  );
  return ['for: 1m', 'no for'].map((rule, index) => ({
    measure: `Prometheus (${rule}), fault to webhook with no cause, median of ${timings.length}`,
    value: percentile(
      timings.map((timing) => timing[index]),
      50,
    ),
    unit: 's',
  }));
}
