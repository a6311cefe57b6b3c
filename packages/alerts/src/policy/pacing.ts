// What a channel sends next. A paced one has a small allowance of messages; past it, those waiting share a digest.
import type { DestinationKind } from '../destination.ts';
import type { Message } from '../message.ts';
import type { Batch } from '../senders/sender.ts';
import { fitDigest } from '../slack/digest.ts';
import { TRAITS } from './traits.ts';

const BURST = 5;
const REFILL_MS = 10_000;
const PARALLEL_REQUESTS = 16;

export interface Round<M extends Message> {
  /** Each is one request; they may run side by side. */
  batches: Batch<M>[];
  /** When the channel's allowance will be whole again. */
  refilledAt: Date | null;
  /** Set if nothing may be sent before this time. */
  waitUntil?: Date;
}

/** A reply inside a thread does not show in the channel. */
function staysInThread({ memory, kind }: Message): boolean {
  return Boolean(memory) && kind !== 'reminder' && kind !== 'opened';
}

/** `due` holds at most one message of each incident, oldest first. */
export function planRound<M extends Message>(
  channel: { kind: DestinationKind; refilledAt: Date | null },
  due: readonly M[],
  now: Date,
): Round<M> {
  const { refilledAt } = channel;
  if (!TRAITS[channel.kind].paced) {
    return { batches: due.slice(0, PARALLEL_REQUESTS).map((message) => [message]), refilledAt };
  }

  const debtMs = Math.max(0, (refilledAt ?? now).getTime() - now.getTime());
  const allowance = BURST - Math.ceil(debtMs / REFILL_MS);
  const visible = due.filter((message) => !staysInThread(message));
  const [first, ...rest] = visible.length <= allowance ? visible.slice(0, 1) : fitDigest(visible);
  if (first && allowance > 0) {
    return { batches: [[first, ...rest]], refilledAt: new Date(now.getTime() + debtMs + REFILL_MS) };
  }

  const reply = due.find(staysInThread);
  if (reply) return { batches: [[reply]], refilledAt };
  const waitUntil = first && new Date(now.getTime() + debtMs - (BURST - 1) * REFILL_MS);
  return { batches: [], refilledAt, waitUntil };
}
