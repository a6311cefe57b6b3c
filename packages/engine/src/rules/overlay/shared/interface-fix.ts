// Telling each CNI which interface to use between nodes.
import { type Attachment, cniOf } from '../../../cni/index.ts';
import type { FixStep } from '../../../finding.ts';
import {
  AGENT_RESTART,
  agentEnvSetting,
  calicoOperatorSetting,
  elsewhere,
  kubespraySetting,
  rancherSetting,
  rke2ChartSetting,
  rolloutCommands,
  sh,
  withKubectl,
} from '../../../fixes/index.ts';
import { type ClusterView, distinct, listOf } from '../../../view/index.ts';

export interface InterfaceChoice {
  at: Attachment;
  device?: string;
  address?: string;
}

type Purpose = FixStep['purpose'];

/** Calico's operator refuses an Installation that names two ways of finding the address. */
const NO_DETECTION = {
  firstFound: null,
  kubernetes: null,
  interface: null,
  skipInterface: null,
  canReach: null,
  cidrs: null,
};

function forFlannel(view: ClusterView, choices: readonly InterfaceChoice[], purpose: Purpose): FixStep[] {
  const { agent, install, canal } = cniOf(view);
  // flanneld takes an address where it takes a name, and tries each in turn.
  const names = distinct(choices.map(({ device, address }) => device ?? address));
  const [first] = names;
  if (first === undefined) return [];
  if (install === 'embedded' || !agent) {
    const values = choices.flatMap(({ at, device }) => (device ? [{ node: at.node.name, value: device }] : []));
    return rancherSetting(
      view,
      { purpose, title: 'Name the interface to k3s (--flannel-iface)' },
      'flannel-iface',
      values,
    );
  }
  const text = { purpose, title: `Have flannel use ${listOf(names)} (--iface)`, disruption: AGENT_RESTART };
  if (install === 'addon') {
    // Only Canal's chart has a value for it. A list of arguments replaces the other chart's own.
    const args = ['--ip-masq', '--kube-subnet-mgr', ...names.map((name) => `--iface=${name}`)];
    return [
      rke2ChartSetting(text, canal ? 'rke2-canal' : 'rke2-flannel', { flannel: canal ? { iface: first } : { args } }),
    ];
  }
  const kubectl = sh`kubectl --namespace=${agent.namespace}`;
  if (canal) {
    const patch = sh`patch configmap/canal-config --type=merge --patch=${JSON.stringify({ data: { canal_iface: first } })}`;
    return [withKubectl(text, [`${kubectl} ${patch}`, ...rolloutCommands(view)])];
  }
  const edits = names.map((name) => ({
    op: 'add',
    path: '/spec/template/spec/containers/0/args/0',
    value: `--iface=${name}`,
  }));
  const target = sh`daemonset/${agent.daemonSet}`;
  return [
    withKubectl(
      text,
      [`${kubectl} patch ${target} ${sh`--type=json --patch=${JSON.stringify(edits)}`}`],
      [`${kubectl} rollout undo ${target}`],
    ),
    ...kubespraySetting(view, { flannel_interface: first }),
  ];
}

function forCalico(view: ClusterView, choices: readonly InterfaceChoice[], purpose: Purpose): FixStep[] {
  const { install } = cniOf(view);
  const devices = distinct(choices.map(({ device }) => device));
  const isV6 = choices.every(({ at }) => at.family === 6);
  const [variable, fieldName] = isV6
    ? ['IP6_AUTODETECTION_METHOD', 'nodeAddressAutodetectionV6']
    : ['IP_AUTODETECTION_METHOD', 'nodeAddressAutodetectionV4'];
  const pattern = `^(${devices.join('|')})$`;
  const method = devices.length > 0 ? `interface=${pattern}` : 'kubernetes-internal-ip';
  const detection = {
    ...NO_DETECTION,
    ...(devices.length > 0 ? { interface: pattern } : { kubernetes: 'NodeInternalIP' }),
  };
  const what = `Have Calico use ${listOf(devices) || "each node's InternalIP"}`;
  const byOperator = (text: { title: string; purpose?: Purpose }): FixStep =>
    calicoOperatorSetting(view, text, { [fieldName]: detection });
  if (install === 'operator' || install === 'addon') return [byOperator({ purpose, title: what })];
  return [
    ...agentEnvSetting(view, { purpose, title: what }, { [variable]: method }),
    ...kubespraySetting(view, { [isV6 ? 'calico_ip6_auto_method' : 'calico_ip_auto_method']: method }),
    byOperator({ title: 'If the Tigera operator manages Calico, it undoes that: set this instead' }),
  ];
}

/** Cilium and most others follow the node's InternalIP. */
function forKubelet(view: ClusterView, choices: readonly InterfaceChoice[], purpose: Purpose): FixStep[] {
  const values = choices.flatMap(({ at, address }) => (address ? [{ node: at.node.name, value: address }] : []));
  const title = "Make the right address the node's InternalIP (--node-ip)";
  if (['k3s', 'rke2'].includes(cniOf(view).distribution.name))
    return rancherSetting(view, { purpose, title }, 'node-ip', values);
  if (values.length === 0) return [];
  const flags = listOf(values.map(({ node, value }) => `--node-ip=${value} on ${node}`));
  const disruption = `The kubelet and the CNI's agent restart. ${AGENT_RESTART}`;
  return [
    elsewhere(
      { purpose: 'lasting', title: `Add to KUBELET_EXTRA_ARGS, and restart the kubelet: ${flags}`, disruption },
      rolloutCommands(view),
    ),
  ];
}

export function useInterface(view: ClusterView, choices: readonly InterfaceChoice[], purpose: Purpose): FixStep[] {
  const { name } = cniOf(view);
  if (name === 'flannel') return forFlannel(view, choices, purpose);
  return name === 'calico' ? forCalico(view, choices, purpose) : forKubelet(view, choices, purpose);
}
