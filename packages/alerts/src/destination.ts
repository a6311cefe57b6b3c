// Where a channel sends. A destination is made of secrets, and is stored only sealed.
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { urlRefusal } from './http/addresses.ts';

export const CHANNEL_TYPES = ['webhook', 'slack', 'pagerduty', 'alertmanager'] as const;
export type ChannelType = (typeof CHANNEL_TYPES)[number];

export function channelType(kind: DestinationKind): ChannelType {
  return kind === 'slack-webhook' || kind === 'slack-bot' ? 'slack' : kind;
}

export interface WebhookDestination {
  kind: 'webhook';
  url: string;
  secret: string;
  /** The secret from before a rotation, which signs too until the given time. */
  previous?: { secret: string; until: number };
}

export type Destination =
  | WebhookDestination
  | { kind: 'slack-webhook'; url: string }
  | { kind: 'slack-bot'; token: string; channel: string }
  | { kind: 'pagerduty'; routingKey?: string; url?: string }
  | { kind: 'alertmanager'; url: string; token?: string };

export type DestinationKind = Destination['kind'];

const credential = z.string().regex(/^[\x21-\x7e]{1,4096}$/, 'must be printable ASCII without spaces');

/** What users write. Which fields a channel takes depends on its type. */
export const destinationFields = z.object({
  url: z
    .url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' })
    .max(2048)
    .optional(),
  token: credential.optional().describe('A Slack bot token, or a bearer token for Alertmanager'),
  channel: z.string().min(1).max(100).optional().describe('The Slack channel that a bot token posts to'),
  routingKey: credential.optional().describe("A PagerDuty service's integration key"),
  secret: z
    .string()
    .regex(/^whsec_(?=.{32,88}$)([A-Za-z0-9+/]{4})+([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/, {
      error: 'must be whsec_ and the base64 of 24 to 64 bytes',
    })
    .optional()
    .describe("A webhook's signing secret; by default podpath makes one"),
});
export type DestinationFields = z.infer<typeof destinationFields>;

export class InvalidDestination extends Error {}

export function newWebhookSecret(): string {
  return `whsec_${randomBytes(32).toString('base64')}`;
}

function need(value: string | undefined, problem: string): string {
  if (value === undefined) throw new InvalidDestination(problem);
  return value;
}

function pagerDutyDestination({ url, routingKey }: DestinationFields): Destination {
  // PagerDuty shows an "integration URL" that holds the key; events still go to the v2 endpoint of that host.
  const keyInUrl = url?.match(/\/integration\/(\w+)\/enqueue\/?$/)?.[1];
  const key = routingKey ?? keyInUrl;
  // A relay, or another service that speaks Events v2, may know the key itself or need none.
  const isRelay = url !== undefined && !/(^|\.)pagerduty\.com$/.test(new URL(url).hostname);
  return {
    kind: 'pagerduty',
    routingKey: isRelay ? key : need(key, 'A pagerduty channel needs routingKey, or its integration URL as url'),
    url: keyInUrl ? new URL('/v2/enqueue', url).href : url,
  };
}

function build(type: ChannelType, fields: DestinationFields, existing?: Destination): Destination {
  const { url, token, channel, secret } = fields;
  switch (type) {
    case 'webhook': {
      const keepsSecret = existing?.kind === 'webhook' && (secret ?? existing.secret) === existing.secret;
      const signing = keepsSecret ? existing : { secret: secret ?? newWebhookSecret() };
      return { ...signing, kind: 'webhook', url: need(url, 'A webhook channel needs url') };
    }
    case 'slack': {
      if (url) return { kind: 'slack-webhook', url };
      const problem = 'A slack channel needs url (an incoming webhook), or token and channel (a bot)';
      return { kind: 'slack-bot', token: need(token, problem), channel: need(channel, problem) };
    }
    case 'pagerduty':
      return pagerDutyDestination(fields);
    case 'alertmanager':
      return { kind: 'alertmanager', url: need(url, 'An alertmanager channel needs url'), token };
  }
}

/** Checks users' fields. A webhook keeps the secret of the `existing` destination unless it is given another. */
export function toDestination(
  type: ChannelType,
  fields: DestinationFields,
  options: { allowPrivateWebhooks: boolean; existing?: Destination },
): Destination {
  const destination = build(type, fields, options.existing);
  const stray = destinationFields.keyof().options.find((name) => fields[name] !== undefined && !(name in destination));
  if (stray) throw new InvalidDestination(`${stray} does not apply to a ${destination.kind} channel`);
  if (fields.url === undefined) return destination;

  const url = new URL(fields.url);
  if (/%(?![0-7][0-9a-f])/i.test(url.username + url.password)) {
    throw new InvalidDestination('The user and password in url must be ASCII, with % written as %25');
  }
  const refusal = options.allowPrivateWebhooks ? undefined : urlRefusal(url);
  if (refusal) throw new InvalidDestination(`url is refused: ${refusal}`);
  return destination;
}

/** The part of a destination that may be shown. */
export function describeDestination(destination: Destination): string {
  if (destination.kind === 'slack-bot') return destination.channel;
  return destination.url ? new URL(destination.url).host : 'PagerDuty';
}

/** Encrypts and decrypts. What is sealed for one owner opens for no other. */
interface Sealer {
  seal(secret: string, owner: string): string;
  open(sealed: string, owner: string): string;
}

export function sealDestination(sealer: Sealer, orgId: string, destination: Destination): string {
  return sealer.seal(JSON.stringify(destination), orgId);
}

export function openDestination(sealer: Sealer, channel: { orgId: string; sealed: string }): Destination {
  return JSON.parse(sealer.open(channel.sealed, channel.orgId));
}
