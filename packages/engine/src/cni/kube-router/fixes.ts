import type { FixStep } from '../../finding.ts';
import { elsewhere, NO_DISRUPTION, type SettingText, sh, stepText, withKubectl } from '../../fixes/index.ts';
import { restartAgents } from '../shared/agent-fixes.ts';
import type { FixText, Mtus } from '../shared/fixes.ts';
import type { PodOnNode } from '../shared/traits.ts';
import { keepInChart, MASQUERADE_TITLE, nodeNames } from '../shared/usual-fixes.ts';
import type { Network } from '../types.ts';
import { isSwitchedOff } from './signs.ts';

/** k0s writes the DaemonSet from its own configuration, and undoes edits made with kubectl. */
function k0sSetting(text: SettingText, values: object): FixStep {
  const title = `${text.title}: merge ${JSON.stringify(values)} into spec.network.kuberouter of k0s's configuration on every controller, and restart k0s there`;
  return elsewhere(stepText({ ...text, title }));
}

/** Of a flag that is given twice the last wins, so new values are appended. */
function flagSetting(cni: Network, text: SettingText, flags: Record<string, string>): FixStep[] {
  const { install, agent } = cni;
  if (install === 'addon') return [k0sSetting(text, { extraArgs: flags })];
  if (!agent) return [];
  const edits = Object.entries(flags).map(([name, value]) => ({
    op: 'add',
    path: '/spec/template/spec/containers/0/args/-',
    value: `--${name}=${value}`,
  }));
  const kubectl = sh`kubectl --namespace=${agent.namespace}`;
  const target = sh`daemonset/${agent.daemonSet}`;
  const patch = `${kubectl} patch ${target} ${sh`--type=json --patch=${JSON.stringify(edits)}`}`;
  return [
    withKubectl(stepText(text), [patch], [`${kubectl} rollout undo ${target}`]),
    ...keepInChart(cni, edits.map(({ value }) => value).join(' ')),
  ];
}

export function keepMtu(cni: Network, text: FixText, { pods }: Mtus): FixStep[] {
  if (cni.install === 'addon') return [k0sSetting(text, { autoMTU: false, mtu: pods })];
  // The agent's pod copies the ConfigMap's file only to a node that has none.
  const title = `${text.title}: set "mtu": ${pods} for the bridge plugin in the ConfigMap kube-router-cfg, and in each node's /etc/cni/net.d/10-kuberouter.conflist`;
  return [
    ...flagSetting(cni, { ...text, title: "Stop kube-router from choosing the pods' MTU" }, { 'auto-mtu': 'false' }),
    elsewhere({ ...text, title }),
  ];
}

export function encapsulate(cni: Network, text: FixText, acrossSubnetsOnly: boolean): FixStep[] {
  return flagSetting(cni, text, { 'enable-overlay': 'true', 'overlay-type': acrossSubnetsOnly ? 'subnet' : 'full' });
}

export function masquerade(cni: Network, pods: readonly PodOnNode[]): FixStep[] {
  if (!isSwitchedOff(cni.containers, '--enable-pod-egress')) return restartAgents(cni, nodeNames(pods), 'lasting');
  return flagSetting(cni, { title: MASQUERADE_TITLE }, { 'enable-pod-egress': 'true' });
}

export function listBgpSessions(cni: Network, nodes: readonly string[]): FixStep[] {
  const [pod] = nodes.flatMap((node) => cni.agentPodsOn(node) ?? []);
  const { namespace = 'kube-system', daemonSet = 'kube-router' } = cni.agent ?? {};
  const target = pod ? `pod/${pod.name}` : `daemonset/${daemonSet}`;
  const title = "List kube-router's sessions";
  return [
    withKubectl({ purpose: 'investigate', title, disruption: NO_DISRUPTION, verify: 'Each peer shows as Establ.' }, [
      sh`kubectl --namespace=${namespace} exec ${target} -- gobgp neighbor`,
    ]),
  ];
}
