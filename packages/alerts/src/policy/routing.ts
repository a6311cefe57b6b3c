// Compares a conversation with what one channel was told of it, and says what that channel is owed.
// It looks at state, not at events, so the end of a silence or a mended channel needs no case of its own.
import type { DestinationKind } from '../destination.ts';
import type { MessageKind } from '../message.ts';
import type { Conversation } from './conversation.ts';
import { TRAITS } from './traits.ts';

/** Details of a finding can change with every evaluation; an edit that wakes nobody can wait this long. */
const REFRESH_GAP_MS = 15_000;

export interface RoutedChannel {
  kind: DestinationKind;
  remindAfterSeconds: number | null;
  createdAt: number;
}

/** What has been queued for one channel about one conversation. */
export interface Told {
  revision: number;
  edition: number;
  acknowledged: boolean;
  resolved: boolean;
  /** The last message that could wake someone. */
  notifiedAt: number;
  sentAt: number;
  /** The end of the silence that muted it at the last message. */
  silencedUntil: number | null;
}

export interface Situation {
  conversation: Conversation;
  channel: RoutedChannel;
  /** Whether the filters send this alert to the channel. One that was told stays told, whatever they say later. */
  isRecipient: boolean;
  told?: Told;
  /** The receiver refused the opening, so it knows nothing yet. */
  openingFailed?: boolean;
  silencedUntil?: number;
}

export interface Owed {
  kind: MessageKind;
  at: number;
}

function notBefore(time: number, { kind, at }: Owed): Owed {
  return { kind, at: Math.max(at, time) };
}

function reminderAfter(time: number, { kind, remindAfterSeconds }: RoutedChannel): number | undefined {
  return remindAfterSeconds && !TRAITS[kind].keepsAlerts ? time + remindAfterSeconds * 1000 : undefined;
}

/** A new channel hears of what is open already at its next change or reminder. One that gets no reminders hears at once. */
function openingTime({ conversation, channel }: Situation, now: number): number {
  const isNews = conversation.changedAt >= channel.createdAt;
  return isNews ? now : (reminderAfter(channel.createdAt, channel) ?? now);
}

/** The next message that wakes someone, if no silence were in the way. */
function nextNews(situation: Situation, now: number): Owed | undefined {
  const { conversation, channel, told, openingFailed } = situation;
  const { alert } = conversation;
  if (alert.resolution) return undefined;
  if (!told) return situation.isRecipient ? { kind: 'opened', at: openingTime(situation, now) } : undefined;
  if (told.revision < conversation.revision) return { kind: openingFailed ? 'opened' : 'updated', at: now };
  const at = alert.acknowledged ? undefined : reminderAfter(told.notifiedAt, channel);
  return at === undefined ? undefined : { kind: openingFailed ? 'opened' : 'reminder', at };
}

/** Messages that keep a receiver's picture true. No silence holds these back. */
function upkeep({ conversation, channel, openingFailed, silencedUntil }: Situation, told: Told, now: number): Owed[] {
  const { alert, closesAt, edition } = conversation;
  const { showsAcknowledgement, refreshes, resendEveryMs, keepsSilences } = TRAITS[channel.kind];
  const owed: Owed[] = closesAt ? [{ kind: 'resolved', at: closesAt }] : [];
  if (resendEveryMs) owed.push({ kind: openingFailed ? 'opened' : 'refresh', at: told.sentAt + resendEveryMs });
  if (closesAt || openingFailed) return owed;
  if (keepsSilences && (told.silencedUntil ?? undefined) !== silencedUntil) owed.push({ kind: 'refresh', at: now });
  if (showsAcknowledgement && alert.acknowledged && !told.acknowledged) owed.push({ kind: 'acknowledged', at: now });
  if (refreshes && told.edition < edition) owed.push({ kind: 'refresh', at: told.sentAt + REFRESH_GAP_MS });
  return owed;
}

/** The channel's next message and its time, which is `now` if it is due. Of several that are due, the weightiest. */
export function nextOwed(situation: Situation, now: number): Owed | undefined {
  const { told, silencedUntil = now } = situation;
  if (told?.resolved) return undefined;
  const news = nextNews(situation, now);
  const owed = [...(news ? [notBefore(silencedUntil, news)] : []), ...(told ? upkeep(situation, told, now) : [])];
  const [next] = owed.map((message) => notBefore(now, message)).sort((a, b) => a.at - b.at);
  return next;
}

/** What the channel has been told once a message of this kind is queued. */
export function afterTelling(kind: MessageKind, { conversation, told, silencedUntil }: Situation, now: number): Told {
  const isUpkeep = told && (kind === 'refresh' || kind === 'acknowledged');
  return {
    revision: isUpkeep ? told.revision : conversation.revision,
    edition: conversation.edition,
    acknowledged: conversation.alert.acknowledged && (kind === 'acknowledged' || told?.acknowledged === true),
    resolved: kind === 'resolved',
    notifiedAt: isUpkeep ? told.notifiedAt : now,
    sentAt: now,
    silencedUntil: silencedUntil ?? null,
  };
}
