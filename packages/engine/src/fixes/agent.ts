import { cniOf, isServer } from '../cni/index.ts';
import type { FixStep } from '../finding.ts';
import { type ClusterView, distinct } from '../view/index.ts';
import { sh } from './shell.ts';
import { MOST_STEPS, onNodes, withKubectl } from './steps.ts';

type Purpose = FixStep['purpose'];

export const AGENT_RESTART = 'Running pods keep their network; new pods on the node wait some seconds for theirs.';

/** The systemd unit of k3s or RKE2 on a node. */
export function rancherUnit(view: ClusterView, node: string): string {
  const known = view.node(node);
  const server = known !== undefined && isServer(known);
  if (cniOf(view).distribution.name === 'rke2') return server ? 'rke2-server' : 'rke2-agent';
  return server ? 'k3s' : 'k3s-agent';
}

export function restartRancher(view: ClusterView, nodes: readonly string[], purpose: Purpose = 'now'): FixStep[] {
  const title = `Restart ${cniOf(view).distribution.name === 'rke2' ? 'RKE2' : 'k3s'}, one node at a time`;
  const disruption = 'Pods keep running. On a server, the Kubernetes API is away for some seconds.';
  const work = nodes.map((node) => ({ node, commands: [sh`systemctl restart ${rancherUnit(view, node)}`] }));
  return onNodes({ purpose, title, disruption }, work);
}

/** The command that restarts the CNI's DaemonSet on every node. */
export function rolloutCommands(view: ClusterView): string[] {
  const { agent } = cniOf(view);
  return agent ? [sh`kubectl --namespace=${agent.namespace} rollout restart daemonset/${agent.daemonSet}`] : [];
}

/** Restarts whatever runs the CNI on these nodes, which makes it write its state again. None for an unknown CNI. */
export function restartAgent(view: ClusterView, nodes: readonly string[], purpose: Purpose = 'now'): FixStep[] {
  const cni = cniOf(view);
  const { agent } = cni;
  const names = distinct(nodes).sort();
  if (cni.install === 'embedded') return restartRancher(view, names, purpose);
  if (!agent || names.length === 0) return [];
  const restartOn = (node: string): string => {
    const [pod] = cni.agentPodsOn(node) ?? [];
    return pod
      ? sh`kubectl --namespace=${pod.namespace} delete pod/${pod.name} --wait=false`
      : sh`kubectl --namespace=${agent.namespace} delete pod --selector=${agent.selector} --field-selector=spec.nodeName=${node} --wait=false`;
  };
  const commands = names.length > MOST_STEPS ? rolloutCommands(view) : names.map(restartOn);
  return [withKubectl({ purpose, title: `Restart the agent of ${cni.title}`, disruption: AGENT_RESTART }, commands)];
}
