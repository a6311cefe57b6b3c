// What a channel sends next. A paced one has a small allowance of messages; past it, those waiting share a digest.
import type { DestinationKind } from '../destination.ts';
import type { Message } from '../message.ts';
import type { Batch } from '../senders/sender.ts';
import { fitDigest, MAX_DIGEST_INCIDENTS } from '../slack/digest.ts';
import { TRAITS } from './traits.ts';

const BURST = 5;
const REFILL_MS = 10_000;
const PARALLEL_REQUESTS = 16;

/** How many of its due messages a round of this kind of channel can use. */
export function roundSize(kind: DestinationKind): number {
  return TRAITS[kind].paced ? MAX_DIGEST_INCIDENTS : PARALLEL_REQUESTS;
}

export interface Round<M extends Message> {
  /** Each is one request; they may run side by side. */
  batches: Batch<M>[];
  /** When the channel's allowance will be whole again. */
  refilledAt: number | null;
  /** Set if nothing may be sent before this time. */
  waitUntil?: number;
}

/** An edit, or a reply inside a thread, does not show in the channel. */
function staysInThread({ memory, kind }: Message): boolean {
  return kind === 'refresh' || (Boolean(memory) && kind !== 'reminder' && kind !== 'opened');
}

/** `due` holds at most one message of each incident, oldest first. */
export function planRound<M extends Message>(
  channel: { kind: DestinationKind; refilledAt: number | null },
  due: readonly M[],
  now: number,
): Round<M> {
  const { refilledAt } = channel;
  if (!TRAITS[channel.kind].paced) {
    return { batches: due.map((message) => [message]), refilledAt };
  }

  const debtMs = Math.max(0, (refilledAt ?? now) - now);
  const allowance = BURST - Math.ceil(debtMs / REFILL_MS);
  const visible = due.filter((message) => !staysInThread(message));
  const [first, ...rest] = visible.length <= allowance ? visible.slice(0, 1) : fitDigest(visible);
  if (first && allowance > 0) {
    return { batches: [[first, ...rest]], refilledAt: now + debtMs + REFILL_MS };
  }

  const reply = due.find(staysInThread);
  if (reply) return { batches: [[reply]], refilledAt };
  const waitUntil = first && now + debtMs - (BURST - 1) * REFILL_MS;
  return { batches: [], refilledAt, waitUntil };
}
