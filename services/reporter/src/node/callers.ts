import type { ProbeRequest } from '../probing/message.ts';
import { monotonic, SECOND } from '../support/time.ts';

/** Every probe of a peer's sweep carries its request, and a sweep lasts about this long. */
const SAME_CALL_MS = 2 * SECOND;
/** However many peers call, or however often one call is replayed, the node collects everything at most this often. */
const ANSWER_GAP_MS = 2 * SECOND;

/** The peers that have asked this node to look again and report. */
export class Callers {
  readonly #recent = new Map<string, { failing: boolean; at: number }>();
  #waiting = new Map<string, { failing: boolean }>();
  #answeredAt = -Infinity;

  /** Returns whether it is a new call. */
  add(request: Pick<ProbeRequest, 'from' | 'failing'>): boolean {
    const call = { failing: request.failing === true, at: monotonic() };
    for (const [peer, { at }] of this.#recent) if (call.at - at > SAME_CALL_MS) this.#recent.delete(peer);
    if (this.#recent.get(request.from)?.failing === call.failing) return false;
    this.#recent.set(request.from, call);
    this.#waiting.set(request.from, call);
    return true;
  }

  get areWaiting(): boolean {
    return this.#waiting.size > 0 && monotonic() - this.#answeredAt >= ANSWER_GAP_MS;
  }

  take(): Map<string, { failing: boolean }> {
    if (!this.areWaiting) return new Map();
    const waiting = this.#waiting;
    this.#waiting = new Map();
    this.#answeredAt = monotonic();
    return waiting;
  }
}
