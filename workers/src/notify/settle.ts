// Records a round of sending: each attempt, what follows from it, and the health of the channel.
import { afterAttempt, type Outcome, type Verdict } from '@podpath/alerts';
import {
  audit,
  type Channel,
  type Delivery,
  type DueDelivery,
  holdDeliveries,
  nextDeliveryAt,
  type OrgContext,
  recordAttempt,
  releaseChannel,
  resumeDeliveries,
  setChannelHealth,
  skipDeliveries,
  updateThread,
  withAlertLock,
} from '@podpath/store';

export interface Sent extends DueDelivery {
  outcome: Outcome;
  at: number;
  durationMs: number;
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

async function record(tx: OrgContext, channel: Channel, sent: Sent): Promise<Verdict> {
  const { delivery, thread, outcome, at, durationMs } = sent;
  const number = delivery.attemptCount + 1;
  const attempt = { outcome, number, queuedAt: delivery.queuedAt, channelFailingSince: channel.failingSince };
  const verdict = afterAttempt(attempt, tx.now(), Math.random());

  const { result, status: httpStatus = null, error = null } = outcome;
  await recordAttempt(
    tx,
    { deliveryId: delivery.id, number, at, durationMs, result, httpStatus, error },
    { status: STATUS_AFTER[verdict.next], dueAt: verdict.next === 'retry' ? verdict.at : tx.now() },
  );
  if (thread && verdict.next === 'done') {
    await updateThread(tx, thread, { opening: 'delivered', memory: outcome.memory ?? thread.memory });
  } else if (thread?.opening === 'pending' && verdict.next === 'fail') {
    await updateThread(tx, thread, { opening: 'failed', memory: null });
  }
  return verdict;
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

    let { disabledReason } = channel;
    let pausedUntil = round.waitUntil ?? tx.now();
    for (const entry of sent) {
      const verdict = await record(tx, channel, entry);
      if (verdict.next === 'retry' && verdict.pauseChannel) pausedUntil = Math.max(pausedUntil, verdict.at);
      if (verdict.next === 'disable') disabledReason ??= verdict.reason;
    }
    await skipDeliveries(
      tx,
      round.skipped.map(({ delivery }) => delivery.id),
    );

    const failingSince = isWorking ? null : (channel.failingSince ?? sent[0]?.at ?? null);
    await setChannelHealth(tx, channel, { disabledReason, failingSince, pausedUntil, refilledAt: round.refilledAt });
    if (disabledReason !== channel.disabledReason) await audit(tx, 'channel.disabled', channel, { disabledReason });
    if (disabledReason !== null) await holdDeliveries(tx, channel);

    const nextAt = await nextDeliveryAt(tx, channel);
    return nextAt && Math.max(nextAt, pausedUntil);
  });
}
