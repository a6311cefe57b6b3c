// Today's API and workers in this process, on a clock that stands where the recording's did.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { PGlite } from '@electric-sql/pglite';
import { createApp } from '@podpath/api';
import { readSettings } from '@podpath/runtime';
import { recordIngestUp } from '@podpath/store';
import { createHandlers } from '@podpath/workers';
import { sql } from 'drizzle-orm';
import postgres from 'postgres';
import { openService, setUpFirstOrg } from '../../services/cli/src/service/open.ts';
import { startPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/process.ts';
import type { Mode } from '../support/service.ts';
import { startReceiver } from './receiver.ts';
import { type Json, type Recording, readFixture, type SentReport } from './recording.ts';

interface Restored {
  env: Record<string, string>;
  close?(): Promise<void>;
}

async function restoreToPostgres(encryptionKey: string): Promise<Restored> {
  const server = await startPostgres();
  const client = postgres(server.url, { max: 1, onnotice: () => {} });
  await client.unsafe(readFixture('database.sql'));
  await client.end();
  return { env: { DATABASE_URL: server.url, PODPATH_ENCRYPTION_KEYS: encryptionKey }, close: server.close };
}

/** Lays the folder out as the release did, with its key in a file. */
async function restoreToFolder(encryptionKey: string): Promise<Restored> {
  const folder = scratchFolder('released');
  const client = await PGlite.create(join(folder, 'database'));
  await client.exec(readFixture('database.sql'));
  await client.close();
  writeFileSync(join(folder, 'encryption-key'), `${encryptionKey}\n`);
  return { env: { PODPATH_DATA_DIR: folder } };
}

export async function openUpgraded(mode: Mode, recording: Recording) {
  const { adminKey, operatorKey, encryptionKey } = recording.settings;
  const clock = { now: recording.dumpedAt };
  const now = (): number => clock.now;
  const restored = await (mode === 'postgres' ? restoreToPostgres : restoreToFolder)(encryptionKey);
  const receiver = await startReceiver(now);
  const settings = readSettings({
    ...restored.env,
    PODPATH_ADMIN_KEY: adminKey,
    PODPATH_OPERATOR_KEY: operatorKey,
    PODPATH_LOG_LEVEL: 'error',
    PODPATH_PUBLIC_URL: 'https://podpath.example',
    PODPATH_TRUSTED_PROXIES: '1',
    PODPATH_ALLOW_PRIVATE_WEBHOOKS: 'true',
    PODPATH_SLACK_API_URL: `${receiver.url}/bot`,
    PODPATH_PAGERDUTY_URL: `${receiver.url}/pager`,
  });
  const waker = { wake: () => {} };
  const services = { ...(await openService(settings)), now, waker };
  await setUpFirstOrg(services);
  const app = createApp(services);
  const handlers = createHandlers(services);
  const job = { ...waker, signal: new AbortController().signal };

  // The recorder's receiver is gone, so each stored URL gets the port of this one. Nothing else in it changes.
  const stored: Json = await services.db.execute(sql`select id, org_id, name, sealed from channels`);
  const destinations: Record<string, Json> = {};
  for (const { id, org_id: orgId, name, sealed } of stored.rows ?? stored) {
    const opened = services.secrets.open(sealed, orgId);
    destinations[name] = JSON.parse(opened);
    const moved = services.secrets.seal(opened.replace(recording.receiverUrl, receiver.url), orgId);
    await services.db.execute(sql`update channels set sealed = ${moved} where id = ${id}`);
  }

  async function request(
    secret: string | undefined,
    path: string,
    init: Json = {},
  ): Promise<{ status: number; reply: Json }> {
    const response = await app.request(path, {
      ...init,
      headers: { authorization: `Bearer ${secret}`, ...init.headers },
    });
    return { status: response.status, reply: await response.json() };
  }

  /** Moves the clock forward, and does all the work that is then due. */
  async function workAt(time: number): Promise<void> {
    clock.now = Math.max(clock.now, time);
    await recordIngestUp(services.db, clock.now, 20_000);
    for (let worked = true; worked; ) {
      worked = false;
      for (const handler of handlers) {
        for (const { key } of await handler.due(100)) {
          await handler.run(key, job);
          worked = true;
        }
      }
    }
  }

  function send({ at, gzip, body, remoteAddress }: SentReport, token: string | undefined) {
    clock.now = Math.max(clock.now, at);
    const headers = { 'x-forwarded-for': remoteAddress, ...(gzip ? { 'content-encoding': 'gzip' } : {}) };
    return request(token, '/v1/reports', { method: 'POST', headers, body: gzip ? gzipSync(body) : body });
  }

  async function close(): Promise<void> {
    receiver.close();
    await services.close();
    await restored.close?.();
  }

  return { clock, dataDir: settings.dataDir, destinations, notices: receiver.notices, request, send, workAt, close };
}

export type Upgraded = Awaited<ReturnType<typeof openUpgraded>>;
