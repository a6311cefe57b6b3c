// Loss towards a service or the outside, while the paths between pods are sound.
import type { Finding } from '../../finding.ts';
import { isLossy, isStillLossy, type Measurement, measurementsIn, total } from '../../loss/index.ts';
import { type ClusterView, distinct, groupBy, listOf, meaningOf } from '../../view/index.ts';
import type { Case } from '../rule.ts';
import { caseOf, namesOf, whereOf } from '../suspects.ts';
import { explain, grownAt } from './counters.ts';
import { openAt, outOf, percent, severityOf } from './figures.ts';
import { readCounters } from './look-closer.ts';

/** A service that sends part of its connections to a dead pod loses them too, and that pod's trouble has its own rule. */
export function mayMeetDeadPods(view: ClusterView): boolean {
  return view.probes.faults.some(({ kind }) => kind === 'pod') || view.nodes.some((node) => node.settling);
}

export function lossOnTheWayOut(view: ClusterView, open: readonly Finding[], rule: string): Case[] {
  const isOutward = (measurement: Measurement): boolean => {
    const { target } = meaningOf(measurement);
    return target === 'outside' || (target === 'service' && !mayMeetDeadPods(view));
  };
  const lossy = measurementsIn(view).filter(
    (one) => (openAt(open, rule, [one.from]) ? isStillLossy(one) : isLossy(one)) && isOutward(one),
  );
  const clues = [...groupBy(lossy, ({ from }) => from)].map(([node, own]) => {
    const count = total(own);
    const effect = severityOf(view, count, openAt(open, rule, [node])) ? ('shown' as const) : ('none' as const);
    return { node, own, count, effect, explains: [], text: `${node} lost ${outOf(count)} of its tries.` };
  });
  return caseOf(clues, (found) => {
    const [nodes, count] = [namesOf(found), total(found.map((clue) => clue.count))];
    const traffic = listOf(distinct(found.flatMap(({ own }) => own.map((one) => meaningOf(one).traffic))));
    const lostAt = (node: string): number => found.find((clue) => clue.node === node)?.count.lost ?? 0;
    const { why, isSure, evidence, fix } = explain(view, grownAt(view, nodes, lostAt));
    return {
      severity: severityOf(view, count, openAt(open, rule, nodes)),
      seenIn: { node: ['counters'] },
      toConfirm: !isSure && 'See whether the target, or a NAT gateway on the way to it, drops connections.',
      summary: `On ${whereOf(found)}, ${percent(count)} of the probes of ${traffic} are lost${why}.`,
      harm: `Some connections time out: ${traffic}.`,
      evidence: [...found.map(({ node, text }) => ({ node, text })), ...evidence],
      fix: fix.length > 0 ? fix : readCounters(view, nodes),
      isMeasured: true,
    };
  });
}
