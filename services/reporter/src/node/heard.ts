import type { HeardProbe } from '@podpath/snapshot/wire';
import type { ProbeRequest } from '../probing/message.ts';
import { monotonic, SECOND } from '../support/time.ts';

/** A troubled peer repeats each kind every 9 s, so this survives one lost repeat. */
const REMEMBER_MS = 20 * SECOND;
const MAX_ENTRIES = 1024;

/** The probes that reached this node from peers which say that theirs are failing. */
export class Heard {
  readonly #entries = new Map<string, { probe: HeardProbe; at: number }>();

  /** Returns whether the fact changed. */
  note({ kind, from, address, failing }: ProbeRequest): boolean {
    const sizeBefore = this.#entries.size;
    const id = `${from} ${kind} ${address}`;
    // Once the peer stops complaining, what it sent must not be taken for evidence in a later failure.
    if (!failing) this.#forget(({ probe }) => probe.from === from);
    else if (this.#entries.has(id) || sizeBefore < MAX_ENTRIES) {
      this.#entries.set(id, { probe: { kind, from, address }, at: monotonic() });
    }
    return this.#entries.size !== sizeBefore;
  }

  /** A peer that is cut off cannot take back its complaints, which would pass for proof that the underlay works. */
  forgetBefore(time: number, peers: readonly string[]): void {
    this.#forget(({ probe, at }) => at < time && peers.includes(probe.from));
  }

  toFact(): HeardProbe[] {
    this.#forget(({ at }) => monotonic() - at > REMEMBER_MS);
    return [...this.#entries].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, { probe }]) => probe);
  }

  #forget(isOver: (entry: { probe: HeardProbe; at: number }) => boolean): void {
    for (const [id, entry] of this.#entries) if (isOver(entry)) this.#entries.delete(id);
  }
}
