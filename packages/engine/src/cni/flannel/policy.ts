import { type Enforcer, nobody, plainEnforcer } from '../../policy/index.ts';
import type { ClusterView } from '../../view/index.ts';
import { calicoEnforcer } from '../calico/policy/index.ts';
import type { Installation } from '../types.ts';

export function flannelEnforcer(view: ClusterView, { title, containers }: Installation): Enforcer {
  if (title === 'Canal') return calicoEnforcer(view);
  // flannel's chart adds this container with `netpol.enabled`.
  const hasController = containers.some(({ image }) => image?.includes('kube-network-policies'));
  return hasController ? plainEnforcer('kube-network-policies', 'unknown') : nobody('flannel enforces no policies');
}
