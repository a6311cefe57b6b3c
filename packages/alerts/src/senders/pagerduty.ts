import type { EventPayloadV2 } from '@pagerduty/pdjs/build/src/events.js';
import { incidentUrl, type Message } from '../message.ts';
import { clip, detailFields, headline } from '../wording.ts';
import { endpoint, judgeReply, type Outcome, type Sender } from './sender.ts';

const MAX_SUMMARY = 1_024;

/** PagerDuty's own type, so that the compiler holds every event to it. Only a trigger has a payload. */
type Trigger = Omit<EventPayloadV2, 'routing_key'> & { client: string };
type Event = Trigger | { event_action: Exclude<EventPayloadV2['event_action'], 'trigger'> };

function trigger(message: Message, publicUrl: string): Trigger {
  const { alert } = message;
  return {
    event_action: 'trigger',
    client: 'podpath',
    links: [{ href: incidentUrl(message, publicUrl), text: 'Open in podpath' }],
    payload: {
      summary: clip(headline(alert), MAX_SUMMARY),
      source: alert.cluster.name,
      severity: alert.finding.severity,
      timestamp: new Date(alert.openedAt).toISOString(),
      class: alert.finding.rule,
      custom_details: { ...detailFields(alert), labels: alert.cluster.labels },
    },
  };
}

export const sendPagerDuty: Sender<{ routingKey?: string; url?: string }> = async (destination, [message], context) => {
  const enqueue = async (event: Event): Promise<Outcome> => {
    const reply = await context.post({
      url: endpoint(destination.url ?? context.pagerDutyUrl, '/v2/enqueue'),
      trusted: destination.url === undefined,
      body: JSON.stringify({ routing_key: destination.routingKey, dedup_key: message.alert.incidentId, ...event }),
    });
    return judgeReply(reply, context.now);
  };

  if (message.kind === 'resolved') return enqueue({ event_action: 'resolve' });
  if (message.kind === 'acknowledged') return enqueue({ event_action: 'acknowledge' });
  const outcome = await enqueue(trigger(message, context.publicUrl));
  // A test must not leave someone an alert to close.
  return message.kind === 'test' && outcome.result === 'delivered' ? enqueue({ event_action: 'resolve' }) : outcome;
};
