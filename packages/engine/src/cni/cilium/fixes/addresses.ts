import type { FixStep } from '../../../finding.ts';
import { poolsOf, roomAdvice } from '../../shared/usual-fixes.ts';
import type { Network } from '../../types.ts';

const POOL_VALUE = 'ipam.operator.clusterPoolIPv4PodCIDRList';

export function makeRoom(cni: Network): FixStep[] {
  return [roomAdvice(`Add a range beside ${poolsOf(cni)} to ${POOL_VALUE}, or lower max-pods to fit a node's range`)];
}

export function whereRangeIsSet({ install }: Network): string {
  if (install === 'managed') return "the cluster's pod range, in the cloud's settings";
  return `${POOL_VALUE}; then delete each CiliumNode and restart its agent`;
}
