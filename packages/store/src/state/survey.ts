// The first half of a load: which facts are wanted, which of them the process holds, and what the rest would cost.
// It reads one snapshot of the database, and no chunk's content.
import type { FactRef } from '@podpath/snapshot/wire';
import type { OrgContext } from '../context.ts';
import { inBatches } from '../database/sql.ts';
import { describeChunks, hashesIn } from '../ingest/chunks.ts';
import { ingestUpSince } from '../ingest/uptime.ts';
import { Refusal } from '../refusal.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import { costOfSource, HeldSource } from './held.ts';
import { costOfSlots, type Holding, type Slot } from './holding.ts';
import { type FactNames, type Listing, listPast, listPresent, type Sighting } from './listing.ts';
import { SOURCES_PER_BATCH } from './manifests.ts';
import { costOfChunk } from './packed.ts';

const LOST_CHUNK = { notCollected: 'its stored content is missing from the database' };

export interface Question {
  /** By default, now. */
  at?: number;
  /** Leaves every other fact in the database. Pass the same list each time, and unchanged facts keep their identity. */
  facts?: readonly string[];
  /** Sources whose facts are all loaded, whatever `facts` says. */
  whole?: ReadonlySet<string>;
  /** Leaves out every other source. */
  sources?: readonly string[];
}

export type PlannedFact = { slots: Slot[]; since?: number } | Exclude<FactRef, string[]>;

export interface SurveyedSource {
  source: string;
  sighting: Sighting;
  wanted: FactNames;
  held: HeldSource;
  /** Undefined if `held` has all that is wanted. */
  planned?: [name: string, fact: PlannedFact][];
}

export interface Survey {
  at: number;
  isCapture: boolean;
  ingestUpSince: number | undefined;
  /** Every source of the cluster, wanted or not. */
  listed: string[];
  sources: SurveyedSource[];
  /** The chunks that the planned facts name. */
  slots: Map<string, Slot>;
}

/** Sources to start from, and whether one of them needs no new look. */
export interface Start {
  sources: ReadonlyMap<string, HeldSource>;
  isUnchanged?(source: string): boolean;
}

export const megabytes = (bytes: number): string => `${Math.floor(bytes / 1e6).toLocaleString('en')} MB`;

export class Surveyor {
  readonly #cluster: Cluster;
  readonly #holding: Holding;
  readonly #limit: number;
  readonly #slots = new Map<string, Slot>();
  #chunkCost = 0;
  #sourceCost = 0;

  constructor(cluster: Cluster, holding: Holding, limit: number) {
    this.#cluster = cluster;
    this.#holding = holding;
    this.#limit = limit;
  }

  /** Refuses as soon as it is plain that the load is over the limit. */
  survey(ctx: OrgContext, question: Question, start: Start): Promise<Survey> {
    return ctx.db.transaction((db) => this.#survey({ ...ctx, db }, question, start), {
      isolationLevel: 'repeatable read',
      accessMode: 'read only',
    });
  }

  async #survey(tx: OrgContext, question: Question, start: Start): Promise<Survey> {
    const listing = await (question.at === undefined
      ? listPresent(tx, this.#cluster)
      : listPast(tx, this.#cluster, question.at));
    const at = question.at ?? tx.now();
    const { sightings } = listing;
    const sources = sightings
      .filter(({ source }) => question.sources?.includes(source) ?? true)
      .map(
        (sighting): SurveyedSource => ({
          sighting,
          source: sighting.source,
          wanted: question.whole?.has(sighting.source) ? undefined : question.facts,
          held: start.sources.get(sighting.source) ?? HeldSource.NOTHING,
          planned: undefined,
        }),
      );
    const stale = sources.filter(
      ({ source, sighting, wanted, held }) => !held.has(sighting.version, wanted) && !start.isUnchanged?.(source),
    );
    for (const wanted of new Set(stale.map((source) => source.wanted))) {
      const alike = stale.filter((source) => source.wanted === wanted);
      for (const batch of inBatches(alike, SOURCES_PER_BATCH)) await this.#plan(tx, listing, batch, wanted);
    }
    this.#countHeld(sources.filter(({ planned }) => !planned));
    return {
      at,
      isCapture: sightings.length > 0 && sightings.every(({ captured }) => captured),
      ingestUpSince: await ingestUpSince(tx.db, at),
      listed: sightings.map(({ source }) => source),
      sources,
      slots: this.#slots,
    };
  }

  async #plan(tx: OrgContext, listing: Listing, batch: SurveyedSource[], wanted: FactNames): Promise<void> {
    const manifests = await listing.manifests(
      batch.map(({ source }) => source),
      wanted,
    );
    const unknown = new Set<string>();
    for (const { manifest } of manifests.values()) {
      const hashes = hashesIn(manifest);
      this.#sourceCost += costOfSource(wanted, hashes.length);
      for (const hash of hashes) {
        if (this.#slots.has(hash)) continue;
        const slot = this.#holding.slot(hash);
        if (slot) this.#need(slot);
        else unknown.add(hash);
      }
    }
    for (const [hash, { fact, bytes }] of await describeChunks(tx, this.#cluster, [...unknown])) {
      this.#need({ hash, fact, bytes, cost: costOfChunk(fact, bytes) });
    }
    this.#check(this.#sourceCost + this.#chunkCost);
    for (const source of batch) {
      const { manifest = {}, since = {} } = manifests.get(source.source) ?? {};
      source.planned = Object.entries(manifest).map(([name, ref]) => [name, this.#plannedFact(ref, since[name])]);
    }
  }

  #plannedFact(ref: FactRef, since: number | undefined): PlannedFact {
    if (!Array.isArray(ref)) return ref;
    const slots = ref.map((hash) => this.#slots.get(hash));
    return slots.every((slot) => slot !== undefined) ? { slots, since } : LOST_CHUNK;
  }

  #need(slot: Slot): void {
    this.#slots.set(slot.hash, slot);
    this.#chunkCost += slot.cost;
  }

  /** What is already held counts too, or a cluster could grow past the limit a node at a time. */
  #countHeld(sources: SurveyedSource[]): void {
    const planned = this.#sourceCost + this.#chunkCost;
    const cost = sources.reduce(
      (sum, { held, wanted }) => sum + (wanted ? costOfSource(wanted, 0) : held.cost),
      planned,
    );
    if (cost + this.#holding.chunkCost <= this.#limit) return;
    const slots = this.#holding.slotsOf(sources.map(({ held, wanted }) => held.facts(wanted)));
    this.#check(cost + costOfSlots([...slots.values()].filter(({ hash }) => !this.#slots.has(hash))));
  }

  #check(cost: number): void {
    if (cost <= this.#limit) return;
    const limit = `the ${megabytes(this.#limit)} of memory that this service gives one cluster (PODPATH_STATE_MEGABYTES)`;
    throw new Refusal('cluster-too-large', `The facts of ${this.#cluster.name} need more than ${limit}.`);
  }
}
