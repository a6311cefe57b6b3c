import { execFile } from 'node:child_process';
import { codeOf, messageOf } from '../support/log.ts';
import { IS_WINDOWS } from '../support/platform.ts';
import { SECOND } from '../support/time.ts';
import type { Command } from './commands.ts';

export type CollectedFact<Entry> = Entry[] | { notCollected: string };

const TIMEOUT_MS = 30 * SECOND;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const MAX_REASON_CHARACTERS = 300;

/** Children get no token, and no setting such as `WG_HIDE_KEYS` that changes what they print. */
export const CHILD_ENV = IS_WINDOWS
  ? { ...process.env, PODPATH_TOKEN: undefined }
  : { PATH: `${process.env.PATH ?? '/usr/bin:/bin'}:/usr/sbin:/sbin`, LC_ALL: 'C' };

const running = new Set<{ kill(): void }>();

/** For a shutdown, which should not wait for the dump of a large rule set. */
export function stopCommands(): void {
  for (const child of running) child.kill();
}

function explain(program: string, error: Error & { killed?: boolean }, stderr: string): string {
  if (codeOf(error) === 'ENOENT') return `${program} is not installed`;
  // A missing program fails like this too, when PATH holds a folder that is closed to this user.
  if (codeOf(error) === 'EACCES') return `${program} is not installed where this user may run it`;
  if (codeOf(error) === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return `${program} printed more than 64 MiB`;
  if (error.killed) return `${program} did not finish in ${TIMEOUT_MS / SECOND} s`;
  if (/not permitted|permission denied|must be root/i.test(stderr)) return `${program} needs root with NET_ADMIN`;
  return `${program} failed: ${stderr.trim().split('\n', 1)[0] || codeOf(error)}`;
}

/** The command's output. An error's message is fit to be a `notCollected` reason. */
export function run([program, ...args]: Command): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { env: CHILD_ENV, timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES };
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      running.delete(child);
      if (error) reject(new Error(explain(program, error, stderr)));
      else resolve(stdout);
    });
    running.add(child);
  });
}

export function notCollected(error: unknown): { notCollected: string } {
  return { notCollected: messageOf(error).slice(0, MAX_REASON_CHARACTERS) };
}

/** A missing program, a refusal or output that cannot be read costs one fact, and no more. */
export async function factFrom<Entry>(collect: () => Entry[] | Promise<Entry[]>): Promise<CollectedFact<Entry>> {
  try {
    return await collect();
  } catch (error) {
    return notCollected(error);
  }
}

export function entriesOrNone<Entry>(fact: CollectedFact<Entry> | undefined): Entry[] {
  return Array.isArray(fact) ? fact : [];
}
