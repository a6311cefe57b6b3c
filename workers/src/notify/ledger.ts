// Routing's work on a batch, done in memory, so that a storm costs a few statements and not a few for each incident.
import {
  advance,
  afterTelling,
  begin,
  type Conversation,
  type IncidentState,
  muting,
  nextOwed,
  recipientsOf,
  type Situation,
} from '@podpath/alerts';
import type { Channel, ConversationRow, IncidentEvent, NewDelivery, Silence, Thread } from '@podpath/store';

interface Loaded {
  channels: Channel[];
  silences: Silence[];
  conversations: Conversation[];
  threads: Thread[];
  now: number;
}

function incidentState(event: IncidentEvent): IncidentState {
  const { type, cluster, incidentId, finding, blame, openedAt, acknowledged, at } = event;
  const reason = event.clusterDeleted ? 'cluster-deleted' : (event.closedAs ?? 'recovered');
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

function threadKey(conversationId: string, channelId: string): string {
  return `${conversationId} ${channelId}`;
}

export class Ledger {
  readonly changedConversations = new Map<string, ConversationRow>();
  readonly changedThreads = new Map<string, Thread>();
  readonly deliveries: NewDelivery[] = [];
  readonly #loaded: Loaded;
  readonly #conversations: Map<string, Conversation>;
  readonly #threads: Map<string, Thread>;

  constructor(loaded: Loaded) {
    this.#loaded = loaded;
    this.#conversations = new Map(loaded.conversations.map((each) => [each.alert.incidentId, each]));
    this.#threads = new Map(loaded.threads.map((each) => [threadKey(each.conversationId, each.channelId), each]));
  }

  apply(event: IncidentEvent): void {
    const { now } = this.#loaded;
    const incident = incidentState(event);
    const known = [...this.#conversations.values()];
    if (event.type === 'incident.opened') {
      this.#tell(begin(incident, known, now));
      return;
    }
    const conversation = known.find(({ alert }) => alert.latestIncidentId === event.incidentId);
    // An incident's resolution is its last word.
    if (!conversation || conversation.alert.resolution) return;
    // A flapping fault stays acknowledged through its later incidents.
    const { acknowledged } = event.type === 'incident.acknowledged' ? event : conversation.alert;
    const notable = event.type === 'incident.updated' && event.notify;
    this.#tell(advance(conversation, { ...incident, acknowledged }, notable, now));
  }

  /** For a conversation whose time has come. One that an event has just changed has been seen to. */
  review(conversation: Conversation): void {
    if (!this.changedConversations.has(conversation.alert.incidentId)) this.#tell(conversation);
  }

  #tell(conversation: Conversation): void {
    const { channels, silences, now } = this.#loaded;
    const { alert, closesAt } = conversation;
    const { incidentId: id, latestIncidentId, cluster } = alert;
    const muted = muting(silences, alert, now)?.until;
    const recipients = new Set(recipientsOf(channels, alert));
    const dueAt = Math.min(
      ...channels.map((channel) => this.#tellChannel(conversation, channel, recipients.has(channel), muted)),
    );
    this.#conversations.set(id, conversation);
    this.changedConversations.set(id, {
      id,
      clusterId: cluster.id,
      latestIncidentId,
      state: conversation,
      closesAt,
      dueAt: Number.isFinite(dueAt) ? dueAt : null,
    });
  }

  /** Queues what the channel is owed now, and returns when it is next owed something. */
  #tellChannel(conversation: Conversation, channel: Channel, isRecipient: boolean, muted: number | undefined): number {
    const { now } = this.#loaded;
    const { alert } = conversation;
    const ids = { conversationId: alert.incidentId, channelId: channel.id };
    const key = threadKey(ids.conversationId, ids.channelId);
    const situation = (told?: Thread): Situation => ({
      conversation,
      channel,
      isRecipient,
      told,
      openingFailed: told?.opening === 'failed',
      silencedUntil: muted,
    });

    let thread = this.#threads.get(key);
    const owed = nextOwed(situation(thread), now);
    if (owed?.at === now) {
      const { kind } = owed;
      const opening = kind === 'opened' || !thread ? 'pending' : thread.opening;
      thread = {
        ...ids,
        ...afterTelling(kind, situation(thread), now),
        opening,
        memory: thread?.memory ?? null,
      };
      this.#threads.set(key, thread);
      this.changedThreads.set(key, thread);
      const { cluster, finding, latestIncidentId } = alert;
      this.deliveries.push({
        ...ids,
        kind,
        alert: { ...alert, silencedUntil: muted },
        subject: {
          cluster: { id: cluster.id, name: cluster.name },
          finding: { rule: finding.rule, summary: finding.summary },
        },
        incidentId: latestIncidentId,
        clusterLabels: cluster.labels,
      });
    }
    return nextOwed(situation(thread), now)?.at ?? Infinity;
  }
}
