import { withVersions } from '../rules/general/versions.ts';
import { RULES } from '../rules/index.ts';
import type { Cause, Regression, Rule } from '../rules/rule.ts';
import { type ClusterView, distinct, type Probe } from '../view/index.ts';
import { knockOnFailures } from './knock-on.ts';

export interface FoundCause {
  rule: Rule;
  cause: Cause;
  /** What it explains, what fails in the wake of that, and what the causes folded into it explain. */
  paths: Set<Probe>;
  /** Shallower causes that its fix would clear. */
  folded: { rule: Rule; cause: Cause }[];
}

function subsumes(deeper: FoundCause, rule: Rule, cause: Cause): boolean {
  if (deeper.cause.severity === 'info' || !deeper.rule.subsumes?.includes(rule.id)) return false;
  // A cause that breaks paths which the deeper one does not is a second fault, even on the same node.
  if (cause.explains.length > 0 && deeper.paths.size > 0)
    return cause.explains.every((probe) => deeper.paths.has(probe));
  const deeperNodes = new Set([...deeper.cause.nodes, ...(deeper.cause.sufferers ?? [])]);
  return cause.nodes.every((node) => deeperNodes.has(node));
}

/** A node that is joining, rebooting or leaving is at fault for nothing yet. */
function withoutSettlingNodes(view: ClusterView, cause: Cause): Cause | undefined {
  const nodes = cause.nodes.filter((name) => !view.node(name)?.settling);
  return nodes.length === 0 && cause.nodes.length > 0 ? undefined : { ...cause, nodes };
}

/** Runs the rules, deepest first, and keeps one entry for each cause. */
export function findCauses(view: ClusterView, regressions: readonly Regression[], rules = RULES): FoundCause[] {
  const found: FoundCause[] = [];
  let unexplained = view.probes.faults;
  let unclaimed = view.probes.failing;
  const explainedBy = (probe: Probe): string | undefined => found.find(({ paths }) => paths.has(probe))?.rule.id;
  const hiddenBy = (ids: readonly string[]): Probe[] => {
    const others = found.filter(({ rule }) => !ids.includes(rule.id));
    const hidden = found.flatMap(({ rule, paths }) => (ids.includes(rule.id) ? [...paths] : []));
    return distinct(hidden).filter((probe) => !others.some(({ paths }) => paths.has(probe)));
  };
  for (const rule of rules) {
    for (const candidate of rule.check({ view, unexplained, unclaimed, regressions, explainedBy, hiddenBy })) {
      const cause = withoutSettlingNodes(view, withVersions(view, rule.id, candidate));
      if (!cause) continue;
      const deeper = found.find((other) => subsumes(other, rule, cause));
      const entry = deeper ?? { rule, cause, paths: new Set<Probe>(), folded: [] };
      if (deeper) deeper.folded.push({ rule, cause });
      else found.push(entry);
      // A mere risk accounts for no failure.
      if (cause.severity === 'info' || cause.explains.length === 0) continue;
      for (const probe of [...cause.explains, ...knockOnFailures(view, cause.explains)]) entry.paths.add(probe);
      unexplained = unexplained.filter((probe) => !entry.paths.has(probe));
      unclaimed = unclaimed.filter((probe) => !entry.paths.has(probe));
    }
  }
  return found;
}
