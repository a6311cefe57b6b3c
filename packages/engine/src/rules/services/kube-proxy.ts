// How kube-proxy runs here, if it does.
import type { KubePod } from '@podpath/snapshot/wire';
import { cniOf } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { MOST_STEPS, onEach, restartRancher, sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, type NodeView, serverFlag } from '../../view/index.ts';
import { deletePods, troubleOf } from '../daemons.ts';
import { hasNftTable, tenantsOf } from '../host/firewalls.ts';

/** Health and metrics. */
const PORTS = [10_256, 10_249];

export function isKubeProxy({ name }: KubePod): boolean {
  return /^kube-proxy(-|$)/.test(name);
}

/** Whether the CNI serves services itself, or can do so and kube-proxy is nowhere to be seen. */
export function mayBeReplaced(view: ClusterView): boolean {
  const { services } = cniOf(view).traits;
  if (services !== 'unknown') return services === 'cni';
  return !view.entries('pods')?.some(isKubeProxy) && !view.nodes.some(hasWrittenRules);
}

export function isEmbedded(view: ClusterView): boolean {
  return cniOf(view).distribution.name === 'k3s' && serverFlag(view, '--disable-kube-proxy') !== 'true';
}

/** Whether a kube-proxy pod on the node would have been collected. */
export function listsSystemPods(view: ClusterView, node: NodeView): boolean {
  return !isEmbedded(view) && (view.podsOn(node.name)?.some(({ namespace }) => namespace === 'kube-system') ?? false);
}

/** Undefined where the node's TCP sockets were not collected. */
export function listens(node: NodeView): boolean | undefined {
  const sockets = node.entries('sockets')?.filter(({ protocol }) => protocol === 'tcp');
  return sockets?.length ? sockets.some(({ port }) => PORTS.includes(port)) : undefined;
}

export function isSeenRunning(view: ClusterView, node: NodeView): boolean {
  return (
    listens(node) === true || (view.podsOn(node.name)?.some((pod) => isKubeProxy(pod) && !troubleOf(pod)) ?? false)
  );
}

export function hasWrittenRules(node: NodeView): boolean {
  const inIptables = (['iptables', 'iptables-legacy'] as const).some(
    (backend) => tenantsOf(node, backend, 4)?.kubeProxy,
  );
  return inIptables || hasNftTable(node, /^kube-proxy$/) || Boolean(node.entries('ipvs')?.length);
}

/** On starting, it writes all its rules again. */
export function restartKubeProxy(view: ClusterView, nodes: readonly string[]): FixStep[] {
  const { name } = cniOf(view).distribution;
  const text = {
    purpose: 'now',
    title: 'Restart kube-proxy',
    disruption: 'None: its rules and open connections stay.',
  } as const;
  const podsOn = (node: string): KubePod[] => view.podsOn(node)?.filter(isKubeProxy) ?? [];
  const isService = (node: string): boolean => view.node(node)?.os === 'windows' && podsOn(node).length === 0;
  const others = nodes.filter((node) => !isService(node));
  const restartService = onEach(text, nodes.filter(isService), [
    `Restart-Service ${name === 'rke2' ? 'rke2' : 'kube-proxy'}`,
  ]);
  // RKE2 runs it as a static pod, which kubectl cannot restart.
  if (name === 'k3s' || name === 'rke2') return [...restartRancher(view, others), ...restartService];
  const restartOn = (node: string): string[] =>
    podsOn(node).length > 0
      ? deletePods(podsOn(node))
      : [
          sh`kubectl --namespace=kube-system delete pod --selector=k8s-app=kube-proxy --field-selector=spec.nodeName=${node} --wait=false`,
        ];
  const commands =
    others.length > MOST_STEPS
      ? ['kubectl --namespace=kube-system rollout restart daemonset/kube-proxy']
      : others.flatMap(restartOn);
  return [...(commands.length > 0 ? [withKubectl(text, commands)] : []), ...restartService];
}
