import type { Cluster } from '@podpath/api/types';
import { labelTerms } from '../lib/labels.ts';

/** Worst first. A cluster that cannot be seen is worse than one that is seen to be well. */
export const STATUSES = ['broken', 'degraded', 'unknown', 'healthy'] as const;

function sumOf({ headlines }: Cluster, measure: 'affectedNodes' | 'failingPaths'): number {
  return headlines.reduce((sum, headline) => sum + (headline[measure] ?? 0), 0);
}

/** By status, and then by impact. */
export function worstFirst(clusters: Cluster[]): Cluster[] {
  return clusters.toSorted(
    (one, other) =>
      STATUSES.indexOf(one.status) - STATUSES.indexOf(other.status) ||
      sumOf(other, 'affectedNodes') - sumOf(one, 'affectedNodes') ||
      sumOf(other, 'failingPaths') - sumOf(one, 'failingPaths') ||
      other.openIncidentCount - one.openIncidentCount ||
      one.name.localeCompare(other.name),
  );
}

/** It must have every label, and each word of the search must be in its name, labels or findings. */
export function matches(cluster: Cluster, search: string, labels: string[]): boolean {
  const own = labelTerms(cluster.labels);
  const findings = cluster.headlines.flatMap(({ rule, summary }) => [rule, summary]);
  const text = [cluster.name, ...own, ...findings].join(' ').toLowerCase();
  const words = search.toLowerCase().split(/\s+/);
  return labels.every((label) => own.includes(label)) && words.every((word) => text.includes(word));
}
