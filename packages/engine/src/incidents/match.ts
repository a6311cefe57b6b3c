import type { Confidence, Finding, Path } from '../finding.ts';
import { pathKey } from '../view/index.ts';
import type { Candidate, OpenIncident } from './incident.ts';

/**
 * Pairs findings with the incidents that they continue. A sharper diagnosis or a changed set of nodes is still the
 * same incident as long as it is about the same failing paths.
 */
export function matchIncidents(
  candidates: readonly Candidate[],
  open: readonly OpenIncident[],
): Map<Candidate, OpenIncident> {
  const pairs = candidates.flatMap((candidate) => {
    const paths = new Set(candidate.paths.map(pathKey));
    const nodes = new Set(candidate.finding.nodes);
    return open.flatMap((incident) => {
      const sharedPaths = incident.tracking.paths.filter((path) => paths.has(pathKey(path))).length;
      const earlier = incident.finding.nodes;
      const sameCause =
        incident.finding.rule === candidate.finding.rule &&
        (earlier.some((node) => nodes.has(node)) || earlier.length + nodes.size === 0);
      return sameCause || sharedPaths > 0 ? [{ candidate, incident, sameCause, sharedPaths }] : [];
    });
  });
  pairs.sort((a, b) => Number(b.sameCause) - Number(a.sameCause) || b.sharedPaths - a.sharedPaths);

  const matches = new Map<Candidate, OpenIncident>();
  const taken = new Set<OpenIncident>();
  for (const { candidate, incident } of pairs) {
    if (matches.has(candidate) || taken.has(incident)) continue;
    matches.set(candidate, incident);
    taken.add(incident);
  }
  return matches;
}

const CERTAINTY: Record<Confidence, number> = { possible: 0, likely: 1, confirmed: 2 };

/** Whether a finding is about paths for which an open incident already names that cause, or one as sure. */
export function isSecondOpinion(finding: Finding, paths: readonly Path[], open: readonly OpenIncident[]): boolean {
  const keys = new Set(paths.map(pathKey));
  return open.some(
    ({ finding: first, tracking }) =>
      first.rule !== 'unexplained-loss' &&
      (first.rule === finding.rule || CERTAINTY[first.confidence] >= CERTAINTY[finding.confidence]) &&
      tracking.paths.some((path) => keys.has(pathKey(path))),
  );
}
