import { type Enforcer, perhaps, plainEnforcer } from '../../policy/index.ts';
import type { ClusterView } from '../../view/index.ts';
import { calicoEnforcer } from '../calico/policy/index.ts';
import { ciliumEnforcer } from '../cilium/policy/index.ts';

const ENFORCING_AGENTS = new Map([
  ['weave-net', 'Weave Net'],
  ['antrea-agent', 'Antrea'],
  ['ovnkube-node', 'OVN-Kubernetes'],
  ['kube-ovn-cni', 'Kube-OVN'],
]);

/** For a folder of manifests, which shows no CNI: the policies' own kinds say what they were written for. */
function asWritten(view: ClusterView): Enforcer {
  const groups = new Set(view.entries('policies')?.map(({ group }) => group));
  const ownKind = groups.has('cilium.io') ? ciliumEnforcer : groups.has('projectcalico.org') && calicoEnforcer;
  const enforcer = ownKind ? ownKind(view) : plainEnforcer('the CNI', true);
  return { ...enforcer, assumption: 'The capture shows no CNI, so its policies are judged as if they were enforced.' };
}

export function unmodelledEnforcer(view: ClusterView): Enforcer {
  const workloads = [...(view.entries('daemonSets') ?? []), ...(view.entries('pods') ?? [])];
  const [, title] = [...ENFORCING_AGENTS].find(([agent]) => workloads.some(({ name }) => name.startsWith(agent))) ?? [];
  if (title) return plainEnforcer(title, 'unknown');
  const showsNoNetwork = view.state.collectedByHand && view.nodes.every((node) => !node.has('routes'));
  if (showsNoNetwork) return asWritten(view);
  return perhaps(plainEnforcer('the CNI', 'unknown'), 'podpath does not know whether this CNI enforces policies');
}
