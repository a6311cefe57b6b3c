// A node's probe pod lies in only one of its ranges, so a passing probe says nothing of the routes to the others.
import { type Attachment, type Gap, ownRoutes } from '../../../cni/index.ts';
import { type ClusterView, contains, distinct } from '../../../view/index.ts';
import { resultsOf } from './breaks.ts';

/** Whether a missing route leads to running pods that no probe is aimed at. */
export function cutsUnprobedPods(view: ClusterView, at: Attachment, { peer, range, entry }: Gap): boolean {
  if (entry !== 'route' || peer.podRanges.length + (peer.borrowed?.length ?? 0) < 2) return false;
  const aimedAt = resultsOf(view, 'pod', { from: at, to: peer }).map(({ address }) => address);
  const probed = distinct([...peer.node.podAddresses, ...aimedAt]);
  if (probed.length === 0 || probed.some((address) => contains(range, address))) return false;
  return ownRoutes(peer.node, peer.family).some(
    ({ type, device, destination }) => !type && device !== peer.tunnel?.device && contains(range, destination),
  );
}
