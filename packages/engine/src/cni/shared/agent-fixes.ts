// Restarting and configuring the DaemonSet of any CNI.

import type { FixStep } from '../../finding.ts';
import {
  AGENT_RESTART,
  type Edit,
  editStep,
  kubectlFor,
  MOST_STEPS,
  patchFromSaved,
  restartRancher,
  type SettingText,
  type SettingValue,
  saveCommand,
  sh,
  withKubectl,
} from '../../fixes/index.ts';
import { distinct } from '../../view/index.ts';
import type { CniAgent, Network } from '../types.ts';
import type { Purpose } from './fixes.ts';

/** The command that restarts the CNI's DaemonSet on every node. */
export function rolloutCommands({ agent }: Network): string[] {
  return agent ? [sh`kubectl --namespace=${agent.namespace} rollout restart daemonset/${agent.daemonSet}`] : [];
}

/** Restarts whatever runs the CNI on these nodes, which makes it write its state again. None for an unknown CNI. */
export function restartAgents(cni: Network, nodes: readonly string[], purpose: Purpose = 'now'): FixStep[] {
  const { agent } = cni;
  const names = distinct(nodes).sort();
  if (cni.install === 'embedded') return restartRancher(cni.view, names, purpose);
  if (!agent || names.length === 0) return [];
  const restartOn = (node: string): string => {
    const [pod] = cni.agentPodsOn(node) ?? [];
    return pod
      ? sh`kubectl --namespace=${pod.namespace} delete pod/${pod.name} --wait=false`
      : sh`kubectl --namespace=${agent.namespace} delete pod --selector=${agent.selector} --field-selector=spec.nodeName=${node} --wait=false`;
  };
  const commands = names.length > MOST_STEPS ? rolloutCommands(cni) : names.map(restartOn);
  return [withKubectl({ purpose, title: `Restart the agent of ${cni.title}`, disruption: AGENT_RESTART }, commands)];
}

/** A jq program for the JSON patch that gives each container its saved environment. */
const RESTORE_ENV =
  '[path(.spec.template.spec | .initContainers[]?, .containers[]) as $at | {op: "add", path: ("/" + ($at | join("/")) + "/env"), value: (getpath($at).env // [])}]';

/** A variable that was not collected may still be set, from a ConfigMap or a field of the pod. */
function envEdit({ containers }: Network, agent: CniAgent, env: Record<string, SettingValue>): Edit {
  const object = { name: `daemonset/${agent.daemonSet}`, namespace: agent.namespace };
  const names = Object.keys(env);
  const holder = containers.find((container) => names.every((name) => container.env?.[name] !== undefined));
  const only = holder ?? (containers.length === 1 ? containers[0] : undefined);
  const set = (values: Record<string, SettingValue> = {}): string => {
    const words = [...(only ? [`--containers=${only.name}`] : []), ...names.map((name) => `${name}=${values[name]}`)];
    return `${kubectlFor(object)} ${sh`set env ${object.name} ${words}`}`;
  };
  if (holder) return { commands: [set(env)], undo: [set(holder.env)] };
  return { commands: [saveCommand(object), set(env)], undo: [patchFromSaved(object, 'json', RESTORE_ENV)] };
}

/** Environment variables on the agent's DaemonSet. */
export function agentEnvSetting(cni: Network, text: SettingText, env: Record<string, SettingValue>): FixStep[] {
  return cni.agent ? [editStep(text, envEdit(cni, cni.agent, env))] : [];
}
