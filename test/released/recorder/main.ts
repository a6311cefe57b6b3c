// Runs a built release through one story, and writes the fixtures. See ../README.md.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { scratchFolder } from '../../support/process.ts';
import { readCommandLine } from '../command-line.ts';
import { startReceiver } from '../receiver.ts';
import { type Json, type Recording, writeFixture } from '../recording.ts';
import { Tap } from './tap.ts';
import { askEverything, requestsAs, STAGING_CONFIRM_SECONDS, setUp } from './tenants.ts';

if (!process.argv[2]) throw new Error('Name the folder of a built release.');
const release = resolve(process.argv[2]);

// The release's own lab and helpers start the programs in the release's `dist`. Today's helpers must stay out, since
// two copies of Vitest cannot load in one process.
const ofRelease = (path: string): Promise<Json> => import(join(release, 'test', path));
const { Cluster, INTERNET_ADDRESS, Lab, oneLan, waitFor } = await ofRelease('lab/index.ts');
const { INTERNET_NAME } = await ofRelease('lab/cluster/addons.ts');
const { reporterWorkloads } = await ofRelease('lab/podpath/reporters.ts');
const { program } = await ofRelease('support/requirements.ts');
const faults = await ofRelease('lab/faults/index.ts');
const { ADMIN_KEY, OPERATOR_KEY, PODPATH, runPodpath, startService } = await ofRelease('support/service.ts');

const receiver = await startReceiver(Date.now);
const service = await startService('postgres', {
  env: {
    PODPATH_PUBLIC_URL: 'https://podpath.example',
    PODPATH_TRUSTED_PROXIES: '1',
    PODPATH_SLACK_API_URL: `${receiver.url}/bot`,
    PODPATH_PAGERDUTY_URL: `${receiver.url}/pager`,
  },
});
const settings = { adminKey: ADMIN_KEY, operatorKey: OPERATOR_KEY, encryptionKey: service.env.PODPATH_ENCRYPTION_KEYS };
const admin = requestsAs(service.url, ADMIN_KEY);
const tenants = await setUp(service.url, settings, receiver.url);
const tap = new Tap(service.url, tenants.tokens);
const lab = new Lab();

async function run(args: string[], env: Record<string, string>): Promise<void> {
  const { code, output } = await runPodpath(args, { env });
  if (code !== 0) throw new Error(output);
}

async function push(cluster: string, capture: string, ...flags: string[]): Promise<void> {
  const server = tap.serverFor(cluster).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const PODPATH_URL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const folder = join(release, 'test/incidents/captures', capture);
  await run(['push', folder, ...flags], { PODPATH_URL, PODPATH_TOKEN: 'the tap adds the token' });
  server.close();
}

function untilOpen(cluster: string, count: number): Promise<Json[]> {
  return waitFor(`${count} open in ${cluster}`, async () => {
    const { data } = await admin('GET', `/v1/incidents?cluster=${cluster}&status=open`);
    return data.length === count && data;
  });
}

function untilHealthy(cluster: string): Promise<unknown> {
  return waitFor(`${cluster} to be healthy`, async () => {
    const { cells } = await admin('GET', `/v1/clusters/${cluster}/matrix?kind=pod`);
    const isMeshed = cells.filter(({ result }: Json) => result === 'ok').length >= 6;
    return isMeshed && (await admin('GET', `/v1/clusters/${cluster}`)).status === 'healthy';
  });
}

async function pushCaptures(): Promise<void> {
  await push('metal', 'upgrade-os-1-before', '--at', '3h');
  await push('metal', 'upgrade-os-2-clean', '--at', '2h');
  await push('metal', 'upgrade-os-3-regressed', '--at', '1h');
  await push('windows', 'windows-ip-masq-off', '--at', '1h');
  await push('edge', 'multicloud', '--at', '1h');
  await admin('POST', `/v1/incidents/${(await untilOpen('edge', 1))[0].id}/acknowledge`);
  await admin('POST', '/v1/clusters/metal/replays', {});
}

/** One lab cluster, which reports as both `prod` and `staging`. */
async function startCluster(): Promise<Json> {
  const cluster = await Cluster.start(lab, oneLan(3));
  await lab.doorway(cluster.network.internet).listen(tap.serverFor('prod', 'staging'), INTERNET_ADDRESS, 8787);
  const env = { PODPATH_URL: `http://${INTERNET_NAME}:8787`, PODPATH_TOKEN: tenants.tokens.prod };
  for (const workload of reporterWorkloads(cluster, env, {})) await cluster.workloads.deploy(workload);
  await untilHealthy('prod');
  return cluster;
}

async function breakByUpgradeAndMend(cluster: Json): Promise<void> {
  await cluster.upgrade('node-2', { os: 'Hardened Linux 2' });
  const mend = await faults.forwardingSwitchedOff('node-2').inject(cluster);
  await untilOpen('prod', 1);
  await sleep(3000);
  await mend();
  await untilOpen('prod', 0);
  await untilHealthy('staging');
}

/** Stops reports and the worker for a moment, so that the answers describe exactly what is dumped. */
async function dump(since: string): Promise<Pick<Recording, 'dumpedAt' | 'answers'>> {
  const worker = service.processes[1];
  tap.closed = true;
  await sleep(1000);
  worker.signal('SIGSTOP');
  const answers = await askEverything(service.url, tenants.keys, since);
  const flags = ['--inserts', '--rows-per-insert=200', '--no-owner', '--no-privileges', service.postgres.url];
  const { stdout } = await promisify(execFile)(program('pg_dump'), flags, { maxBuffer: 2 ** 28 });
  const dumpedAt = Date.now();
  worker.signal('SIGCONT');
  tap.closed = false;
  // Only psql reads backslash commands, and older servers lack this setting.
  writeFixture('database.sql', stdout.replace(/^(\\(un)?restrict|SET transaction_timeout) .*\n/gm, ''));
  return { dumpedAt, answers };
}

async function describeRelease(): Promise<Pick<Recording, 'embeddedVersion' | 'migrations' | 'commandLine'>> {
  const PODPATH_DATA_DIR = scratchFolder('data');
  await run(['migrate'], { PODPATH_DATA_DIR });
  const folder = join(release, 'migrations');
  const hashOf = (name: string): string =>
    createHash('sha256')
      .update(readFileSync(join(folder, name)))
      .digest('hex');
  const names = readdirSync(folder).filter((name) => name.endsWith('.sql'));
  return {
    embeddedVersion: readFileSync(join(PODPATH_DATA_DIR, 'database/PG_VERSION'), 'utf8').trim(),
    migrations: Object.fromEntries(names.map((name) => [name, hashOf(name)])),
    commandLine: await readCommandLine(PODPATH),
  };
}

try {
  const description = await describeRelease();
  await pushCaptures();
  const cluster = await startCluster();
  const since = new Date().toISOString();
  await breakByUpgradeAndMend(cluster);

  receiver.down.add('/late');
  const mend = await faults.iptablesDropsVxlan('node-3').inject(cluster);
  await untilOpen('prod', 1);
  await sleep((STAGING_CONFIRM_SECONDS / 2) * 1000);
  const dumped = await dump(since);
  receiver.down.clear();

  await push('edge', 'multicloud');
  await untilOpen('staging', 1);
  await sleep(12_000);
  await mend();
  await push('edge', 'multicloud-fixed');
  for (const name of ['prod', 'staging', 'edge']) await untilOpen(name, 0);
  await sleep(10_000);

  const heard = { reports: tap.reports, notices: receiver.notices, receiverUrl: receiver.url };
  const recording: Recording = { ...description, ...tenants, ...dumped, ...heard, settings };
  writeFixture('recording.json', JSON.stringify(recording));
} finally {
  await lab.close();
  await service.close();
  receiver.close();
}
