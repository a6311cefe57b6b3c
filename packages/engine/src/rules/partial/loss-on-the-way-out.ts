// Connections to the outside that are lost now and then, while the paths between pods are sound.
import type { Finding } from '../../finding.ts';
import { isLossy, isStillLossy, measurementsIn, total } from '../../loss/index.ts';
import type { ClusterView } from '../../view/index.ts';
import type { Case } from '../rule.ts';
import { caseOf, evidenceOf, namesOf, whereOf } from '../suspects.ts';
import { betweenPods, explain, grownAt } from './counters.ts';
import { openAt, outOf, percent, severityOf } from './figures.ts';
import { readCounters } from './look-closer.ts';

/** `blamed` are the nodes that lose packets between pods too. */
export function lossOnTheWayOut(
  view: ClusterView,
  open: readonly Finding[],
  rule: string,
  blamed: ReadonlySet<string>,
): Case[] {
  const clues = measurementsIn(view).flatMap((count) => {
    if (count.kind !== 'egress' || blamed.has(count.from)) return [];
    const [node, earlier] = [count.from, openAt(open, rule, [count.from])];
    if (!(earlier ? isStillLossy(count) : isLossy(count))) return [];
    const effect = severityOf(view, count, earlier) ? ('shown' as const) : ('none' as const);
    return { node, count, effect, explains: [], text: `${node} lost ${outOf(count)} of its connections.` };
  });
  return caseOf(clues, (found) => {
    const [nodes, count] = [namesOf(found), total(found.map((clue) => clue.count))];
    const lostAt = new Map(found.map((clue) => [clue.node, clue.count.lost]));
    const { why, isSure, evidence, fix } = explain(
      view,
      betweenPods(grownAt(view, nodes, (node) => lostAt.get(node) ?? 0)),
    );
    return {
      // The target is somebody else's server, which may be what drops them.
      severity: isSure ? severityOf(view, count, openAt(open, rule, nodes)) : 'warning',
      seenIn: { node: ['counters'] },
      toConfirm: !isSure && 'See whether the target, or a NAT gateway on the way to it, drops connections.',
      summary: `${percent(count)} of the connections from pods on ${whereOf(found)} to the outside are lost${why}.`,
      harm: 'Some connections to the outside time out.',
      evidence: [...evidenceOf(found), ...evidence],
      fix: fix.length > 0 ? fix : readCounters(view, nodes),
      isMeasured: true,
    };
  });
}
