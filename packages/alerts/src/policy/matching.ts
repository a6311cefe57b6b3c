// Which alerts a silence mutes. A field that is left out matches everything.
import type { Alert } from '../message.ts';
import { allows, hasAllLabels } from './filters.ts';

export interface Matchers {
  labels?: Record<string, string>;
  rules?: string[];
  /** Ids or names. */
  clusters?: string[];
  nodes?: string[];
}

export interface Silence {
  startsAt: number;
  endsAt: number;
  matchers: Matchers;
}

type Subject = Pick<Alert, 'cluster'> & { finding: Pick<Alert['finding'], 'rule' | 'nodes'> };

function selects({ labels, rules }: Matchers, { cluster, finding }: Subject): boolean {
  return allows(rules, finding.rule) && hasAllLabels(cluster, labels);
}

/**
 * If an incident is muted now: by which silences, and until they no longer suffice.
 * Silences on nodes must together cover every node at fault: work on one node must not hide a fault that spreads.
 */
export function muting<Item extends Silence>(
  silences: readonly Item[],
  subject: Subject,
  now: number,
): { by: Item[]; until: number } | undefined {
  const { cluster, finding } = subject;
  const longestFirst = silences
    .filter(({ startsAt, endsAt }) => startsAt <= now && now < endsAt)
    .filter(({ matchers }) => selects(matchers, subject) && allows(matchers.clusters, cluster.id, cluster.name))
    .sort((one, other) => other.endsAt - one.endsAt);
  const uncovered = new Set(finding.nodes);
  const by: Item[] = [];
  for (const silence of longestFirst) {
    const { nodes = [] } = silence.matchers;
    if (nodes.length === 0) return { by: [silence], until: silence.endsAt };
    if (!nodes.some((node) => uncovered.has(node))) continue;
    by.push(silence);
    for (const node of nodes) uncovered.delete(node);
    if (uncovered.size === 0) return { by, until: silence.endsAt };
  }
  return undefined;
}
