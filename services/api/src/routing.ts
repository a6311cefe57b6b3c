// Who would be told of a cluster's faults, by the same function that routes real alerts.
import { recipientsOf, wantsCluster } from '@podpath/alerts';
import { type Finding, ruleCatalogue } from '@podpath/engine';
import { type Channel, type ClusterIdentity, enabledChannels, type OrgContext } from '@podpath/store';

export type AlertKind = Pick<Finding, 'rule' | 'severity'>;

export interface Coverage {
  /** How many of the kinds of alert reach some channel. */
  covered: 'all' | 'some' | 'none';
  /** Each channel that is told, with the kinds that it is told of. */
  told: Map<Channel, AlertKind[]>;
  untold: AlertKind[];
}

/** Every kind of alert, or those of one rule or severity. */
export function alertKinds(only: Partial<AlertKind> = {}): AlertKind[] {
  const rules = only.rule === undefined ? ruleCatalogue.map(({ id }) => id) : [only.rule];
  const severities = only.severity ? [only.severity] : (['critical', 'warning'] as const);
  return rules.flatMap((rule) => severities.map((severity) => ({ rule, severity })));
}

function coverageBy(channels: Channel[], cluster: ClusterIdentity, kinds: AlertKind[]): Coverage {
  const told = new Map<Channel, AlertKind[]>();
  const untold: AlertKind[] = [];
  for (const finding of kinds) {
    const recipients = recipientsOf(channels, { cluster, finding });
    if (recipients.length === 0) untold.push(finding);
    for (const channel of recipients) told.get(channel)?.push(finding) ?? told.set(channel, [finding]);
  }
  if (told.size === 0) return { covered: 'none', told, untold };
  return { covered: untold.length > 0 ? 'some' : 'all', told, untold };
}

/** Weighs all of the organisation's channels, also those that a caller who is limited by label may not see. */
export async function coverageOf(
  ctx: OrgContext,
  kinds = alertKinds(),
): Promise<(cluster: ClusterIdentity) => Coverage> {
  const channels = await enabledChannels({ ...ctx, clusterLabels: undefined });
  const known = new Map<string, Coverage>();
  return (cluster) => {
    const candidates = channels.filter(({ filter }) => wantsCluster(filter, cluster));
    const key = candidates.map(({ id }) => id).join();
    const coverage = known.get(key) ?? coverageBy(candidates, cluster, kinds);
    known.set(key, coverage);
    return coverage;
  };
}

const MOST_NAMES = 10;

export function uncoveredWarning(names: string[]): string[] {
  if (names.length === 0) return [];
  const rest = names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : '';
  return [
    `No channel covers ${names.slice(0, MOST_NAMES).join(', ')}${rest}, so nobody would be told of a fault there.`,
  ];
}

/** Says nothing to an organisation that has no channels, and so expects no alerts. */
export async function warnOfUncovered(ctx: OrgContext, clusters: ClusterIdentity[]): Promise<string[]> {
  const channels = await enabledChannels({ ...ctx, clusterLabels: undefined });
  const isUncovered = (cluster: ClusterIdentity): boolean =>
    !channels.some(({ filter }) => wantsCluster(filter, cluster));
  return channels.length > 0 ? uncoveredWarning(clusters.filter(isUncovered).map(({ name }) => name)) : [];
}
