// Setting the MTU of pods and tunnels, now and in each CNI's own setting.
import { type Attachment, cniOf, configMap } from '../../../cni/index.ts';
import type { FixStep } from '../../../finding.ts';
import {
  agentEnvSetting,
  calicoOperatorSetting,
  ciliumSetting,
  elsewhere,
  flannelBackendSetting,
  kubespraySetting,
  type NodeCommands,
  rke2ChartSetting,
  rolloutCommands,
  sh,
  withKubectl,
} from '../../../fixes/index.ts';
import type { ClusterView } from '../../../view/index.ts';

export function setDeviceMtu({ node }: Attachment, device: string, mtu: number): NodeCommands {
  const set = (value: number): string[] => [sh`ip link set dev ${device} mtu ${value}`];
  const before = node.link(device)?.mtu;
  return { node: node.name, commands: set(mtu), undo: before === undefined ? [] : set(before) };
}

function vethMtuSetting(
  view: ClusterView,
  text: Pick<FixStep, 'title' | 'disruption'>,
  map: string,
  mtu: number,
): FixStep {
  const namespace = cniOf(view).agent?.namespace ?? 'kube-system';
  const patch = (value: string): string[] => [
    sh`kubectl --namespace=${namespace} patch configmap/${map} --type=merge --patch=${JSON.stringify({ data: { veth_mtu: value } })}`,
    ...rolloutCommands(view),
  ];
  const before = configMap(view, map)?.data.veth_mtu ?? '0';
  return withKubectl({ ...text, purpose: 'lasting' }, patch(String(mtu)), patch(before));
}

/** flannel and Cilium are told the underlay's MTU, and subtract their overhead. Calico is told the pods'. */
export function keepMtu(view: ClusterView, underlay: number, overhead: number): FixStep[] {
  const { name, install, mode, canal, distribution } = cniOf(view);
  const pods = underlay - overhead;
  const text = {
    title: `Keep it: an MTU of ${pods} for pods, for a path that carries ${underlay}`,
    disruption: 'The agents restart. Running pods keep their old MTU until they are recreated.',
  };
  // Under Canal it is Calico that makes the pods' links.
  if (canal && install === 'addon')
    return [rke2ChartSetting(text, 'rke2-canal', { flannel: { mtu: underlay }, calico: { vethuMTU: pods } })];
  if (name === 'flannel' && (mode === 'vxlan' || mode === 'wireguard'))
    return flannelBackendSetting(view, text, { MTU: underlay }, canal ? { veth_mtu: String(pods) } : undefined);
  if (canal) return [vethMtuSetting(view, text, 'canal-config', pods)];
  if (name === 'cilium') return [ciliumSetting(view, text, { MTU: underlay })];
  if (name === 'aws-vpc') return agentEnvSetting(view, text, { AWS_VPC_ENI_MTU: underlay, POD_MTU: pods });
  if (name !== 'calico')
    return [
      elsewhere({
        ...text,
        purpose: 'lasting',
        title: `${text.title}, in the nodes' network configuration or the CNI's`,
      }),
    ];
  if (install === 'operator' || install === 'addon') return [calicoOperatorSetting(view, text, { mtu: pods })];
  // kubespray's calico-config has no veth_mtu.
  if (distribution.name === 'kubespray') return kubespraySetting(view, { calico_mtu: pods, calico_veth_mtu: pods });
  return [vethMtuSetting(view, text, 'calico-config', pods)];
}

export function recreatePods(nodes: readonly string[], mtu: number): FixStep {
  const title = `Recreate the pods, which keep the MTU that they started with; new ones should show ${mtu}`;
  const commands = nodes.flatMap((node) => [
    sh`kubectl drain node/${node} --ignore-daemonsets`,
    sh`kubectl uncordon node/${node}`,
  ]);
  return withKubectl(
    {
      purpose: 'lasting',
      title,
      disruption: "Each node's pods move, one node at a time. Those of DaemonSets need a rollout restart.",
    },
    commands,
  );
}
