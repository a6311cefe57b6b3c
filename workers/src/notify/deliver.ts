// One round of sending to one channel. Success is recorded after the send, so a crash repeats a message, never loses it.
import { setMaxListeners } from 'node:events';
import {
  type Batch,
  channelType,
  type Message,
  type Outcome,
  openDestination,
  planRound,
  roundSize,
  SEND_TIMEOUT_MS,
  send,
} from '@podpath/alerts';
import { findingInContext } from '@podpath/engine';
import { type Runtime, serviceUrl } from '@podpath/runtime';
import {
  type Channel,
  type DueDelivery,
  dueDeliveries,
  kubectlContextsOf,
  leaseChannel,
  type OrgContext,
  systemContext,
} from '@podpath/store';
import type { WorkerServices } from '../services.ts';
import { type Sent, settle } from './settle.ts';
import { toAlert } from './stored.ts';

/** Outlasts every request made under it, and is short enough that a dead worker's channel resumes within 30 s. */
const LEASE_MS = SEND_TIMEOUT_MS + 5_000;

/** At shutdown, requests under way get this long to finish, since cutting one off may cause a repeat. */
const SHUTDOWN_GRACE_MS = 2_000;

type DueMessage = Message & DueDelivery;

function toMessage({ delivery, thread }: DueDelivery): DueMessage {
  const { id, kind, createdAt, alert } = delivery;
  return { id, kind, createdAt, alert: toAlert(alert), memory: thread?.memory, delivery, thread };
}

/** Commands name the context that their cluster has when they are sent. */
async function inContext(ctx: OrgContext, messages: DueMessage[]): Promise<DueMessage[]> {
  if (messages.length === 0) return messages;
  const clusterIds = messages.map(({ alert }) => alert.cluster.id);
  const contexts = await kubectlContextsOf(ctx, clusterIds);
  return messages.map(({ alert, ...message }) => ({
    ...message,
    alert: { ...alert, finding: findingInContext(alert.finding, contexts.get(alert.cluster.id)) },
  }));
}

function lacksOpening({ delivery, thread }: DueDelivery): boolean {
  return thread !== null && delivery.kind !== 'opened' && thread.opening !== 'delivered';
}

async function withGrace<Result>(
  stopping: AbortSignal,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const abortSoon = (): void => void setTimeout(() => controller.abort(), SHUTDOWN_GRACE_MS).unref();
  setMaxListeners(0, stopping, controller.signal);
  stopping.addEventListener('abort', abortSoon);
  if (stopping.aborted) abortSoon();
  try {
    return await work(controller.signal);
  } finally {
    stopping.removeEventListener('abort', abortSoon);
  }
}

async function attempt(
  { settings, secrets, now }: Runtime,
  channel: Channel,
  batch: Batch<DueMessage>,
  limits: { deadline: number; signal: AbortSignal },
): Promise<Sent[]> {
  const at = now();
  let outcome: Outcome;
  try {
    const options = { ...settings, ...limits, publicUrl: serviceUrl(settings) };
    outcome = await send(openDestination(secrets, channel), batch, options);
  } catch (error) {
    // Only decryption throws. The key may yet come back, or another worker may have it.
    outcome = { result: 'retry', error: error instanceof Error ? error.message : String(error) };
  }
  return batch.map(({ delivery, thread }) => ({ delivery, thread, outcome, at, durationMs: now() - at }));
}

/** Returns when the channel is next due. */
export async function deliver(
  services: WorkerServices,
  channelId: string,
  stopping: AbortSignal,
): Promise<number | undefined> {
  const { db, now, log, metrics } = services;
  const deadline = Date.now() + SEND_TIMEOUT_MS;
  const channel = await leaseChannel(db, channelId, now(), now() + LEASE_MS);
  if (!channel) return undefined;

  const ctx = systemContext(services, channel.orgId);
  const due = await dueDeliveries(ctx, channel, roundSize(channel.kind));
  const messages = await inContext(ctx, due.filter((entry) => !lacksOpening(entry)).map(toMessage));
  const round = planRound(channel, messages, now());
  const results = await withGrace(stopping, (signal) =>
    Promise.all(round.batches.map((batch) => attempt(services, channel, batch, { deadline, signal }))),
  );

  const sent = results.flat();
  for (const { delivery, outcome } of sent) {
    const { result, error } = outcome;
    metrics.deliveries.inc({ type: channelType(channel.kind), outcome: result });
    const details = { channelId, deliveryId: delivery.id, result, reason: error };
    if (result !== 'delivered') log.warn(details, 'delivery failed');
    else if (error) log.warn(details, 'delivery partly failed');
  }
  return settle(ctx, channel, { ...round, sent, skipped: due.filter(lacksOpening) });
}
