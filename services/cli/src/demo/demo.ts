// `podpath serve --demo`: a throw-away service, filled with saved captures through its own API.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Services } from '@podpath/api';
import type { Health, Registration } from '@podpath/api/types';
import { localUrl, readSettings } from '@podpath/runtime';
import { captureToReports, readCapture } from '@podpath/snapshot/capture';
import { type Client, connect } from '../client.ts';
import { runService } from '../service/run.ts';
import fleet from './fleet.json' with { type: 'json' };
import { addLossyCluster, LOSSY_CLUSTER } from './lossy-cluster.ts';

/** The build copies the fleet's captures to beside the bundled command. */
const CAPTURES = fileURLToPath(new URL('demo', import.meta.url));

const EVALUATION_LIMIT_MS = 60_000;

/** What a real service would use, and a demo must leave alone. */
const IGNORED_SETTINGS = { DATABASE_URL: '', REDIS_URL: '', PODPATH_HEARTBEAT_URL: '' };

async function addCluster(url: string, admin: Client, { history, ...cluster }: (typeof fleet)[number]): Promise<void> {
  const { token } = await admin.request<Registration>('POST', '/v1/clusters', cluster);
  const reporter = connect('PODPATH_TOKEN', { PODPATH_URL: url, PODPATH_TOKEN: token });
  for (const { capture, minutesAgo } of history) {
    const at = new Date(Date.now() - minutesAgo * 60_000).toISOString();
    for (const report of captureToReports(readCapture(join(CAPTURES, capture)), at)) {
      await reporter.request('POST', '/v1/reports', report);
    }
  }
}

async function fill(services: Services, url: string, key: string): Promise<void> {
  const admin = connect('PODPATH_KEY', { PODPATH_URL: url, PODPATH_KEY: key });
  for (const [index, cluster] of fleet.entries()) {
    console.log(`Adding ${cluster.name} (${index + 1} of ${fleet.length + 1})`);
    await addCluster(url, admin, cluster);
  }
  console.log(`Adding ${LOSSY_CLUSTER.name} (${fleet.length + 1} of ${fleet.length + 1})`);
  await addLossyCluster(services, url, admin, readCapture(join(CAPTURES, LOSSY_CLUSTER.capture)));
  const deadline = Date.now() + EVALUATION_LIMIT_MS;
  for (const { name } of [...fleet, LOSSY_CLUSTER]) {
    while (Date.now() < deadline && (await admin.request<Health>('GET', `/v1/clusters/${name}/health`)).pending) {
      await sleep(100);
    }
  }
}

function welcome(url: string, key: string): string {
  return `
The demo is ready. Its data is thrown away when you stop it.

  Address: ${url}
  API key: ${key}

Open the address and sign in with the key. Or, from another terminal:

  export PODPATH_URL=${url} PODPATH_KEY=${key}
  npx podpath status`;
}

export async function runDemo(): Promise<void> {
  const dataDir = mkdtempSync(join(tmpdir(), 'podpath-demo-'));
  process.once('exit', () => rmSync(dataDir, { recursive: true, force: true }));
  // Never the PODPATH_ADMIN_KEY of the environment: this one gets printed.
  const key = `demo_${randomBytes(18).toString('hex')}`;
  const settings = readSettings({
    PODPATH_LOG_LEVEL: 'warn',
    ...process.env,
    ...IGNORED_SETTINGS,
    PODPATH_DATA_DIR: dataDir,
    PODPATH_ADMIN_KEY: key,
  });
  await runService(settings, { api: true, worker: true }, async (services) => {
    const url = localUrl(services.settings);
    await fill(services, url, key);
    console.log(welcome(url, key));
  });
}
