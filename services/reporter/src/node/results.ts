import type { ProbeResult } from '@podpath/snapshot/wire';
import { type Outcome, runsOnHost, type Target } from '../probing/target.ts';
import type { PlannedTarget } from './targets.ts';

export interface PassHistory {
  has(target: Target): boolean;
  add(target: Target): void;
}

/** The confirmed state of each planned target, and the `probes` fact that follows from them. */
export class Results {
  readonly #history: PassHistory;
  /** For each target that has been tried, how many times in a row it has failed. */
  readonly #failures = new Map<string, number>();
  readonly #rttMs = new Map<string, number>();
  #targets: readonly PlannedTarget[] = [];

  constructor(history: PassHistory) {
    this.#history = history;
  }

  get targets(): readonly PlannedTarget[] {
    return this.#targets;
  }

  /** Forgets whatever is no longer planned. */
  retarget(targets: readonly PlannedTarget[]): void {
    this.#targets = targets;
    const ids = new Set(targets.map(({ id }) => id));
    for (const id of this.#failures.keys()) if (!ids.has(id)) this.#failures.delete(id);
    for (const id of this.#rttMs.keys()) if (!ids.has(id)) this.#rttMs.delete(id);
  }

  /** Undefined until it has been tried. */
  passes({ id }: PlannedTarget): boolean | undefined {
    return this.#failures.has(id) ? this.#failures.get(id) === 0 : undefined;
  }

  failuresInARow({ id }: PlannedTarget): number {
    return this.#failures.get(id) ?? 0;
  }

  /** About how long an answer takes. Undefined until one has come. */
  rttMs({ id }: PlannedTarget): number | undefined {
    return this.#rttMs.get(id);
  }

  /** It falls at once and rises by steps, so that one late answer does not slow the next burst. */
  #noteRtt({ id }: PlannedTarget, ms: number): void {
    this.#rttMs.set(id, Math.min(ms, 2 * (this.#rttMs.get(id) ?? ms) + 10));
  }

  /** Returns whether that is news. A first pass is none, nor is a filtered port on a peer that is only visited. */
  record(planned: PlannedTarget, { passed, rttMicros, stalled }: Outcome): boolean {
    if (rttMicros !== undefined && !stalled) this.#noteRtt(planned, rttMicros / 1000);
    const changed = passed !== (this.passes(planned) ?? true);
    const wasFault = this.isFault(planned);
    this.#failures.set(planned.id, passed ? 0 : this.failuresInARow(planned) + 1);
    if (passed) this.#history.add(planned.target);
    if (planned.target.kind === 'tunnel') return false;
    return changed && (!planned.peer?.rotating || wasFault || this.isFault(planned));
  }

  /** A failure that matters by itself. Clouds and host firewalls filter much else, from the first day on. */
  isFault(planned: PlannedTarget): boolean {
    const { target, peer } = planned;
    if (this.passes(planned) !== false || target.kind === 'host' || target.kind === 'tunnel') return false;
    if (this.#history.has(target)) return true;
    if (target.kind === 'pod-large') return this.#history.has({ ...target, kind: 'pod-udp' });
    return target.kind === 'pod' ? peer !== undefined : target.kind === 'dns' || target.kind === 'service';
  }

  /** The peers towards which something that matters fails, and whether `pod` is among it. */
  troubledPeers(): Map<string, { podFails: boolean }> {
    const troubled = new Map<string, { podFails: boolean }>();
    for (const planned of this.#targets) {
      if (!planned.peer || !this.isFault(planned)) continue;
      const podFails = planned.target.kind === 'pod' || troubled.get(planned.peer.node)?.podFails === true;
      troubled.set(planned.peer.node, { podFails });
    }
    return troubled;
  }

  /** The peers whose machines answer at some address. */
  reachedHosts(): Set<string> {
    const passing = this.#targets.filter((planned) => planned.target.kind === 'host' && this.passes(planned));
    return new Set(passing.flatMap(({ peer }) => peer?.node ?? []));
  }

  /** Those of an earlier `reachedHosts` that now answer at none. */
  hostsLostSince(reached: ReadonlySet<string>): string[] {
    const still = this.reachedHosts();
    return [...reached].filter((peer) => !still.has(peer));
  }

  toFact(): ProbeResult[] {
    const troubled = this.troubledPeers();
    const podIsAlive = this.#targets.some((planned) => !runsOnHost(planned.target.kind) && this.passes(planned));
    return this.#targets.flatMap((planned): ProbeResult[] => {
      const { kind, to, address } = planned.target;
      const passed = this.passes(planned);
      const trouble = planned.peer && troubled.get(planned.peer.node);
      if (passed === undefined || (planned.peer?.rotating && !trouble)) return [];
      if (kind === 'tunnel') return trouble?.podFails && passed ? [{ kind, to, address, result: 'sent' }] : [];
      if (passed) return [{ kind, to, address, result: 'ok' }];
      if (this.#history.has(planned.target)) return [{ kind, to, address, result: 'fail' }];
      // A pod that reaches anything has crossed its gateway, so the host's firewall merely closes the reporter's port.
      if (kind === 'pod' && !planned.peer && podIsAlive) return [];
      return [{ kind, to, address, result: 'fail', neverPassed: true }];
    });
  }
}
