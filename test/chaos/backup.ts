import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import type { SimulatedCluster } from '../fleet/index.ts';
import { scratchFolder } from '../support/process.ts';
import { program } from '../support/requirements.ts';
import type { Call } from '../support/service.ts';
import type { Stack } from './stack.ts';

/** Runs the manual's own commands, and returns the new database's URL. */
export async function restoreAsTheManualSays({ sql, postgres }: Stack): Promise<string> {
  const manual = readFileSync(new URL('../../docs/deploying.md', import.meta.url), 'utf8');
  const commands = /```sh\n(pg_dump [^`]+)```/.exec(manual)?.[1];
  if (!commands) throw new Error('docs/deploying.md no longer gives a pg_dump command');
  await sql`create database restored`;
  const env = {
    PATH: [dirname(program('pg_dump')), process.env.PATH].join(delimiter),
    DATABASE_URL: postgres.url,
    NEW_DATABASE_URL: new URL('restored', postgres.url).href,
  };
  await promisify(execFile)('sh', ['-ec', commands], { env, cwd: scratchFolder('dump') });
  return env.NEW_DATABASE_URL;
}

/** What the API says of the organisation, and of one cluster's present and past. */
export async function answersOf(call: Call, { id, model }: SimulatedCluster, at: string): Promise<object> {
  const node = model.machine(0).name;
  const ofOrg = ['clusters', 'incidents', 'channels', 'deliveries', 'audit'].map((list) => `/v1/${list}?limit=200`);
  const ofCluster = [
    'health',
    `health?at=${at}`,
    `nodes?at=${at}`,
    `nodes/${node}?at=${at}`,
    `matrix?at=${at}`,
    `changes?to=${at}`,
    'upgrades',
  ].map((path) => `/v1/clusters/${id}/${path}`);
  const answers = [...ofOrg, ...ofCluster].map(async (path) => {
    const { status, body } = await call('GET', path);
    expect(status, path).toBe(200);
    return [path, body];
  });
  return Object.fromEntries(await Promise.all(answers));
}
