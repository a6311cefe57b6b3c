import type { WebhookDestination } from '../destination.ts';
import { incidentUrl, type Message, type MessageKind } from '../message.ts';
import { judgeReply, type Sender } from './sender.ts';

const EVENT_TYPES: Partial<Record<MessageKind, string>> = {
  opened: 'incident.opened',
  resolved: 'incident.resolved',
  test: 'channel.test',
};

function render(message: Message, publicUrl: string): object {
  const { cluster, incidentId, finding, upgrade, changes, resolution } = message.alert;
  const url = incidentUrl(message, publicUrl);
  return {
    type: EVENT_TYPES[message.kind] ?? 'incident.updated',
    timestamp: new Date(message.createdAt),
    data: { cluster, incident: { id: incidentId, url, finding, upgrade, changes, resolution: resolution?.reason } },
  };
}

export const sendWebhook: Sender<WebhookDestination> = async (destination, [message], { post, now, publicUrl }) => {
  // Loaded here, so that the API's cold start does not pay for it.
  const { Webhook } = await import('standardwebhooks');
  const { url, secret, previous } = destination;
  const body = JSON.stringify(render(message, publicUrl));
  const secrets = previous && now < previous.until ? [secret, previous.secret] : [secret];
  const headers = {
    'webhook-id': message.id,
    'webhook-timestamp': String(Math.floor(now / 1000)),
    'webhook-signature': secrets.map((key) => new Webhook(key).sign(message.id, new Date(now), body)).join(' '),
  };
  return judgeReply(await post({ url, body, headers }), now);
};
