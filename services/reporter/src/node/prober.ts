import type { Job, Outcome, Target } from '../probing/target.ts';
import type { Results } from './results.ts';
import { dueTargets } from './schedule.ts';
import type { PlannedTarget } from './targets.ts';

/** Runs jobs from the right side, pod or host. A job that could not be judged has no outcome. */
export type Dispatch = (jobs: Job[]) => Promise<(Outcome | undefined)[]>;

/** Peers that asked this node to look again, and whether they said that their probes fail. */
export type Callers = ReadonlyMap<string, { failing: boolean }>;

const BURST_ATTEMPTS = 3;
/** A sweep may find more peers that have changed, and those get one of their own. */
const MAX_SWEEPS = 3;

function peersOf(targets: readonly PlannedTarget[]): string[] {
  return targets.flatMap(({ peer }) => peer?.node ?? []);
}

/** Probes in three steps: a round notices, a burst confirms, and a sweep gathers the whole picture. */
export class Prober {
  readonly #results: Results;
  readonly #dispatch: Dispatch;
  readonly #onSample: (target: Target, outcome: Outcome) => void;
  /** Nodes start their turns at different places, so that between them they soon cover every peer and kind. */
  #round = Math.floor(Math.random() * 1000);

  constructor(results: Results, dispatch: Dispatch, onSample: (target: Target, outcome: Outcome) => void) {
    this.#results = results;
    this.#dispatch = dispatch;
    this.#onSample = onSample;
  }

  /** Returns the targets that are confirmed to have failed or recovered. */
  async round(): Promise<PlannedTarget[]> {
    const due = dueTargets(this.#results, this.#round++);
    const outcomes = await this.#send(this.#jobs(due, 1));
    const surprises = due.filter((planned, index) => {
      const outcome = outcomes[index];
      if (!outcome) return false;
      // Only these single, scheduled tries are counted: bursts would exaggerate the loss.
      if (planned.target.kind !== 'tunnel') this.#onSample(planned.target, outcome);
      if (outcome.passed !== (this.#results.passes(planned) ?? true)) return true;
      this.#results.record(planned, outcome.passed);
      return false;
    });
    if (surprises.length === 0) return [];
    // A kind that is tried in turns may have changed towards the other peers too.
    const kinds = new Set(
      surprises.filter((planned) => this.#results.passes(planned) !== undefined).map(({ target }) => target.kind),
    );
    kinds.add('pod');
    const suspects = this.#results.targets.filter(
      (planned) => surprises.includes(planned) || (kinds.has(planned.target.kind) && planned.target.kind !== 'tunnel'),
    );
    return this.#burst(suspects, this.#jobs(suspects, BURST_ATTEMPTS));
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
      const jobs = this.#jobs(targets, BURST_ATTEMPTS, callers, toWake);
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

  #jobs(targets: readonly PlannedTarget[], attempts: number, callers?: Callers, toWake?: Set<string>): Job[] {
    const troubled = this.#results.troubledPeers();
    return targets.map((planned) => {
      const peer = planned.peer?.node;
      const failing = peer !== undefined && (troubled.has(peer) || callers?.get(peer)?.failing);
      const wake = peer !== undefined && toWake?.has(peer);
      return {
        target: planned.target,
        attempts,
        // Nothing answers a tunnel frame. Expecting it not to leave has the whole burst sent.
        expectPass: planned.target.kind !== 'tunnel' && (this.#results.passes(planned) ?? true),
        failing: failing || undefined,
        wake: wake || undefined,
      };
    });
  }

  /** A peer that is too starved to answer over TCP loses datagrams too, and that says nothing of the network. */
  async #send(jobs: Job[]): Promise<(Outcome | undefined)[]> {
    const outcomes = await this.#dispatch(jobs);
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
      return outcome !== undefined && this.#results.record(planned, outcome.passed);
    });
  }
}
