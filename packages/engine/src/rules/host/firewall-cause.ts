// What the two rules about firewall drops share.
import { type ClusterView, distinct, groupBy, type Probe } from '../../view/index.ts';
import { beyondSample, type ProbeDrop, unmeasuredPaths, walksOf } from '../probe-walks.ts';
import type { Clue, Description } from '../rule.ts';
import { failuresOf, sentBy } from '../suspects.ts';
import { dropText, FIREWALLS, type FirewallDrop, holdsSameRule, placeOf } from './firewalls.ts';

export interface Filter extends Clue {
  node: string;
  /** For a node that was not walked, the drop that the same rule made on another. */
  drop: FirewallDrop;
}

/**
 * A reply dies where the opposite request does. A walk may miss that: through missing facts it does not follow the
 * reply, and it lets a tunnel's packets in as part of a connection that the kernel may not be tracking.
 */
function unfollowedReplies(
  view: ClusterView,
  failing: readonly Probe[],
  { probe, drop }: ProbeDrop<'firewall'>,
): Probe[] {
  if (!(drop.afterUnknown || drop.tunnel) || probe.to === undefined || probe.kind !== 'pod') return [];
  const opposite = sentBy(failing, probe.to, ['pod']).filter(
    ({ to, family }) => to === probe.from && family === probe.family,
  );
  return opposite.filter((other) => walksOf(view, other).every((path) => !path.drop));
}

/** One clue for each node and rule that drops, also on the nodes that hold the same rule and were not walked. */
export function filtersIn(
  view: ClusterView,
  failing: readonly Probe[],
  found: readonly ProbeDrop<'firewall'>[],
): Filter[] {
  const first = found[0]?.drop;
  if (!first) return [];
  const culprits = found.flatMap((one) =>
    [one.probe, ...unfollowedReplies(view, failing, one)].map((probe) => ({ node: one.drop.node, probe })),
  );
  const presumed = new Set(unmeasuredPaths(view));
  const blamed = groupBy(
    beyondSample(failing, culprits, (node) => holdsSameRule(view.node(node), first)),
    ({ node }) => node,
  );
  const walked = groupBy(found, ({ drop }) => drop.node);
  return [...blamed].flatMap(([node, own]) => {
    const explains = own.map(({ probe }) => probe).filter((probe) => !presumed.has(probe));
    const drops = walked.get(node)?.map(({ drop }) => drop) ?? [];
    const isCertain = explains.length > 0 && drops.some(({ afterUnknown }) => !afterUnknown);
    const doubt = isCertain ? undefined : `See the counters of ${placeOf(first)} rise while a connection fails.`;
    const clue = { node, explains, doubt, effect: 'untested' as const };
    const byRule = groupBy(drops, (drop) => `${drop.tunnel} ${drop.packet.family} ${placeOf(drop)}`);
    const examples = [...byRule.values()].flatMap((same) => same.slice(0, 1));
    if (examples.length === 0) return [{ ...clue, drop: { ...first, node } }];
    return examples.map((drop) => ({ ...clue, drop, text: dropText(drop) }));
  });
}

export function gravityOf(filters: readonly Filter[]): Required<Pick<Description, 'seenIn' | 'severity'>> {
  const isOnlyPing = distinct(failuresOf(filters).map(({ kind }) => kind)).join() === 'pod-icmp';
  return { seenIn: FIREWALLS, severity: isOnlyPing ? 'warning' : 'critical' };
}
