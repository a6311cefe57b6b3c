// Records a round of sending: each attempt, what follows from it, and the health of the channel.
import { afterAttempt, type Outcome, type Verdict } from '@podpath/alerts';
import {
  type AttemptRecord,
  audit,
  type Channel,
  type Delivery,
  type DueDelivery,
  holdDeliveries,
  nextDeliveryAt,
  type OrgContext,
  recordAttempts,
  releaseChannel,
  resumeDeliveries,
  reviewConversations,
  saveThreadOutcomes,
  setChannelHealth,
  skipDeliveries,
  type Thread,
  withAlertLock,
} from '@podpath/store';

export interface Sent extends DueDelivery {
  outcome: Outcome;
  at: number;
  durationMs: number;
}

interface Judged extends Sent {
  verdict: Verdict;
}

interface FinishedRound {
  sent: Sent[];
  skipped: DueDelivery[];
  refilledAt: number | null;
  waitUntil?: number;
}

const STATUS_AFTER: Record<Verdict['next'], Delivery['status']> = {
  done: 'delivered',
  retry: 'pending',
  fail: 'failed',
  disable: 'held',
};

function attemptRecord({ delivery, outcome, at, durationMs, verdict }: Judged): AttemptRecord {
  const { result, status: httpStatus = null, error = null } = outcome;
  return {
    attempt: { deliveryId: delivery.id, number: delivery.attemptCount + 1, at, durationMs, result, httpStatus, error },
    status: STATUS_AFTER[verdict.next],
    dueAt: verdict.next === 'retry' ? verdict.at : at,
  };
}

function changedThread({ thread, outcome, verdict }: Judged): Thread[] {
  if (thread && verdict.next === 'done')
    return [{ ...thread, opening: 'delivered', memory: outcome.memory ?? thread.memory }];
  return thread?.opening === 'pending' && verdict.next === 'fail' ? [{ ...thread, opening: 'failed' }] : [];
}

function judge(sent: Sent, { failingSince }: Channel, now: number): Judged {
  const {
    outcome,
    delivery: { attemptCount, queuedAt },
  } = sent;
  const attempt = { outcome, number: attemptCount + 1, queuedAt, channelFailingSince: failingSince };
  return { ...sent, verdict: afterAttempt(attempt, now, Math.random()) };
}

/** Returns when the channel is next due. */
export function settle(ctx: OrgContext, leased: Channel, round: FinishedRound): Promise<number | undefined> {
  return withAlertLock(ctx, async (tx) => {
    const channel = await releaseChannel(tx, leased);
    if (!channel) return undefined;

    // If the destination was replaced meanwhile, the old one's failures must not count against the new one.
    const isDelivered = ({ outcome }: Sent): boolean => outcome.result === 'delivered';
    const sent = channel.sealed === leased.sealed ? round.sent : round.sent.filter(isDelivered);
    const isWorking = sent.some(isDelivered);
    const isBack = isWorking && channel.failingSince !== null && channel.disabledReason === null;
    if (isBack) await resumeDeliveries(tx, channel);

    const judged = sent.map((entry) => judge(entry, channel, tx.now()));
    await recordAttempts(tx, judged.map(attemptRecord));
    await saveThreadOutcomes(tx, judged.flatMap(changedThread));

    let { disabledReason } = channel;
    let pausedUntil = round.waitUntil ?? tx.now();
    for (const { verdict } of judged) {
      if (verdict.next === 'retry' && verdict.pauseChannel) pausedUntil = Math.max(pausedUntil, verdict.at);
      if (verdict.next === 'disable') disabledReason ??= verdict.reason;
    }
    await skipDeliveries(
      tx,
      round.skipped.map(({ delivery }) => delivery.id),
    );

    const failingSince = isWorking ? null : (channel.failingSince ?? sent[0]?.at ?? null);
    await setChannelHealth(tx, channel, { disabledReason, failingSince, pausedUntil, refilledAt: round.refilledAt });
    if (disabledReason !== channel.disabledReason) {
      await audit(tx, 'channel.disabled', channel, { disabledReason });
      // A fallback may now be owed what this channel had.
      await reviewConversations(tx);
    }
    if (disabledReason !== null) await holdDeliveries(tx, channel);

    const nextAt = await nextDeliveryAt(tx, channel);
    return nextAt && Math.max(nextAt, pausedUntil);
  });
}
