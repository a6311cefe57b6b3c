// Turns an organisation's incident events, and its conversations that are due, into deliveries, in one transaction.
import { FLAP_WINDOW_MS } from '@podpath/alerts';
import {
  activeSilences,
  conversationsFor,
  dueConversations,
  enabledChannels,
  type OrgContext,
  queueDeliveries,
  saveConversations,
  saveThreads,
  takeEvents,
  threadsOf,
  withAlertLock,
} from '@podpath/store';
import { Ledger } from './ledger.ts';
import { toConversation } from './stored.ts';

/** Keeps the transaction, and so the wait of the first alert in it, short. */
const BATCH = 100;

export interface Routed {
  /** The channels that have something new to send. */
  channelIds: Set<string>;
  more: boolean;
}

export function route(ctx: OrgContext): Promise<Routed> {
  return withAlertLock(ctx, async (tx) => {
    const events = await takeEvents(tx, BATCH);
    // Timers wait for the events, or a reminder could go out for an incident that has already resolved.
    const due = events.length < BATCH ? (await dueConversations(tx, BATCH)).map(toConversation) : [];
    if (events.length + due.length === 0) return { channelIds: new Set(), more: false };

    const now = tx.now();
    const conversations = [...due, ...(await conversationsFor(tx, events, now - FLAP_WINDOW_MS)).map(toConversation)];
    const ids = conversations.map(({ alert }) => alert.incidentId);
    const ledger = new Ledger({
      channels: await enabledChannels(tx),
      silences: await activeSilences(tx, now),
      threads: await threadsOf(tx, ids),
      conversations,
      now,
    });
    for (const event of events) ledger.apply(event);
    for (const conversation of due) ledger.review(conversation);

    await saveConversations(tx, [...ledger.changedConversations.values()]);
    await saveThreads(tx, [...ledger.changedThreads.values()]);
    await queueDeliveries(tx, ledger.deliveries);
    const channelIds = new Set(ledger.deliveries.map(({ channelId }) => channelId));
    return { channelIds, more: events.length === BATCH || due.length === BATCH };
  });
}
