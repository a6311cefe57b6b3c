// Loads clusters as the engine takes them. A process has one loader, so one limit bounds all the facts that it holds.
import { getHeapStatistics } from 'node:v8';
import type { Epoch } from '@podpath/engine';
import { AS_CAPTURED, type ClusterFacts, type ClusterState, type NodeSource } from '@podpath/snapshot/wire';
import type { OrgContext } from '../context.ts';
import { readChunkTexts } from '../ingest/chunks.ts';
import { Refusal } from '../refusal.ts';
import { CLUSTER_SOURCE } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import type { AnyFacts, FreshFacts, HeldSource } from './held.ts';
import { costOfSlots, Holding, type Slot } from './holding.ts';
import { toChunk } from './packed.ts';
import { type Question, type Start, type Survey, type SurveyedSource, Surveyor } from './survey.ts';

export type { Question };

/** The rest of the heap is for unpacked rules, for the work of an evaluation, and for requests. */
const SHARE_OF_HEAP = 0.5;

/** Loads that add more than this share of the limit take turns, so that together they cannot overrun it. */
const LARGE_SHARE = 1 / 32;

/** A cluster that is too large goes on reporting, and each report calls for a load. It is measured only this often. */
export const REFUSAL_LASTS_MS = 60_000;

/** An earlier moment of the same cluster that this loader returned, and the only sources that have changed since. */
export interface Earlier {
  state: ClusterState;
  changed: ReadonlySet<string>;
}

function refreshed({ held, sighting, wanted, planned }: SurveyedSource): HeldSource {
  if (!planned) return held;
  const fresh: FreshFacts = planned.map(([name, fact]) => [
    name,
    'slots' in fact ? { chunks: fact.slots.map(chunkIn), since: fact.since } : fact,
  ]);
  return held.with(sighting.version, wanted, fresh);
}

function chunkIn({ chunk, hash }: Slot): NonNullable<Slot['chunk']> {
  if (!chunk) throw new Error(`chunk ${hash} was removed while it was being read`);
  return chunk;
}

function toState(survey: Survey, held: ReadonlyMap<string, HeldSource>): ClusterState {
  const nodes = new Map<string, NodeSource>();
  for (const { source, wanted, sighting } of survey.sources) {
    const { lastSeenAt, gauges, remoteAddress } = sighting;
    nodes.set(source, {
      facts: held.get(source)?.facts(wanted) ?? {},
      lastSeenAt,
      gauges: gauges ?? undefined,
      remoteAddress: remoteAddress ?? undefined,
    });
  }
  const reporter = nodes.get(CLUSTER_SOURCE);
  nodes.delete(CLUSTER_SOURCE);
  return {
    at: survey.at,
    ...(survey.isCapture && AS_CAPTURED),
    ingestUpSince: survey.ingestUpSince,
    cluster: reporter && { facts: reporter.facts as ClusterFacts, lastSeenAt: reporter.lastSeenAt },
    nodes,
  };
}

export class StateLoader {
  /** In bytes: the most for one load, and for all that is kept between loads. */
  readonly limit: number;

  /** By cluster id, with the one that was used longest ago first. */
  readonly #holdings = new Map<string, Holding>();
  readonly #sourcesOfPast = new WeakMap<ClusterState, ReadonlyMap<string, HeldSource>>();
  #cost = 0;
  #largeLoads: Promise<unknown> = Promise.resolve();

  constructor({ stateMegabytes }: { stateMegabytes?: number } = {}) {
    this.limit = stateMegabytes ? stateMegabytes * 1e6 : getHeapStatistics().heap_size_limit * SHARE_OF_HEAP;
  }

  /** The estimated bytes that it holds. */
  get cost(): number {
    return this.#cost;
  }

  /**
   * The result is never altered, and reads only what has changed since the last load. Call it outside a transaction.
   * It refuses with `cluster-too-large` if the wanted facts are over the limit.
   */
  async load(ctx: OrgContext, cluster: Cluster, question: Question = {}, earlier?: Earlier): Promise<ClusterState> {
    const holding = this.#holdingOf(cluster);
    const survey = await this.#survey(ctx, cluster, holding, question, earlier);
    const unread = [...survey.slots.values()].filter(({ chunk }) => !chunk);
    const read = (): Promise<void> => this.#read(ctx, cluster, holding, unread);
    await (costOfSlots(unread) > this.limit * LARGE_SHARE ? this.#inTurn(read) : read());

    const held = new Map(survey.sources.map((source) => [source.source, refreshed(source)]));
    const state = { ...toState(survey, held), lossLimits: cluster.lossLimits };
    if (question.at !== undefined) this.#sourcesOfPast.set(state, held);
    this.#update(cluster, holding, () => {
      for (const slot of survey.slots.values()) holding.add(slot);
      if (question.at !== undefined) return;
      const kept = new Map<string, HeldSource>();
      for (const source of survey.listed) {
        const known = held.get(source) ?? holding.sources.get(source);
        if (known) kept.set(source, known);
      }
      holding.keep(kept);
      holding.pruneIfWorthIt(costOfSlots(survey.slots.values()));
    });
    return state;
  }

  /** The size as JSON of some facts that it has just loaded. Rule sets are held in a fraction of that. */
  bytesOf(cluster: Cluster, facts: AnyFacts): number {
    const slots = this.#holdings.get(cluster.id)?.slotsOf([facts]).values() ?? [];
    return [...slots].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** A cluster's latest epochs, if this process has kept them at that version. */
  epochs(cluster: Cluster, version: string): ReadonlyMap<string, Epoch> | undefined {
    const kept = this.#holdings.get(cluster.id)?.epochs;
    return kept?.version === version ? kept.latest : undefined;
  }

  /** They stay for as long as the cluster's facts do. */
  keepEpochs(cluster: Cluster, version: string, latest: ReadonlyMap<string, Epoch>): void {
    const holding = this.#holdings.get(cluster.id);
    if (holding) holding.epochs = { version, latest };
  }

  async #survey(
    ctx: OrgContext,
    cluster: Cluster,
    holding: Holding,
    question: Question,
    earlier?: Earlier,
  ): Promise<Survey> {
    const isOfAll = !question.facts && !question.sources;
    const isOfPresent = isOfAll && question.at === undefined;
    if (isOfPresent && holding.refusal && ctx.now() < holding.refusal.until) throw holding.refusal.error;
    try {
      const survey = await new Surveyor(cluster, holding, this.limit).survey(
        ctx,
        question,
        this.#start(holding, earlier),
      );
      if (isOfAll) holding.refusal = undefined;
      return survey;
    } catch (error) {
      if (isOfPresent && error instanceof Refusal) holding.refusal = { error, until: ctx.now() + REFUSAL_LASTS_MS };
      throw error;
    }
  }

  #start(holding: Holding, earlier: Earlier | undefined): Start {
    const sources = earlier && this.#sourcesOfPast.get(earlier.state);
    if (!sources) return { sources: holding.sources };
    return { sources, isUnchanged: (source) => sources.has(source) && !earlier.changed.has(source) };
  }

  #inTurn(read: () => Promise<void>): Promise<void> {
    const turn = this.#largeLoads.then(read);
    this.#largeLoads = turn.catch(() => {});
    return turn;
  }

  async #read(ctx: OrgContext, cluster: Cluster, holding: Holding, slots: Slot[]): Promise<void> {
    // Another load may have read them while this one waited.
    for (const slot of slots) slot.chunk = holding.slot(slot.hash)?.chunk;
    const unread = slots.filter(({ chunk }) => !chunk);
    if (unread.length === 0) return;
    this.#makeRoom(holding, costOfSlots(unread));
    for await (const [slot, json] of readChunkTexts(ctx, cluster, unread)) {
      slot.chunk = holding.slot(slot.hash)?.chunk ?? toChunk(slot.fact, slot.hash, json);
    }
    this.#update(cluster, holding, () => {
      for (const slot of unread) if (slot.chunk) holding.add(slot);
    });
  }

  #holdingOf({ id }: Cluster): Holding {
    const holding = this.#holdings.get(id) ?? new Holding();
    this.#holdings.delete(id);
    this.#holdings.set(id, holding);
    return holding;
  }

  /** Changes a holding and keeps the total true. One that was let go during a load returns, unless it was replaced. */
  #update({ id }: Cluster, holding: Holding, change: () => void): void {
    if (!this.#holdings.has(id)) {
      this.#holdings.set(id, holding);
      this.#cost += holding.cost;
    }
    if (this.#holdings.get(id) !== holding) return;
    this.#account(holding, change);
    this.#makeRoom(holding, 0);
  }

  #account(holding: Holding, change: () => void): void {
    const before = holding.cost;
    change();
    this.#cost += holding.cost - before;
  }

  /** Other clusters go first, and then whatever this one holds that its present does not use. */
  #makeRoom(own: Holding, more: number): void {
    if (this.#cost + more <= this.limit) return;
    let ownId: string | undefined;
    for (const [id, holding] of this.#holdings) {
      if (holding === own) ownId = id;
      else if (this.#cost + more > this.limit) this.#drop(id, holding);
    }
    if (ownId === undefined || this.#cost + more <= this.limit) return;
    this.#account(own, () => own.prune());
    if (this.#cost + more <= this.limit) return;
    this.#account(own, () => {
      own.keep(new Map());
      own.prune();
    });
  }

  #drop(id: string, holding: Holding): void {
    this.#holdings.delete(id);
    this.#cost -= holding.cost;
  }
}
