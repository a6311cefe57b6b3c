import type { FixStep } from '../../../finding.ts';
import { kubespraySetting, sh, withKubectl } from '../../../fixes/index.ts';
import { configMap } from '../../../view/index.ts';
import { rolloutCommands } from '../../shared/agent-fixes.ts';
import type { FixText, Mtus } from '../../shared/fixes.ts';
import type { Network } from '../../types.ts';
import { calicoOperatorSetting } from './settings.ts';

/** Sets `veth_mtu` in the ConfigMap of Calico or Canal. */
export function vethMtuSetting(cni: Network, text: FixText, map: string, mtu: number): FixStep {
  const namespace = cni.agent?.namespace ?? 'kube-system';
  const patch = (value: string): string[] => [
    sh`kubectl --namespace=${namespace} patch configmap/${map} --type=merge --patch=${JSON.stringify({ data: { veth_mtu: value } })}`,
    ...rolloutCommands(cni),
  ];
  const before = configMap(cni.view, map)?.data.veth_mtu ?? '0';
  return withKubectl(text, patch(String(mtu)), patch(before));
}

/** Calico is told the pods' MTU, not the underlay's. */
export function keepMtu(cni: Network, text: FixText, { pods }: Mtus): FixStep[] {
  const { view, install, distribution } = cni;
  if (install === 'operator' || install === 'addon') return [calicoOperatorSetting(cni, text, { mtu: pods })];
  // kubespray's calico-config has no veth_mtu.
  if (distribution.name === 'kubespray') return kubespraySetting(view, { calico_mtu: pods, calico_veth_mtu: pods });
  return [vethMtuSetting(cni, text, 'calico-config', pods)];
}
