// The reporter's side of the protocol. The real Uplink hashes every table of its node, which for a whole fleet in one
// process would cost N × N; this one is handed chunks that the nodes share.
import {
  type Change,
  type Chunk,
  type Fact,
  type FactRef,
  isCollected,
  type Manifest,
  manifestDigest,
  type Report,
  type ReportReply,
  shortHash,
  toWireChunk,
  VERSION,
  WIRE_VERSION,
  type WireChunk,
} from '@podpath/snapshot/wire';
import { backoffMs } from '../../services/reporter/src/support/time.ts';
import {
  inBatches,
  type LiveReport,
  LONGEST_BACKOFF_MS,
  MAX_CONFLICTS,
  MIN_GAP_MS,
  type Sender,
  UNASKED_CHARACTERS,
} from '../../services/reporter/src/uplink/uplink.ts';
import type { Answer } from './transport.ts';

type AnyFacts = Record<string, Fact<unknown>>;

export interface Line {
  post(report: Report): Promise<Answer>;
  acknowledged(change: Change): void;
}

export interface HandedOver {
  processId: string;
  sequence: number;
  digest: string;
  facts: AnyFacts;
}

function refOf(fact: Fact<unknown>): FactRef {
  return isCollected(fact) ? fact.chunks.map(({ hash }) => hash) : fact;
}

export function manifestOf(facts: AnyFacts): Manifest {
  return Object.fromEntries(Object.entries(facts).map(([name, fact]) => [name, refOf(fact)]));
}

function chunksOf(fact: Fact<unknown> | undefined): readonly Chunk<unknown>[] {
  return isCollected(fact) ? fact.chunks : [];
}

export class SimulatedReporter {
  readonly #processId: string;
  readonly #line: Line;
  readonly #sender: Sender;
  #acknowledged: AnyFacts = {};
  #current: AnyFacts = {};
  #digest = '';
  #backlog: (Omit<Change, 'facts'> & { facts: AnyFacts })[] = [];
  #changes = 0;
  #reports = 0;
  #failures = 0;
  #timer?: NodeJS.Timeout;
  #running = false;
  #delivery?: Promise<void>;

  constructor(source: string, line: Line, sender: Sender) {
    // Clusters of one size are then alike, so a benchmark can copy one in the database.
    this.#processId = shortHash(source);
    this.#line = line;
    this.#sender = sender;
  }

  get unacknowledged(): number {
    return this.#backlog.length;
  }

  /** Whatever differs becomes one change. A running reporter sends it at once, unless it is backing off. */
  update(facts: AnyFacts): void {
    const changed = Object.entries(facts).filter(([name, fact]) => {
      const known = this.#current[name];
      return fact !== known && (!known || JSON.stringify(refOf(fact)) !== JSON.stringify(refOf(known)));
    });
    if (changed.length === 0) return;
    const full = this.#changes === 0 || undefined;
    const change = {
      sequence: ++this.#changes,
      at: new Date().toISOString(),
      facts: Object.fromEntries(changed),
      full,
    };
    this.#backlog.push(change);
    this.#current = { ...this.#current, ...change.facts };
    this.#digest = manifestDigest(manifestOf(this.#current));
    if (this.#failures === 0 && !this.#delivery) this.#reportIn(0);
  }

  start(delayMs: number): void {
    this.#running = true;
    this.#reportIn(delayMs);
  }

  /** Keeps its backlog, so it can start again. */
  async stop(): Promise<void> {
    this.#running = false;
    clearTimeout(this.#timer);
    await this.#delivery;
  }

  /** One attempt, with the conflicts that it runs into. */
  reportNow(): Promise<void> {
    this.#delivery ??= this.#deliver().then((waitMs) => {
      this.#delivery = undefined;
      this.#reportIn(waitMs);
    });
    return this.#delivery;
  }

  /** Counts everything as acknowledged, for a caller that writes it straight into the database. */
  handOver(): HandedOver {
    this.#backlog = [];
    this.#acknowledged = { ...this.#current };
    return { processId: this.#processId, sequence: this.#changes, digest: this.#digest, facts: this.#current };
  }

  /** Its next report, without chunks. */
  compose(): LiveReport {
    const changes = this.#backlog.map((change) => ({ ...change, facts: manifestOf(change.facts) }));
    return {
      version: WIRE_VERSION,
      reporterVersion: VERSION,
      processId: this.#processId,
      sequence: ++this.#reports,
      sentAt: new Date().toISOString(),
      digest: this.#digest,
      changes: changes.length > 0 ? changes : undefined,
      ...this.#sender.particulars(),
    };
  }

  #reportIn(ms: number): void {
    clearTimeout(this.#timer);
    if (this.#running) this.#timer = setTimeout(() => this.reportNow(), ms);
  }

  /** Says how long to wait before the next report. */
  async #deliver(): Promise<number> {
    const asked = new Set<unknown>();
    for (let conflicts = 0; ; conflicts++) {
      const batches = inBatches(this.#chunksToSend(asked));
      if (batches.length > 1) {
        for (const chunks of batches.splice(0))
          await this.#line.post({ version: WIRE_VERSION, kind: 'chunks', chunks });
        asked.clear();
      }
      const report = this.compose();
      const { status, body, retryAfterMs } = await this.#line.post({ ...report, chunks: batches[0] });
      if (status === 200) return this.#accepted(report, body as unknown as ReportReply);

      const mayAnswer = status === 409 && conflicts < MAX_CONFLICTS;
      if (mayAnswer && Array.isArray(body.missing)) for (const hash of body.missing) asked.add(hash);
      else if (mayAnswer && body.code === 'state-unknown' && !report.changes?.[0]?.full) this.#restate();
      else {
        this.#failures++;
        return retryAfterMs + backoffMs(retryAfterMs > 0 ? 1 : this.#failures, LONGEST_BACKOFF_MS);
      }
    }
  }

  #accepted(report: LiveReport, reply: ReportReply): number {
    const { changes = [] } = report;
    this.#failures = 0;
    for (const { facts } of this.#backlog.splice(0, changes.length)) Object.assign(this.#acknowledged, facts);
    for (const change of changes) this.#line.acknowledged(change);
    this.#sender.delivered?.(report, reply);
    if (this.#backlog.length > 0) return MIN_GAP_MS;
    const quietMs = Math.min(reply.nextReportSeconds * 1000, this.#sender.paceMs?.() ?? Infinity);
    return quietMs * (1 - Math.random() / 20);
  }

  /** Those that the service asked for, and the new ones if they are few. */
  #chunksToSend(asked: ReadonlySet<unknown>): WireChunk[] {
    const wanted = new Map<string, WireChunk>();
    const offered = new Map<string, WireChunk>();
    let room = UNASKED_CHARACTERS;
    for (const [name, fact] of this.#backlog.flatMap(({ facts }) => Object.entries(facts))) {
      const known = new Set(chunksOf(this.#acknowledged[name]).map(({ hash }) => hash));
      for (const { hash, entries } of chunksOf(fact)) {
        if (asked.has(hash)) wanted.set(hash, toWireChunk(name, entries));
        if (room < 0 || known.has(hash) || offered.has(hash)) continue;
        const chunk = toWireChunk(name, entries);
        offered.set(hash, chunk);
        room -= chunk.json.length;
      }
    }
    return [...new Map([...wanted, ...(room < 0 ? [] : offered)]).values()];
  }

  #restate(): void {
    const [first = { at: new Date().toISOString(), facts: {} }, ...rest] = this.#backlog;
    const full = { ...first, facts: { ...this.#acknowledged, ...first.facts }, full: true as const };
    this.#backlog = [full, ...rest].map((change) => ({ ...change, sequence: ++this.#changes }));
  }
}
