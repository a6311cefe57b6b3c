// Clusters that the captures do not offer, sent through the API like any other.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TestReporter } from '@podpath/api/testing';
import { expect } from 'vitest';
import { scratchFolder } from '../support/process.ts';
import { type Call, clientOf, runPodpath } from '../support/service.ts';

const HOUR_MS = 3_600_000;

export async function push(url: string, token: string, folder: string, at?: string): Promise<void> {
  const args = ['push', folder, ...(at ? ['--at', at] : [])];
  expect(await runPodpath(args, { env: { PODPATH_URL: url, PODPATH_TOKEN: token } })).toMatchObject({ code: 0 });
}

/** Nodes in four zones and ten pools, of which each probes the next four. By default only `node-7` cannot be reached. */
export function largeCapture(
  size: number,
  { nameOf = (index: number) => `node-${index}`, isDown = (index: number) => index === 7, kinds = ['pod'] } = {},
): string {
  const indexes = Array.from({ length: size }, (_, index) => index);
  const items = indexes.map((index) => ({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: {
      name: nameOf(index),
      labels: {
        'topology.kubernetes.io/zone': `zone-${'abcd'[index % 4]}`,
        'karpenter.sh/nodepool': `pool-${index % 10}`,
      },
    },
  }));
  const probes = indexes.flatMap((from) =>
    [1, 2, 3, 4]
      .map((step) => (from + step) % size)
      .flatMap((to) => kinds.map((kind) => `${nameOf(from)},${nameOf(to)},${kind},${isDown(to) ? 'fail' : 'ok'}`)),
  );
  const folder = scratchFolder('large');
  mkdirSync(join(folder, 'cluster'));
  writeFileSync(join(folder, 'cluster/nodes.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  writeFileSync(join(folder, 'probes.csv'), ['from,to,kind,result', ...probes].join('\n'));
  return folder;
}

export async function addLargeCluster(url: string, call: Call, name: string, size: number): Promise<void> {
  await push(url, (await call('POST', '/v1/clusters', { name })).body.token, largeCapture(size));
}

/** One live node with twelve hours of figures. In one of them, it lost 4% of its probes. */
export async function addMeasuredCluster(url: string, call: Call, name: string): Promise<void> {
  const { token } = (await call('POST', '/v1/clusters', { name })).body;
  const thisHour = Date.now() - (Date.now() % HOUR_MS);
  const rollups = Array.from({ length: 12 }, (_, ago) => ({
    hour: new Date(thisHour - (ago + 1) * HOUR_MS).toISOString(),
    kinds: { pod: ago === 3 ? [1000, 40, 2400] : [1000, 0, 600 + 30 * (ago % 4)] },
    peers: {},
  }));
  const report = new TestReporter('node-1').change({ probes: [] }, { rollups });
  expect(await clientOf(url, token)('POST', '/v1/reports', report)).toMatchObject({ status: 200 });
}
