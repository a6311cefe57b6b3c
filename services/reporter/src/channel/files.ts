// Windows cannot share a socket between a container and its host, so there the two ends leave each other files.
// Each end keeps rewriting one file to show that it is alive, and every message is a file in the other's inbox.
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPossible } from '../collect/host-files.ts';
import { log, messageOf } from '../support/log.ts';
import { monotonic, SECOND } from '../support/time.ts';
import type { Channel, ChannelEvents } from './messages.ts';

export type End = 'node' | 'probe';

const POLL_MS = 100;
const HEARTBEAT_MS = 500;
const SILENCE_MS = 5 * SECOND;

function newSession(): string {
  return randomBytes(6).toString('hex');
}

export class FileChannel<Incoming, Outgoing> implements Channel<Outgoing> {
  readonly #own: string;
  readonly #other: string;
  readonly #events: ChannelEvents<Incoming>;
  readonly #timers: NodeJS.Timeout[];
  #session = newSession();
  #count = 0;
  #otherSession: string | undefined;
  #otherHeartbeat: { text: string | undefined; at: number };

  constructor(runDir: string, end: End, events: ChannelEvents<Incoming>) {
    this.#own = join(runDir, end);
    this.#other = join(runDir, end === 'node' ? 'probe' : 'node');
    this.#events = events;
    for (const folder of [this.#own, this.#other]) mkdirSync(folder, { recursive: true });
    // A heartbeat that is already there may be a dead process's. Only a change counts.
    this.#otherHeartbeat = { text: readIfPossible(`${this.#other}.alive`), at: -Infinity };
    this.#timers = [setInterval(() => this.#beat(), HEARTBEAT_MS), setInterval(() => this.#poll(), POLL_MS)];
  }

  send(message: Outgoing): void {
    if (!this.#otherSession) return;
    const name = `${this.#otherSession}-${String(++this.#count).padStart(12, '0')}`;
    this.#write(join(this.#other, name), JSON.stringify(message));
  }

  reset(): void {
    this.#session = newSession();
    this.#connectTo(undefined);
  }

  stop(): void {
    for (const timer of this.#timers) clearInterval(timer);
    this.#write(`${this.#own}.alive`, '');
  }

  #beat(): void {
    this.#write(`${this.#own}.alive`, `${this.#session} ${++this.#count}`);
  }

  /** The reader sees all of a file or none of it. */
  #write(path: string, text: string): void {
    try {
      writeFileSync(`${this.#own}.draft`, text);
      renameSync(`${this.#own}.draft`, path);
    } catch (error) {
      // Windows refuses to replace a file while it is being read. The next heartbeat gets through.
      if (!path.endsWith('.alive')) log.warn('cannot write to PODPATH_RUN_DIR', { reason: messageOf(error) });
    }
  }

  #connectTo(session: string | undefined): void {
    if (session === this.#otherSession) return;
    const wasOpen = this.#otherSession !== undefined;
    this.#otherSession = session;
    if (wasOpen) this.#events.onClose();
    if (session) this.#events.onOpen();
  }

  #poll(): void {
    const text = readIfPossible(`${this.#other}.alive`) ?? this.#otherHeartbeat.text;
    if (text !== this.#otherHeartbeat.text) this.#otherHeartbeat = { text, at: monotonic() };
    const isAlive = monotonic() - this.#otherHeartbeat.at < SILENCE_MS;
    this.#connectTo((isAlive && text?.split(' ')[0]) || undefined);
    if (!this.#otherSession) return;
    try {
      for (const name of readdirSync(this.#own).sort()) this.#take(name);
    } catch (error) {
      log.warn('cannot read a message in PODPATH_RUN_DIR', { reason: messageOf(error) });
    }
  }

  #take(name: string): void {
    const path = join(this.#own, name);
    const text = readFileSync(path, 'utf8');
    rmSync(path);
    if (name.startsWith(this.#session)) this.#events.onMessage(JSON.parse(text));
  }
}
