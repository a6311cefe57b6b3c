// What the two rules about firewall drops share.
import { type ClusterView, distinct, type Probe } from '../../view/index.ts';
import { beyondSample, type ProbeDrop, unmeasuredPaths, walksOf } from '../probe-walks.ts';
import type { Cause } from '../rule.ts';
import { type Some, sentBy, sureUnless } from '../suspects.ts';
import { dropText, type FirewallDrop, holdsSameRule, placeOf } from './firewalls.ts';

export interface FirewallBlame extends Omit<Cause, 'summary' | 'fix'> {
  /** One for each node and rule, those that were not walked included. */
  drops: FirewallDrop[];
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

export function blameFirewalls(
  view: ClusterView,
  failing: readonly Probe[],
  found: Some<ProbeDrop<'firewall'>>,
): FirewallBlame {
  const [{ drop: first }] = found;
  const culprits = found.flatMap((one) =>
    [one.probe, ...unfollowedReplies(view, failing, one)].map((probe) => ({ node: one.drop.node, probe })),
  );
  const blamed = beyondSample(failing, culprits, (node) => holdsSameRule(view.node(node), first));
  const presumed = new Set(unmeasuredPaths(view));
  const explains = blamed.explains.filter((probe) => !presumed.has(probe));
  // Reversed, so that the first example of each rule is the one that stays.
  const keyed = found
    .toReversed()
    .map(({ drop }) => [`${drop.node} ${drop.tunnel} ${drop.packet.family} ${placeOf(drop)}`, drop] as const);
  const walked = [...new Map(keyed).values()].reverse();
  const walkedNodes = new Set(walked.map(({ node }) => node));
  const alike = blamed.nodes.filter((node) => !walkedNodes.has(node)).map((node) => ({ ...first, node }));
  const isCertain = explains.length > 0 && found.some(({ drop }) => !drop.afterUnknown);
  const isOnlyPing = distinct(explains.map(({ kind }) => kind)).join() === 'pod-icmp';
  return {
    ...sureUnless(!isCertain && `See the counters of ${placeOf(first)} rise while a connection fails.`),
    severity: isOnlyPing ? 'warning' : 'critical',
    nodes: blamed.nodes,
    evidence: walked.map((drop) => ({ node: drop.node, text: dropText(drop) })),
    explains,
    drops: [...walked, ...alike],
  };
}
