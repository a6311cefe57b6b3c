// Telling flannel which interface to use between nodes.
import type { FixStep } from '../../../finding.ts';
import {
  AGENT_RESTART,
  editStep,
  followedBy,
  kubespraySetting,
  mergeEdit,
  rancherSetting,
  rke2ChartSetting,
  sh,
  withKubectl,
} from '../../../fixes/index.ts';
import { distinct, listOf } from '../../../view/index.ts';
import { rolloutCommands } from '../../shared/agent-fixes.ts';
import type { InterfaceChoice, Purpose } from '../../shared/fixes.ts';
import { keepInChart } from '../../shared/usual-fixes.ts';
import type { Network } from '../../types.ts';
import { isCanal } from '../signs.ts';

export function useInterface(cni: Network, choices: readonly InterfaceChoice[], purpose: Purpose): FixStep[] {
  const { agent, install } = cni;
  const canal = isCanal(cni);
  // flanneld takes an address where it takes a name, and tries each in turn.
  const names = distinct(choices.map(({ device, address }) => device ?? address));
  const [first] = names;
  if (first === undefined) return [];
  if (install === 'embedded' || !agent) {
    const values = choices.flatMap(({ at, device }) => (device ? [{ node: at.node.name, value: device }] : []));
    return rancherSetting(
      cni.view,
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
      rke2ChartSetting(
        text,
        canal ? 'rke2-canal' : 'rke2-flannel',
        { flannel: canal ? { iface: first } : { args } },
        rolloutCommands(cni),
      ),
    ];
  }
  const kubectl = sh`kubectl --namespace=${agent.namespace}`;
  if (canal) {
    const edit = mergeEdit(
      { name: 'configmap/canal-config', namespace: agent.namespace },
      { data: { canal_iface: first } },
    );
    return [editStep(text, followedBy(edit, rolloutCommands(cni)))];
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
    ...keepInChart(cni, `--iface=${first} (flannel.args)`),
    ...kubespraySetting(cni.view, { flannel_interface: first }),
  ];
}
