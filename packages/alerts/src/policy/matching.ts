// Which alerts a channel wants, and which a silence mutes. A field that is left out matches everything.
import type { Severity } from '@podpath/engine';
import type { Alert } from '../message.ts';

interface Selector {
  labels?: Record<string, string>;
  rules?: string[];
}

export interface Filter extends Selector {
  severities?: Severity[];
}

export interface Matchers extends Selector {
  /** Ids or names. */
  clusters?: string[];
  nodes?: string[];
}

export interface Silence {
  startsAt: number;
  endsAt: number;
  matchers: Matchers;
}

function allows<T>(wanted: readonly T[] | undefined, ...values: T[]): boolean {
  return !wanted?.length || values.some((value) => wanted.includes(value));
}

function selects({ labels = {}, rules }: Selector, { cluster, finding }: Alert): boolean {
  return allows(rules, finding.rule) && Object.entries(labels).every(([name, value]) => cluster.labels[name] === value);
}

export function passesFilter(filter: Filter, alert: Alert): boolean {
  return selects(filter, alert) && allows(filter.severities, alert.finding.severity);
}

/**
 * If the alert is muted now, the first time at which that may change.
 * Silences on nodes must together cover every node at fault: work on one node must not hide a fault that spreads.
 */
export function silencedUntil(silences: readonly Silence[], alert: Alert, now: number): number | undefined {
  const { cluster, finding } = alert;
  const active = silences.filter(
    ({ startsAt, endsAt, matchers }) =>
      startsAt <= now &&
      now < endsAt &&
      selects(matchers, alert) &&
      allows(matchers.clusters, cluster.id, cluster.name),
  );
  const mutedNodes = new Set(active.flatMap(({ matchers }) => matchers.nodes ?? []));
  const coversAllNodes = finding.nodes.length > 0 && finding.nodes.every((node) => mutedNodes.has(node));
  const muted = coversAllNodes || active.some(({ matchers }) => !matchers.nodes?.length);
  return muted ? Math.min(...active.map(({ endsAt }) => endsAt)) : undefined;
}
