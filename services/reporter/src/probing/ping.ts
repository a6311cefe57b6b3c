import { execFile } from 'node:child_process';
import { CHILD_ENV } from '../collect/run.ts';
import { SECOND } from '../support/time.ts';
import type { Outcome } from './target.ts';

const HUNG_MS = 5 * SECOND;

function outputOf(args: string[]): Promise<string> {
  return new Promise((resolve) =>
    execFile('ping', args, { env: CHILD_ENV, timeout: HUNG_MS }, (_, text) => resolve(text)),
  );
}

/** More tries than this fill the whole second. */
const FEW = 5;

/** A whole burst from one process, since starting it is most of the cost. It passes if `needed` replies arrive. */
export async function ping(address: string, count = 1, needed = 1, brief = false): Promise<Outcome> {
  // With a deadline, ping goes on sending until it has as many replies as its count.
  const limits = count > FEW ? ['-c', `${needed}`, '-w', '1'] : ['-c', `${count}`, '-W', brief ? '0.4' : '1'];
  // A ping whose file asks for a capability that the container lacks does not even start.
  const output = await outputOf(['-n', ...(count > 1 ? ['-i', '0.012'] : []), ...limits, address]).catch(() => '');
  const times = [...output.matchAll(/time[=<]([\d.]+)/g)].map(([, ms]) => Number(ms) * 1000);
  return times.length >= needed ? { passed: true, rttMicros: times[0] } : { passed: false };
}
