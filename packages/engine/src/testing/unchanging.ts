import { evaluate, type IncidentMemory } from '../incidents/evaluate.ts';
import type { Scenario } from './scenario.ts';

const LIMIT_MS = 600_000;

/**
 * How long a live cluster whose facts never change takes to open an incident of this rule. It is evaluated as often as
 * the engine asks. Its reporters keep speaking, except that the cluster reporter may have stopped.
 */
export function secondsUntilOpen(
  cluster: Scenario,
  rule: string,
  { isClusterSilent = false } = {},
): number | undefined {
  const start = cluster.live().state();
  let memory: IncidentMemory | undefined;
  for (let at = start.at; at < start.at + LIMIT_MS; ) {
    const nodes = new Map([...start.nodes].map(([name, node]) => [name, { ...node, lastSeenAt: at }]));
    const source = start.cluster && !isClusterSilent ? { ...start.cluster, lastSeenAt: at } : start.cluster;
    const evaluation = evaluate({ state: { ...start, at, nodes, cluster: source }, open: [], memory });
    if (evaluation.diagnosis.findings.some((finding) => finding.rule === rule)) return (at - start.at) / 1000;
    memory = evaluation.memory;
    at = evaluation.nextDueAt ?? Number.POSITIVE_INFINITY;
  }
  return undefined;
}
