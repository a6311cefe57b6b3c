// From a fault to the webhook that names its rule and its nodes, with the real service and its default grace.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Fault } from '../../lab/faults/index.ts';
import { Cluster, type Lab, oneLan, waitFor } from '../../lab/index.ts';
import { verdictOf } from '../../lab/podpath/client.ts';
import { Podpath } from '../../lab/podpath/podpath.ts';
import { containerOf, helm } from '../../reporter/chart.ts';
import { type Figure, percentile, type Size } from '../benchmark.ts';
import { KINDS } from './faults.ts';

/** Each kind strikes each node once. The same rule on the same node again would be damped as flapping. */
const NODES = 4;
const GIVE_UP_MS = 40_000;
/** A round's length, so that faults fall anywhere in it. */
const JITTER_MS = 2000;

export function flagsOfChart(): string[] {
  const manifest = helm('template', { url: 'https://example.test', token: 'token', image: { repository: 'image' } });
  return containerOf(manifest, 'podpath-node').command.filter((word) => word.startsWith('--'));
}

/** A fault that is never named takes for ever. */
async function timeFault(podpath: Podpath, fault: Fault): Promise<{ seconds: number; wrong: number }> {
  const startedAt = Date.now();
  const undo = await fault.inject(podpath.cluster);
  const alerts = () => podpath.webhooksSince(startedAt).filter(({ type }) => type !== 'incident.resolved');
  const isRight = ({ incident }) => verdictOf(incident.finding) === verdictOf(fault);
  const named = await waitFor(fault.story, () => alerts().find(isRight), GIVE_UP_MS).catch(() => undefined);
  await undo();
  await podpath.waitUntilHealthy();
  console.error(`${fault.story}: ${podpath.alertsSince(startedAt).join('; ')}`);
  return {
    seconds: named ? (named.at - startedAt) / 1000 : Infinity,
    wrong: alerts().filter((alert) => !isRight(alert)).length,
  };
}

export async function measureLatency(lab: Lab, { isSmoke }: Size): Promise<Figure[]> {
  const cluster = await Cluster.start(lab, oneLan(isSmoke ? 2 : NODES));
  const podpath = await Podpath.start(cluster, { nodeFlags: flagsOfChart() });
  await podpath.waitUntilHealthy();
  const names = cluster.nodes.map(({ name }) => name);
  const faults = names.flatMap((node, index) => KINDS.map((kind) => kind(node, names.at(index - 1))));
  const timings = [];
  for (const fault of isSmoke ? faults.slice(0, 1) : faults) {
    await sleep(Math.random() * JITTER_MS);
    timings.push(await timeFault(podpath, fault));
  }
  const seconds = timings.map((timing) => timing.seconds);
  return [
    {
      measure: `Fault to webhook with the right cause, median of ${seconds.length}`,
      value: percentile(seconds, 50),
      unit: 's',
      target: { atMost: 6 },
    },
    { measure: 'The same, worst', value: percentile(seconds, 100), unit: 's', target: { atMost: 20 } },
    {
      measure: 'Webhooks that named anything else',
      value: timings.reduce((sum, { wrong }) => sum + wrong, 0),
      unit: '',
      target: { atMost: 0 },
    },
  ];
}
