import type { Destination } from './destination.ts';
import { type ClientOptions, createClient } from './http/client.ts';
import { ForbiddenDestination } from './http/lookup.ts';
import { redact } from './redact.ts';
import { sendAlertmanager } from './senders/alertmanager.ts';
import { sendPagerDuty } from './senders/pagerduty.ts';
import type { Batch, Outcome, SendContext, Urls } from './senders/sender.ts';
import { sendSlackBot } from './senders/slack-bot.ts';
import { sendSlackWebhook } from './senders/slack-webhook.ts';
import { sendWebhook } from './senders/webhook.ts';

/** How long a receiver has to answer: the least that Standard Webhooks advises. */
export const SEND_TIMEOUT_MS = 15_000;

export type SendOptions = Urls & ClientOptions;

function dispatch(destination: Destination, batch: Batch, context: SendContext): Promise<Outcome> {
  switch (destination.kind) {
    case 'webhook':
      return sendWebhook(destination, batch, context);
    case 'slack-webhook':
      return sendSlackWebhook(destination, batch, context);
    case 'slack-bot':
      return sendSlackBot(destination, batch, context);
    case 'pagerduty':
      return sendPagerDuty(destination, batch, context);
    case 'alertmanager':
      return sendAlertmanager(destination, batch, context);
  }
}

function judgeFailure(error: unknown): Outcome {
  if (error instanceof ForbiddenDestination) return { result: 'refused', error: error.message };
  if (!(error instanceof Error)) return { result: 'retry', error: String(error) };
  if (error.name === 'AbortError') return { result: 'retry', error: 'podpath stopped before the reply came' };
  // Failing to connect to each of several addresses gives an error with a code and no message.
  return { result: 'retry', error: error.message || ('code' in error ? String(error.code) : error.name) };
}

/** Makes one attempt. It never throws, and its error holds no secret. */
export async function send(destination: Destination, batch: Batch, options: SendOptions): Promise<Outcome> {
  const context = { ...options, post: createClient(options), now: Date.now() };
  const outcome = await dispatch(destination, batch, context).catch(judgeFailure);
  return outcome.error === undefined ? outcome : { ...outcome, error: redact(outcome.error, destination) };
}
