// The organisation's set-up in the shape of a fleet file, without secrets.
import { channelType, type Destination } from '@podpath/alerts';
import {
  type Channel,
  type Cluster,
  type ExceptionRecord,
  everyRow,
  listChannels,
  listClusters,
  listExceptions,
  type OrgContext,
} from '@podpath/store';
import { readableDestination } from '../routes/channel-destination.ts';
import { toTimestamp } from '../schemas/common.ts';
import type { Services } from '../services.ts';

export const FLEET_LISTS = ['clusters', 'channels', 'exceptions'] as const;
export type FleetList = (typeof FLEET_LISTS)[number];

export type Item = { name: string } & Record<string, unknown>;

export interface Fleet {
  clusters: Cluster[];
  channels: Channel[];
  exceptions: ExceptionRecord[];
}

export async function readFleet(ctx: OrgContext): Promise<Fleet> {
  return {
    clusters: (await everyRow((page) => listClusters(ctx, undefined, page))).map(({ cluster }) => cluster),
    channels: await everyRow((page) => listChannels(ctx, page)),
    exceptions: await everyRow((page) => listExceptions(ctx, page)),
  };
}

function withoutEmpty({ name, ...fields }: Item): Item {
  const isEmpty = (value: unknown): boolean =>
    value === null || value === undefined || (typeof value === 'object' && Object.keys(value).length === 0);
  return { name, ...Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))) };
}

const SECRET_FIELDS = { url: 'URL', token: 'TOKEN', routingKey: 'ROUTING_KEY' };

/** What a channel of each kind must have, for when its encryption key is lost. */
const USUAL_SECRETS: Record<Destination['kind'], keyof typeof SECRET_FIELDS> = {
  webhook: 'url',
  'slack-webhook': 'url',
  'slack-bot': 'token',
  pagerduty: 'routingKey',
  alertmanager: 'url',
};

/** Each secret becomes the name of an environment variable. A webhook's signing secret needs none, since it stays. */
function describeChannel(services: Services, channel: Channel, prefix: string): Item {
  const { name, kind, target, filter, remindAfterSeconds } = channel;
  const destination = readableDestination(services, channel) ?? { [USUAL_SECRETS[kind]]: true };
  const secrets = Object.entries(SECRET_FIELDS)
    .filter(([field]) => field in destination)
    .map(([field, suffix]) => [field, `\${${prefix}_${suffix}}`]);
  const slackChannel = kind === 'slack-bot' ? target : undefined;
  const fields = { name, type: channelType(kind), ...Object.fromEntries(secrets), channel: slackChannel, filter };
  // Null means "never" here, which is not the default.
  return { ...withoutEmpty(fields), remindAfterSeconds };
}

function describeChannels(services: Services, channels: Channel[]): Item[] {
  const taken = new Set<string>();
  return channels.map((channel) => {
    // `on-call` and `on.call` must not share a variable.
    const base = channel.name.toUpperCase().replace(/\W/g, '_').replace(/^\d/, '_$&');
    let prefix = base;
    for (let count = 2; taken.has(prefix); count++) prefix = `${base}_${count}`;
    taken.add(prefix);
    return describeChannel(services, channel, prefix);
  });
}

function describeException({ exception, cluster }: ExceptionRecord): Item {
  const { name, labels, rule, nodes, reason, owner } = exception;
  const severity = exception.severity === 'critical' ? undefined : exception.severity;
  const endsAt = toTimestamp(exception.endsAt);
  return withoutEmpty({ name, cluster: cluster?.name, labels, rule, nodes, severity, reason, owner, endsAt });
}

export function describeFleet(services: Services, fleet: Fleet): Record<FleetList, Item[]> {
  return {
    clusters: fleet.clusters.map(({ name, labels, grace, lossLimits, kubectlContext }) =>
      withoutEmpty({ name, labels, grace, lossLimits, kubectlContext }),
    ),
    channels: describeChannels(services, fleet.channels),
    exceptions: fleet.exceptions.map(describeException),
  };
}
