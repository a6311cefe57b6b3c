// The demo's one live cluster. A capture has no counts and no hours, so this makes up the reports that real reporters
// would send if the network card of one node had begun to damage frames, and keeps sending them while the demo runs.
import { randomUUID } from 'node:crypto';
import type { Services } from '@podpath/api';
import type { Registration } from '@podpath/api/types';
import type { Capture } from '@podpath/snapshot/capture';
import {
  type Collected,
  chunkFacts,
  manifestDigest,
  type NodeEntries,
  type PathCounts,
  type Samples,
  type Tally,
  toManifest,
  WIRE_VERSION,
  type WireChunk,
} from '@podpath/snapshot/wire';
import { clusterOfJob, storeRollups } from '@podpath/store';
import { type Client, connect } from '../client.ts';

export const LOSSY_CLUSTER = {
  name: 'prod-asia',
  labels: { env: 'prod', team: 'payments', cni: 'flannel' },
  /** A healthy cluster, which the demo's fleet also uses. */
  capture: 'upgrade-os-2-clean',
};

const LOSS = 0.08;
const HOUR_MS = 3_600_000;
const HOURS_OF_HISTORY = 48;
const HOURS_OF_LOSS = 3;
const REPORT_EVERY_MS = 25_000;

interface Story {
  nodes: string[];
  lossyNode: string;
}

function rateOn({ lossyNode }: Story, ...ends: string[]): number {
  return ends.includes(lossyNode) ? LOSS : 0;
}

function countsOf(story: Story, from: string): PathCounts[] {
  const peers = story.nodes.filter((to) => to !== from);
  return (['pod', 'host'] as const).flatMap((kind) =>
    peers.map((to, index) => {
      const lost = Math.round((580 + 20 * index) * rateOn(story, from, to));
      return { kind, to, sent: 600, lost, lostOutbound: to === story.lossyNode ? lost : 0, rttMicros: 380 };
    }),
  );
}

function samplesOf(story: Story, from: string, sent: number, hoursAgo: number): Samples {
  // Latency follows the working day.
  const rttMicros = Math.round(450 + 90 * Math.sin((hoursAgo / 24) * 2 * Math.PI));
  const tallyAt = (rate: number): Tally => [sent, Math.round(sent * (hoursAgo <= HOURS_OF_LOSS ? rate : 0)), rttMicros];
  const peers = story.nodes.filter((to) => to !== from);
  const mean = peers.reduce((sum, to) => sum + rateOn(story, from, to), 0) / peers.length;
  return {
    kinds: { pod: tallyAt(mean), service: tallyAt(mean), dns: tallyAt(rateOn(story, from)) },
    peers: Object.fromEntries(peers.map((to) => [to, tallyAt(rateOn(story, from, to))])),
  };
}

/** Sends the facts once, and then quiet reports. */
async function keepReporting(client: Client, facts: Collected<object>, particulars: object): Promise<void> {
  const chunks = new Map<string, WireChunk>();
  const manifest = toManifest(chunkFacts(facts), chunks);
  const fixed = {
    version: WIRE_VERSION,
    reporterVersion: 'demo',
    processId: randomUUID(),
    digest: manifestDigest(manifest),
  };
  let sequence = 0;
  const send = (news: object): Promise<unknown> =>
    client.request('POST', '/v1/reports', {
      ...fixed,
      ...particulars,
      ...news,
      sequence: ++sequence,
      sentAt: new Date().toISOString(),
    });
  const at = new Date(Date.now() - HOURS_OF_LOSS * HOUR_MS).toISOString();
  await send({ chunks: [...chunks.values()], changes: [{ sequence: 1, at, facts: manifest, full: true }] });
  // A report fails only while the demo is stopping.
  setInterval(() => send({}).catch(() => {}), REPORT_EVERY_MS).unref();
}

/** Stored directly, and as if some minutes ago, since reported hours wait a minute for the other nodes' figures. */
async function storeHours(services: Services, clusterId: string, story: Story): Promise<void> {
  const owner = await clusterOfJob(services, clusterId);
  if (!owner) return;
  const thisHour = Date.now() - (Date.now() % HOUR_MS);
  const hours = story.nodes.flatMap((node) =>
    Array.from({ length: HOURS_OF_HISTORY }, (_, index) => ({
      node,
      hour: thisHour - (index + 1) * HOUR_MS,
      samples: samplesOf(story, node, 1800, index + 1),
    })),
  );
  await storeRollups({ ...owner.ctx, now: () => Date.now() - 5 * 60_000 }, owner.cluster, 'demo', hours);
  services.waker.wake('housekeep-hours', clusterId);
}

export async function addLossyCluster(services: Services, url: string, admin: Client, capture: Capture): Promise<void> {
  const { name, labels } = LOSSY_CLUSTER;
  // Without a grace period, the incident is there as soon as the demo is ready.
  const { id, token } = await admin.request<Registration>('POST', '/v1/clusters', {
    name,
    labels,
    grace: { joiningSeconds: 0 },
  });
  const client = connect('PODPATH_TOKEN', { PODPATH_URL: url, PODPATH_TOKEN: token });
  const nodes = [...capture.nodes.keys()];
  const story = { nodes, lossyNode: nodes[0] ?? '' };
  await keepReporting(client, capture.cluster, { kind: 'cluster' });
  for (const [node, { facts, gauges }] of capture.nodes) {
    const crcErrors = { source: 'link', name: 'rx_crc_errors', device: 'eth0', grewBy: 41_208, seconds: 300 };
    const counted: Collected<NodeEntries> = {
      counts: countsOf(story, node),
      counters: node === story.lossyNode ? [crcErrors] : [],
    };
    const samples = { ...samplesOf(story, node, 45, 0), totals: {} };
    await keepReporting(client, { ...facts, ...counted }, { kind: 'node', node, gauges, samples });
  }
  await storeHours(services, id, story);
}
