import type { Incident, Silence } from '@podpath/api/types';

function applies({ matchers }: Silence, { cluster, finding }: Incident): boolean {
  const { clusters, labels = {}, rules } = matchers;
  return (
    (clusters?.some((name) => name === cluster.id || name === cluster.name) ?? true) &&
    (rules?.includes(finding.rule) ?? true) &&
    Object.entries(labels).every(([key, value]) => cluster.labels[key] === value)
  );
}

/** When these active silences stop muting an incident. Those that name nodes must together name all that are at fault. */
export function silencedUntil(incident: Incident, active: Silence[]): string | undefined {
  const { nodes } = incident.finding;
  const named = new Set<string>();
  const longestFirst = active
    .filter((silence) => applies(silence, incident))
    .sort((one, other) => other.endsAt.localeCompare(one.endsAt));
  for (const { matchers, endsAt } of longestFirst) {
    for (const node of matchers.nodes ?? []) named.add(node);
    if (!matchers.nodes || (nodes.length > 0 && nodes.every((node) => named.has(node)))) return endsAt;
  }
  return undefined;
}
