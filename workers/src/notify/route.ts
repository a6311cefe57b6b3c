// Turns an organisation's incident events, and its conversations that are due, into deliveries, in one transaction.
import {
  advance,
  afterTelling,
  begin,
  type Conversation,
  FLAP_WINDOW_MS,
  type IncidentState,
  nextOwed,
  type Situation,
  silencedUntil,
} from '@podpath/alerts';
import {
  activeSilences,
  type Channel,
  conversationOf,
  conversationsClosedSince,
  dueConversations,
  enabledChannels,
  type IncidentEvent,
  type OrgContext,
  queueDelivery,
  type Silence,
  saveConversation,
  type Thread,
  takeEvents,
  threadsOf,
  withAlertLock,
} from '@podpath/store';

/** Keeps the transaction, and so the wait of the first alert in it, short. */
const BATCH = 50;

interface Audience {
  channels: Channel[];
  silences: Silence[];
}

export interface Routed {
  /** The channels that have something new to send. */
  channelIds: Set<string>;
  more: boolean;
}

function incidentState(event: IncidentEvent): IncidentState {
  const { type, cluster, incidentId, finding, blame, openedAt, acknowledged, at } = event;
  const reason = event.clusterDeleted ? 'cluster-deleted' : 'recovered';
  return {
    cluster,
    incidentId,
    finding,
    upgrade: blame?.upgrade ?? null,
    changes: blame?.changes ?? [],
    openedAt,
    acknowledged,
    resolution: type === 'incident.resolved' ? { at, reason } : undefined,
  };
}

async function applyEvent(tx: OrgContext, event: IncidentEvent): Promise<Conversation | undefined> {
  const incident = incidentState(event);
  const now = tx.now();
  if (event.type === 'incident.opened') {
    const recent = await conversationsClosedSince(tx, event.cluster.id, now - FLAP_WINDOW_MS);
    return begin(incident, recent as Conversation[], now);
  }
  const conversation = (await conversationOf(tx, event.incidentId)) as Conversation | undefined;
  // An incident's resolution is its last word.
  if (!conversation || conversation.alert.resolution) return undefined;
  // A flapping fault stays acknowledged through its later incidents.
  const { acknowledged } = event.type === 'incident.acknowledged' ? event : conversation.alert;
  return advance(conversation, { ...incident, acknowledged }, event.type === 'incident.updated' && event.notify, now);
}

/** Saves the conversation and queues what each channel is owed of it. Returns the channels that got something. */
async function tell(tx: OrgContext, conversation: Conversation, { channels, silences }: Audience): Promise<string[]> {
  const { alert, closesAt } = conversation;
  const now = tx.now();
  const threads = new Map((await threadsOf(tx, alert.incidentId)).map((thread) => [thread.channelId, thread]));
  const muted = silencedUntil(silences, alert, now);
  const situationOf = (channel: Channel, told?: Omit<Thread, 'memory'>): Situation => ({
    conversation,
    channel,
    told,
    openingFailed: told?.opening === 'failed',
    silencedUntil: muted,
  });

  const messages = [];
  let dueAt = Infinity;
  for (const channel of channels) {
    const before = threads.get(channel.id);
    const situation = situationOf(channel, before);
    let owed = nextOwed(situation, now);
    if (owed?.at === now) {
      const { kind } = owed;
      const opening = kind === 'opened' || !before ? 'pending' : before.opening;
      const thread = {
        ...afterTelling(kind, situation, now),
        opening,
        conversationId: alert.incidentId,
        channelId: channel.id,
      };
      messages.push({ thread, kind });
      owed = nextOwed(situationOf(channel, thread), now);
    }
    dueAt = Math.min(dueAt, owed?.at ?? Infinity);
  }

  await saveConversation(tx, {
    id: alert.incidentId,
    clusterId: alert.cluster.id,
    latestIncidentId: alert.latestIncidentId,
    state: conversation,
    closesAt,
    dueAt: Number.isFinite(dueAt) ? dueAt : null,
  });
  for (const { thread, kind } of messages) {
    await queueDelivery(tx, thread, { kind, alert, clusterLabels: alert.cluster.labels });
  }
  return messages.map(({ thread }) => thread.channelId);
}

export function route(ctx: OrgContext): Promise<Routed> {
  return withAlertLock(ctx, async (tx) => {
    const audience = { channels: await enabledChannels(tx), silences: await activeSilences(tx) };
    const told: string[] = [];

    const events = await takeEvents(tx, BATCH);
    for (const event of events) {
      const conversation = await applyEvent(tx, event);
      if (conversation) told.push(...(await tell(tx, conversation, audience)));
    }
    // Timers wait for the events, or a reminder could go out for an incident that has already resolved.
    if (events.length === BATCH) return { channelIds: new Set(told), more: true };

    const due = (await dueConversations(tx, BATCH)) as Conversation[];
    for (const conversation of due) told.push(...(await tell(tx, conversation, audience)));
    return { channelIds: new Set(told), more: due.length === BATCH };
  });
}
