import type { Job, Outcome } from '../probing/target.ts';
import { lateMs } from '../support/lateness.ts';
import { atMost, monotonic } from '../support/time.ts';
import { burstOf, silenceToFailMs, singleOf } from './bursts.ts';
import type { Results } from './results.ts';
import { dueTargets } from './schedule.ts';
import type { PlannedTarget } from './targets.ts';

/**
 * Runs jobs from the right side, pod or host. A job that could not be judged has no outcome. With `earlyAfterMs`, jobs
 * that have ended by then do not wait for the others.
 */
export type Dispatch = (jobs: Job[], earlyAfterMs?: number) => Promise<Outcome | undefined>[];

/** What measures loss and latency beside the prober. */
export interface Observer {
  /** Called for each single, scheduled try. Bursts would exaggerate the loss. */
  onSample(planned: PlannedTarget, outcome: Outcome): void;
  /** Called when a round has met a surprise, and sets out to confirm it. */
  onSurprise(): void;
  /** The share of tries that have lately been lost on the way to this target. */
  lossTowards(planned: PlannedTarget): number;
}

/** Peers that asked this node to look again, and whether they said that their probes fail. */
export type Callers = ReadonlyMap<string, { failing: boolean }>;

/** A scheduled try that is unanswered after this long, or twice the slowest round trip, has its burst begun.
 * A node that is short of CPU waits longer. */
const OVERDUE_MS = 200;
/** For the pod probe's early outcomes to cross the channel. */
const CHANNEL_MS = 50;
/** A sweep may find more peers that have changed, and those get one of their own. */
const MAX_SWEEPS = 3;

function peersOf(targets: readonly PlannedTarget[]): string[] {
  return targets.flatMap(({ peer }) => peer?.node ?? []);
}

/** Probes in three steps: a round notices, a burst confirms, and a sweep gathers the whole picture. */
export class Prober {
  readonly #results: Results;
  readonly #dispatch: Dispatch;
  readonly #observer: Observer;
  /** The lossy targets whose last burst went unanswered. */
  readonly #silentSince = new WeakMap<PlannedTarget, number>();
  /** Nodes start their turns at different places, so that between them they soon cover every peer and kind. */
  #round = Math.floor(Math.random() * 1000);

  constructor(results: Results, dispatch: Dispatch, observer: Observer) {
    this.#results = results;
    this.#dispatch = dispatch;
    this.#observer = observer;
  }

  /** Returns the targets that are confirmed to have failed or recovered. */
  async round(): Promise<PlannedTarget[]> {
    const due = dueTargets(this.#results, this.#round++);
    const slowestMs = Math.max(0, ...due.map((planned) => this.#results.rttMs(planned) ?? 0));
    const overdueMs = Math.max(OVERDUE_MS, 2 * slowestMs) + 4 * lateMs();
    const outcomes = this.#dispatch(this.#jobs(due, 'single'), overdueMs);
    const judged = new Set<PlannedTarget>();
    const surprises = new Set<PlannedTarget>();
    const sampled = Promise.all(
      due.map(async (planned, index) => {
        const outcome = await outcomes[index];
        const isInBurst = surprises.has(planned);
        judged.add(planned);
        if (!outcome) return;
        if (planned.target.kind !== 'tunnel') this.#observer.onSample(planned, outcome);
        if (isInBurst) return;
        if (outcome.passed === this.#isExpectedToPass(planned)) this.#record(planned, outcome);
        else surprises.add(planned);
      }),
    );
    await atMost(overdueMs + CHANNEL_MS, sampled);
    // A first try gets its whole second: nothing is known of how long that path takes.
    const overdue = due.filter((planned) => !judged.has(planned) && this.#results.passes(planned));
    if (overdue.length === 0 && surprises.size === 0) await sampled;
    for (const planned of overdue) surprises.add(planned);
    // `pod` goes along, since it shows whether a peer that answers no datagrams is merely starved.
    const peers = new Set(peersOf([...surprises]));
    const suspects = this.#results.targets.filter(
      (planned) => surprises.has(planned) || (planned.target.kind === 'pod' && peers.has(planned.peer?.node ?? '')),
    );
    if (suspects.length > 0) this.#observer.onSurprise();
    const changed = await this.#burst(suspects, this.#jobs(suspects, 'burst'));
    await sampled;
    return changed;
  }

  /** Tries every kind towards the peers concerned and every kind that has no peer, and asks those peers to do the same. */
  async sweep(changed: readonly PlannedTarget[], callers: Callers): Promise<void> {
    const awake = new Set<string>();
    let news = changed;
    let peers = new Set([...peersOf(changed), ...callers.keys()]);
    for (let sweeps = 0; sweeps < MAX_SWEEPS; sweeps++) {
      const troubled = this.#results.troubledPeers();
      const kinds = new Set(['pod', ...news.map(({ target }) => target.kind)]);
      const targets = this.#results.targets.filter(({ target, peer }) => {
        if (!peer) return true;
        if (target.kind !== 'tunnel') return peers.has(peer.node) || kinds.has(target.kind);
        return troubled.get(peer.node)?.podFails || callers.get(peer.node)?.failing;
      });
      const toWake = new Set(peersOf(news));
      const jobs = this.#jobs(targets, 'burst', callers, toWake);
      for (const peer of peers) awake.add(peer);
      news = await this.#burst(targets, jobs);
      // A fault that began during the sweep leaves passes from just before it, which would point at the wrong cause.
      const cutOff = peersOf(news.filter((planned) => planned.target.kind === 'pod' && !this.#results.passes(planned)));
      peers = new Set([...cutOff, ...peersOf(news).filter((peer) => !awake.has(peer))]);
      if (peers.size === 0 && !news.some((planned) => this.#failsAlone(planned) && !kinds.has(planned.target.kind)))
        return;
    }
  }

  /** Such as large packets only. Whether the other peers fail that way too tells which end is at fault. */
  #failsAlone(planned: PlannedTarget): boolean {
    const { peer, target } = planned;
    if (!peer || target.kind === 'tunnel' || this.#results.passes(planned)) return false;
    return !this.#results.troubledPeers().get(peer.node)?.podFails;
  }

  #isExpectedToPass(planned: PlannedTarget): boolean {
    return this.#results.passes(planned) ?? true;
  }

  #jobs(targets: readonly PlannedTarget[], size: 'single' | 'burst', callers?: Callers, toWake?: Set<string>): Job[] {
    const troubled = this.#results.troubledPeers();
    return targets.map((planned) => {
      const peer = planned.peer?.node;
      const failing = peer !== undefined && (troubled.has(peer) || callers?.get(peer)?.failing);
      const wake = peer !== undefined && toWake?.has(peer);
      const state = {
        kind: planned.target.kind,
        passes: this.#results.passes(planned),
        podFails: troubled.get(peer ?? '')?.podFails === true,
      };
      return {
        target: planned.target,
        ...(size === 'burst' ? burstOf(state, this.#observer.lossTowards(planned)) : singleOf(state.kind)),
        expectPass: this.#isExpectedToPass(planned),
        rttMs: this.#results.rttMs(planned),
        failing: failing || undefined,
        wake: wake || undefined,
      };
    });
  }

  /** A peer that is too starved to answer over TCP loses datagrams too, and that says nothing of the network. */
  async #send(jobs: Job[]): Promise<(Outcome | undefined)[]> {
    const outcomes = await Promise.all(this.#dispatch(jobs));
    const stalled = new Set(jobs.filter((_, index) => outcomes[index]?.stalled).map(({ target }) => target.to));
    return jobs.map(({ target }, index) => {
      const isDatagram = target.kind === 'pod-udp' || target.kind === 'pod-large';
      return isDatagram && stalled.has(target.to) ? undefined : outcomes[index];
    });
  }

  async #burst(targets: readonly PlannedTarget[], jobs: Job[]): Promise<PlannedTarget[]> {
    const outcomes = await this.#send(jobs);
    return targets.filter((planned, index) => {
      const outcome = outcomes[index];
      return outcome !== undefined && this.#record(planned, outcome);
    });
  }

  /** Returns whether that is news. */
  #record(planned: PlannedTarget, outcome: Outcome): boolean {
    const waitMs = this.#results.passes(planned) ? silenceToFailMs(this.#observer.lossTowards(planned)) : 0;
    if (!outcome.passed && waitMs > 0) {
      const since = this.#silentSince.get(planned) ?? monotonic();
      this.#silentSince.set(planned, since);
      if (monotonic() - since < waitMs) return false;
    }
    this.#silentSince.delete(planned);
    return this.#results.record(planned, outcome);
  }
}
