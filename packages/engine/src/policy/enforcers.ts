// Enforcers that have no dialect of their own, and what all enforcers share.
import type { KubePolicy } from '@podpath/snapshot/wire';
import { ADMIN_GROUP, readAdminPolicy } from './admin.ts';
import { doubted } from './doubtful.ts';
import { DEFAULT_TIER, type Enforcer, type Policy, type Reading } from './model.ts';
import { readNetworkPolicy } from './network-policy.ts';

export function isNetworkPolicy({ group }: KubePolicy): boolean {
  return group === 'networking.k8s.io';
}

export function notItsKind(title: string, { kind, group }: KubePolicy): Reading {
  return { unenforced: `${title} does not enforce the kind ${kind} of ${group}` };
}

/** `why` is a clause, such as `flannel enforces no policies`. */
export function nobody(why: string): Enforcer {
  return { title: undefined, key: why, read: () => ({ unenforced: why }) };
}

/** It enforces NetworkPolicy as Kubernetes describes it. `admin`: whether it also enforces the admin kinds. */
export function plainEnforcer(title: string, admin: boolean | 'unknown' = false): Enforcer {
  const read = (policy: KubePolicy): Reading => {
    if (isNetworkPolicy(policy)) return readNetworkPolicy(policy);
    if (policy.group !== ADMIN_GROUP || admin === false) return notItsKind(title, policy);
    const policies = readAdminPolicy(policy);
    return admin === true ? policies : doubted(policies, `nothing shows whether ${title} enforces ${policy.kind}`);
  };
  return { title, key: `${title} ${admin}`, read };
}

/** The same enforcer, where nothing shows that it is at work. */
export function perhaps(enforcer: Enforcer, doubt: string): Enforcer {
  const read: Enforcer['read'] = (policy, related) => {
    const reading = enforcer.read(policy, related);
    return Array.isArray(reading) ? doubted(reading, doubt) : reading;
  };
  return { ...enforcer, key: `${enforcer.key} ${doubt}`, isUnsure: true, read };
}

/** A setting under which every pod is isolated, whether or not a policy selects it. `ref` names what holds the setting. */
export function isolatingAll(ref: string): Policy {
  const stance = { isolates: true, rules: [] };
  return { ref, tier: DEFAULT_TIER, order: 0, selects: ({ kind }) => kind === 'pod', ingress: stance, egress: stance };
}
