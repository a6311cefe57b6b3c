// Restarting and configuring the DaemonSet of any CNI.

import type { FixStep } from '../../finding.ts';
import {
  AGENT_RESTART,
  MOST_STEPS,
  restartRancher,
  type SettingText,
  type SettingValue,
  sh,
  stepText,
  withKubectl,
} from '../../fixes/index.ts';
import { distinct } from '../../view/index.ts';
import type { Network } from '../types.ts';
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

/** Environment variables on the agent's DaemonSet. */
export function agentEnvSetting({ agent }: Network, text: SettingText, env: Record<string, SettingValue>): FixStep[] {
  if (!agent) return [];
  const kubectl = sh`kubectl --namespace=${agent.namespace}`;
  const target = sh`daemonset/${agent.daemonSet}`;
  const pairs = Object.entries(env).map(([key, value]) => `${key}=${value}`);
  const command = `${kubectl} set env ${target} ${sh`${pairs}`}`;
  return [withKubectl(stepText(text), [command], [`${kubectl} rollout undo ${target}`])];
}
