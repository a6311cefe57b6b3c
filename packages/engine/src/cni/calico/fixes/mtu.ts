import type { FixStep } from '../../../finding.ts';
import { editStep, followedBy, kubespraySetting, mergeEdit } from '../../../fixes/index.ts';
import { configMap } from '../../../view/index.ts';
import { rolloutCommands } from '../../shared/agent-fixes.ts';
import type { FixText, Mtus } from '../../shared/fixes.ts';
import type { Network } from '../../types.ts';
import { calicoOperatorSetting } from './settings.ts';

/** Sets `veth_mtu` in the ConfigMap of Calico or Canal. */
export function vethMtuSetting(cni: Network, text: FixText, map: string, mtu: number): FixStep {
  const found = configMap(cni.view, map);
  const namespace = found?.namespace ?? cni.agent?.namespace ?? 'kube-system';
  const object = { name: `configmap/${map}`, namespace, collected: found && { data: found.data } };
  return editStep(text, followedBy(mergeEdit(object, { data: { veth_mtu: String(mtu) } }), rolloutCommands(cni)));
}

/** Calico is told the pods' MTU, not the underlay's. */
export function keepMtu(cni: Network, text: FixText, { pods }: Mtus): FixStep[] {
  const { view, install, distribution } = cni;
  if (install === 'operator' || install === 'addon') return [calicoOperatorSetting(cni, text, { mtu: pods })];
  // kubespray's calico-config has no veth_mtu.
  if (distribution.name === 'kubespray') return kubespraySetting(view, { calico_mtu: pods, calico_veth_mtu: pods });
  return [vethMtuSetting(cni, text, 'calico-config', pods)];
}
