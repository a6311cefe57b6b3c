// Which alerts a channel wants. An alert must pass every part of a filter, and a part that is left out passes all.
import type { Finding, Severity } from '@podpath/engine';
import type { Alert } from '../message.ts';

/** For each label, the values that count. */
type LabelChoices = Record<string, string[]>;

export interface Filter {
  /** The cluster has all of these. */
  labels?: Record<string, string>;
  /** For each of these labels, the cluster has one of the values. */
  anyLabels?: LabelChoices;
  /** Ids or names. */
  clusters?: string[];
  severities?: Severity[];
  rules?: string[];
  /** Any one match keeps an alert away. */
  exclude?: { labels?: LabelChoices; clusters?: string[]; rules?: string[] };
  /** The channel hears only what no other channel wants. */
  fallback?: boolean;
}

type Cluster = Alert['cluster'];
type Kind = Pick<Finding, 'rule' | 'severity'>;

/** An empty list, like none, allows everything. */
export function allows<T>(wanted: readonly T[] | undefined, ...values: T[]): boolean {
  return !wanted?.length || values.some((value) => wanted.includes(value));
}

export function hasAllLabels(cluster: Cluster, labels: Record<string, string> = {}): boolean {
  return Object.entries(labels).every(([name, value]) => cluster.labels[name] === value);
}

export function wantsCluster({ labels, anyLabels = {}, clusters, exclude = {} }: Filter, cluster: Cluster): boolean {
  const hasOneOf = ([name, values]: [string, string[]]): boolean =>
    values.some((value) => cluster.labels[name] === value);
  const isExcluded =
    Object.entries(exclude.labels ?? {}).some(hasOneOf) ||
    exclude.clusters?.some((named) => named === cluster.id || named === cluster.name);
  const isChosen = allows(clusters, cluster.id, cluster.name) && Object.entries(anyLabels).every(hasOneOf);
  return isChosen && hasAllLabels(cluster, labels) && !isExcluded;
}

function wantsKind({ rules, severities, exclude }: Filter, { rule, severity }: Kind): boolean {
  return allows(rules, rule) && allows(severities, severity) && !exclude?.rules?.includes(rule);
}

/** Of the enabled channels, those that are told of an alert. */
export function recipientsOf<Channel extends { filter: Filter }>(
  channels: readonly Channel[],
  { cluster, finding }: { cluster: Cluster; finding: Kind },
): Channel[] {
  const willing = channels.filter(({ filter }) => wantsKind(filter, finding) && wantsCluster(filter, cluster));
  const ordinary = willing.filter(({ filter }) => !filter.fallback);
  return ordinary.length > 0 ? ordinary : willing;
}
