import type { FixStep } from '../../../finding.ts';
import { poolsOf, roomAdvice } from '../../shared/usual-fixes.ts';
import type { Network } from '../../types.ts';

export function makeRoom(cni: Network): FixStep[] {
  return [roomAdvice(`Add an IPPool beside ${poolsOf(cni)}; \`calicoctl ipam check\` finds leaked addresses`)];
}

export function whereRangeIsSet(): string {
  return 'add a new IPPool, and disable the old one';
}
