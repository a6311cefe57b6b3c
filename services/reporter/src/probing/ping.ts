import { execFile } from 'node:child_process';
import { CHILD_ENV } from '../collect/run.ts';
import { SECOND } from '../support/time.ts';
import type { Outcome } from './target.ts';

const HUNG_MS = 5 * SECOND;

function outputOf(address: string, count: number): Promise<string> {
  const args = ['-n', '-c', `${count}`, '-i', '0.2', '-W', '1', address];
  return new Promise((resolve) =>
    execFile('ping', args, { env: CHILD_ENV, timeout: HUNG_MS }, (_, text) => resolve(text)),
  );
}

/** A whole burst from one process, since starting it is most of the cost. It passes if `needed` replies arrive. */
export async function ping(address: string, count = 1, needed = 1): Promise<Outcome> {
  // A ping whose file asks for a capability that the container lacks does not even start.
  const output = await outputOf(address, count).catch(() => '');
  const times = [...output.matchAll(/time[=<]([\d.]+)/g)].map(([, ms]) => Number(ms) * 1000);
  return times.length >= needed ? { passed: true, rttMicros: times[0] } : { passed: false };
}
