// What harm a wrong overlay setting does: the failing probes on the paths that it would cut.
import { type Attachment, cniOf } from '../../../cni/index.ts';
import { type ClusterView, groupBy, memoize } from '../../../view/index.ts';
import type { Clue } from '../../rule.ts';
import { failuresOf } from '../../suspects.ts';
import { type Break, breaksIn, familyOfProbe, hostBreaks } from './breaks.ts';

/** Which paths a wrong setting on one node would cut. */
export interface Reach {
  /** Whether it would cut this node's pods off from a peer's. */
  hurts(peer: Attachment): boolean;
  /** Whether it would cut this node's host off from a peer's pods, even if its own pods get there. */
  hurtsHost?(peer: Attachment): boolean;
  /** The setting is separate for each peer, so traffic that reaches one peer says nothing of another. */
  perPeer?: boolean;
  /** The setting is often harmless, so it is a fault only if probes fail. */
  needsFailure?: boolean;
}

export interface OverlayClue extends Clue {
  node: string;
  at: Attachment;
}

const TRY_POD_TO_POD = "Connect from a pod on a named node to a pod on another node, by the pod's address.";

const breaksByNode = memoize((breaks: readonly Break[]) => {
  const ends = breaks.flatMap((found) => [
    { at: found.from, peer: found.to, found },
    { at: found.to, peer: found.from, found },
  ]);
  return groupBy(ends, ({ at }) => at);
});

/** The peers with which a connection has opened, either way. */
export function connectedPeers(view: ClusterView, { node: { name }, family }: Attachment): Set<Attachment> {
  const { attachment } = cniOf(view);
  const opened = [...view.probes.from(name), ...view.probes.passingTo(name)].filter(
    (probe) => probe.ok && probe.kind === 'pod' && probe.to !== probe.from && familyOfProbe(view, probe) === family,
  );
  return new Set(opened.flatMap(({ from, to }) => attachment(from === name ? to : from, family) ?? []));
}

const hostBreaksBySender = memoize((view: ClusterView) => groupBy(hostBreaks(view), ({ from }) => from));

/** A wrong setting explains the failures on its paths. If none was probed it is untested, and if one passes, harmless. */
export function clueAt(view: ClusterView, at: Attachment, reach: Reach): OverlayClue {
  const connected = connectedPeers(view, at);
  // Live results arrive node by node, so a passing one may merely be a second older than a failing one.
  const trustsPassing = view.state.timeless || reach.needsFailure === true;
  const ofPods = (breaksByNode(breaksIn(view, view.probes.faults)).get(at) ?? [])
    .filter(({ peer }) => reach.hurts(peer) && !(trustsPassing && connected.has(peer)))
    .map(({ found }) => found);
  const ofHost = (hostBreaksBySender(view).get(at) ?? []).filter(({ to }) => reach.hurtsHost?.(to));
  const isOverruled = [...connected].some((peer) => reach.hurts(peer));
  const breaks = isOverruled && trustsPassing && !reach.perPeer ? ofHost : [...ofPods, ...ofHost];
  const isAtRisk = (peer: Attachment): boolean =>
    peer !== at && peer.family === at.family && !peer.node.settling && reach.hurts(peer);
  const isUntested =
    breaks.length === 0 && !isOverruled && !reach.needsFailure && cniOf(view).attachments.some(isAtRisk);
  return {
    node: at.node.name,
    at,
    explains: failuresOf(breaks),
    effect: isUntested ? 'untested' : undefined,
    doubt: breaks.some(({ measured }) => measured) ? undefined : TRY_POD_TO_POD,
  };
}
