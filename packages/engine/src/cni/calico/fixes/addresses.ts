import type { FixStep } from '../../../finding.ts';
import { NO_DISRUPTION } from '../../../fixes/index.ts';
import { familyOf } from '../../../view/index.ts';
import { PODS_START, poolsOf, roomAdvice } from '../../shared/usual-fixes.ts';
import type { Network } from '../../types.ts';
import { podPools } from '../resources.ts';
import { poolSettings } from './pools.ts';

/** A pool that is disabled beside an enabled one is being retired, and stays so. */
function enablePools(cni: Network): FixStep[] {
  const pools = podPools(cni.view);
  const served = new Set(
    pools.filter(({ spec }) => spec.disabled !== true).map(({ spec }) => familyOf(String(spec.cidr))),
  );
  const changes = pools
    .filter(({ spec }) => !served.has(familyOf(String(spec.cidr))))
    .map((pool) => ({ pool, spec: { disabled: false as const } }));
  const title = 'Enable the disabled IPPool, since no other gives out addresses of its family';
  const steps = poolSettings(cni, { purpose: 'now', title, disruption: NO_DISRUPTION }, changes);
  return steps.map((step) => ({ ...step, verify: PODS_START }));
}

export function makeRoom(cni: Network): FixStep[] {
  const enabling = enablePools(cni);
  if (enabling.length > 0) return enabling;
  return [roomAdvice(`Add an IPPool beside ${poolsOf(cni)}; \`calicoctl ipam check\` finds leaked addresses`)];
}

export function whereRangeIsSet(): string {
  return 'add a new IPPool, and disable the old one';
}
