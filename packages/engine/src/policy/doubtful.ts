// Stand-ins for what podpath cannot judge. They make a verdict unknown wherever they could change it.
import type { KubePolicy } from '@podpath/snapshot/wire';
import { both, type Doubt } from './match.ts';
import { type Policy, refOf, type Stance, type Tier } from './model.ts';

const FIRST: Tier = { name: 'unknown', order: Number.NEGATIVE_INFINITY };

/** A policy that may allow or deny anything for the ends that it selects. */
export function opaque(source: KubePolicy, doubt: Doubt, selects: Policy['selects'], tier: Tier = FIRST): Policy {
  const rules = (['allow', 'deny'] as const).map((action) => ({ path: 'spec', action, peer: () => doubt }));
  const stance: Stance = { isolates: false, rules };
  const order = Number.NEGATIVE_INFINITY;
  return { ref: refOf(source), namespace: source.namespace, tier, order, selects, ingress: stance, egress: stance };
}

/** The same policies, where it is not known whether they are in force. */
export function doubted(policies: readonly Policy[], doubt: string): Policy[] {
  return policies.map((policy) => ({ ...policy, selects: (end) => both(policy.selects(end), { doubt }) }));
}
