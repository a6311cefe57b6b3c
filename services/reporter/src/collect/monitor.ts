import { type ChildProcess, spawn } from 'node:child_process';
import { isPodDevice } from '@podpath/snapshot/wire';
import { ignore } from '../probing/transport.ts';
import { MINUTE } from '../support/time.ts';
import { CHILD_ENV } from './run.ts';

const ARGS = ['-oneline', 'monitor', 'label', 'link', 'address', 'route', 'rule', 'neigh', 'netconf'];
const RESTART_MS = MINUTE;

/** Pods come and go, and neighbours are learnt and forgotten, all day. Neither is a reason to read the tables. */
export function isNoteworthy(event: string, tunnelDevices: ReadonlySet<string>): boolean {
  const words = event.split(/[\s\]]+/);
  if (words.some(isPodDevice)) return false;
  if (words[0] !== '[NEIGH') return event.startsWith('[');
  return /permanent/i.test(event) || words.some((word) => tunnelDevices.has(word));
}

/** Follows the kernel's network events through one long-lived `ip monitor`. */
export class Monitor {
  #child: ChildProcess | undefined;
  #restart: NodeJS.Timeout | undefined;

  get isRunning(): boolean {
    return this.#child !== undefined;
  }

  start(onEvent: (event: string) => void): void {
    const child = spawn('ip', ARGS, { env: CHILD_ENV, stdio: ['ignore', 'pipe', 'ignore'] });
    this.#child = child;
    let partial = '';
    child.stdout?.setEncoding('utf8').on('data', (text: string) => {
      const lines = (partial + text).split('\n');
      partial = lines.pop() ?? '';
      for (const line of lines) onEvent(line);
    });
    child.on('error', ignore).on('close', () => {
      this.#child = undefined;
      this.#restart = setTimeout(() => this.start(onEvent), RESTART_MS);
    });
  }

  stop(): void {
    clearTimeout(this.#restart);
    this.#child?.removeAllListeners('close').kill();
  }
}
