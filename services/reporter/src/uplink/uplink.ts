import { randomBytes } from 'node:crypto';
import {
  type ClusterReport,
  type Collected,
  type NodeReport,
  type ReportReply,
  VERSION,
  WIRE_VERSION,
  type WireChunk,
} from '@podpath/snapshot/wire';
import { log, messageOf } from '../support/log.ts';
import { Alarm, backoffMs, MINUTE, SECOND, sleep } from '../support/time.ts';
import type { Answer, Post } from './client.ts';
import { Ledger } from './ledger.ts';

export type LiveReport = NodeReport | ClusterReport;

/** What a program adds to the envelope. */
export type Particulars =
  | Pick<NodeReport, 'kind' | 'node' | 'planId' | 'gauges' | 'samples' | 'rollups'>
  | Pick<ClusterReport, 'kind' | 'clusterUid'>;

export interface Sender {
  particulars(): Particulars;
  /** The longest that it wants to stay quiet just now, if that is less than the service asks. */
  paceMs?(): number;
  /** Holds back the next report. */
  untilReady?(): Promise<void>;
  delivered?(report: LiveReport, reply: ReportReply): void;
}

const QUIET_MS = 30 * SECOND;
export const MIN_GAP_MS = 250;
export const LONGEST_BACKOFF_MS = 30 * SECOND;
const LONGEST_RETRY_AFTER_MS = 5 * MINUTE;
const FAREWELL_MS = 3 * SECOND;
/** Large changes are mostly tables that other nodes share, so those wait until the service asks for them. */
export const UNASKED_CHARACTERS = 48_000;
const BATCH_CHARACTERS = 1_000_000;
/** Each conflict may name only some of the missing chunks. */
export const MAX_CONFLICTS = 20;
const REFUSED_CONTENT = [400, 413, 422];

class Refusal extends Error {
  readonly answer: Answer;

  constructor(answer: Answer) {
    const { code, detail } = answer.body;
    super([`the service answered ${answer.status}`, code, detail].filter(Boolean).join(': ').slice(0, 500));
    this.answer = answer;
  }
}

function sizeOf(chunks: readonly WireChunk[]): number {
  return chunks.reduce((sum, chunk) => sum + chunk.json.length, 0);
}

export function inBatches(chunks: readonly WireChunk[]): WireChunk[][] {
  const batches: WireChunk[][] = [];
  let room = 0;
  for (const chunk of chunks) {
    if (chunk.json.length > room) {
      batches.push([]);
      room = BATCH_CHARACTERS;
    }
    batches.at(-1)?.push(chunk);
    room -= chunk.json.length;
  }
  return batches;
}

const PROCESS_ID = randomBytes(9).toString('base64url');

function compose<Entries>(ledger: Ledger<Entries>, sequence: number, particulars: Particulars): LiveReport {
  const { digest, changes } = ledger.pending();
  return {
    version: WIRE_VERSION,
    reporterVersion: VERSION,
    processId: PROCESS_ID,
    sequence,
    sentAt: new Date().toISOString(),
    digest,
    changes: changes.length > 0 ? changes : undefined,
    ...particulars,
  };
}

/** The report that a new process would make of these facts, with all of its chunks. */
export function firstReport<Entries>(facts: Collected<Entries>, particulars: Particulars): LiveReport {
  const ledger = new Ledger<Entries>();
  ledger.record(facts);
  const report = compose(ledger, 1, particulars);
  return { ...report, chunks: ledger.newChunks(report.changes ?? []) };
}

/** Keeps the service's copy of a reporter's facts up to date, through conflicts, refusals and outages. */
export class Uplink<Entries> {
  readonly #ledger = new Ledger<Entries>();
  readonly #post: Post;
  readonly #sender: Sender;
  readonly #signal: AbortSignal;
  readonly #alarm: Alarm;
  #sequence = 0;

  constructor(post: Post, sender: Sender, signal: AbortSignal) {
    this.#post = post;
    this.#sender = sender;
    this.#signal = signal;
    this.#alarm = new Alarm(signal);
  }

  /** Whatever differs goes out at once, as one change. */
  update(facts: Collected<Entries>): void {
    if (this.#ledger.record(facts)) this.reportNow();
  }

  reportNow(): void {
    this.#alarm.ring();
  }

  /** Reports until the signal aborts. */
  async run(): Promise<void> {
    let failures = 0;
    let connected = false;
    while (this.#ledger.isEmpty && !this.#signal.aborted) await this.#alarm.wait(QUIET_MS);
    while (!this.#signal.aborted) {
      await this.#sender.untilReady?.();
      try {
        const { nextReportSeconds } = await this.#deliver(this.#signal);
        if (!connected || failures > 0) log.info('reports are being accepted');
        connected = true;
        failures = 0;
        const quietMs = Math.min(nextReportSeconds * SECOND, this.#sender.paceMs?.() ?? Infinity);
        await sleep(MIN_GAP_MS, this.#signal);
        // A little early and uneven, so that nodes which started together drift apart.
        await this.#alarm.wait(quietMs * (1 - Math.random() / 20) - MIN_GAP_MS);
      } catch (error) {
        if (!this.#signal.aborted) await this.#backOff(error, ++failures);
      }
    }
  }

  /** One brief attempt at a last report, after `run` has ended. */
  async farewell(facts: Collected<Entries>): Promise<void> {
    if (this.#ledger.isEmpty) return;
    this.#ledger.record(facts);
    try {
      await this.#deliver(AbortSignal.timeout(FAREWELL_MS));
    } catch (error) {
      log.warn('the last report was not delivered', { reason: messageOf(error) });
    }
  }

  async #backOff(error: unknown, failures: number): Promise<void> {
    const answer = error instanceof Refusal ? error.answer : undefined;
    if (answer && REFUSED_CONTENT.includes(answer.status)) this.#ledger.collapse();
    const askedMs = Math.min(answer?.retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS);
    const waitMs = askedMs + backoffMs(askedMs > 0 ? 1 : failures, LONGEST_BACKOFF_MS);
    log.warn('a report was not delivered', { reason: messageOf(error), retryInSeconds: Math.ceil(waitMs / SECOND) });
    await sleep(waitMs, this.#signal);
  }

  async #deliver(signal: AbortSignal): Promise<ReportReply> {
    const asked = new Set<string>();
    for (let conflicts = 0; ; conflicts++) {
      const report = compose(this.#ledger, ++this.#sequence, this.#sender.particulars());
      const changes = report.changes ?? [];
      const fresh = this.#ledger.newChunks(changes);
      const offered = sizeOf(fresh) <= UNASKED_CHARACTERS ? fresh : [];
      const batches = inBatches([...new Set([...this.#ledger.chunks(asked), ...offered])]);
      if (batches.length > 1) {
        await this.#sendAhead(batches.splice(0), signal);
        asked.clear();
        report.sentAt = new Date().toISOString();
      }
      const answer = await this.#post({ ...report, chunks: batches[0] }, signal);
      const { code, missing, nextReportSeconds } = answer.body;
      // A captive portal or a wrong URL can answer 200 too, and must not be taken for an acknowledgement.
      if (answer.status < 300 && typeof nextReportSeconds === 'number') {
        const reply = answer.body as unknown as ReportReply;
        this.#ledger.acknowledge(changes);
        this.#sender.delivered?.(report, reply);
        return reply;
      }
      if (answer.status !== 409 || conflicts === MAX_CONFLICTS) throw new Refusal(answer);
      if (code === 'chunks-missing' && Array.isArray(missing)) for (const hash of missing) asked.add(hash);
      else if (code === 'state-unknown' && !changes[0]?.full) this.#ledger.restate();
      else throw new Refusal(answer);
    }
  }

  async #sendAhead(batches: readonly WireChunk[][], signal: AbortSignal): Promise<void> {
    for (const chunks of batches) {
      const answer = await this.#post({ version: WIRE_VERSION, kind: 'chunks', chunks }, signal);
      if (answer.status >= 300) throw new Refusal(answer);
    }
  }
}
