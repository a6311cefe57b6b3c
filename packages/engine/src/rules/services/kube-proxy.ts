// How kube-proxy runs here, if it does.
import type { KubePod } from '@podpath/snapshot/wire';
import { cniOf } from '../../cni/index.ts';
import { type ClusterView, type NodeView, noted, serverFlag } from '../../view/index.ts';
import { troubleOf } from '../daemons.ts';
import { hasNftTable, tenantsOf } from '../host/firewalls.ts';

/** Health and metrics. */
const PORTS = [10_256, 10_249];

export function isKubeProxy({ name }: KubePod): boolean {
  return /^kube-proxy(-|$)/.test(name);
}

/** The kubelet runs it from a file on the node, and names it after the node. A pasted table shows only the name. */
export function isStaticPod({ owner, name, node }: KubePod): boolean {
  return owner ? owner.kind === 'Node' : name === `kube-proxy-${node}`;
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

const listenerOn = noted((node: NodeView) => {
  const sockets = node.entries('sockets')?.filter(({ protocol }) => protocol === 'tcp');
  return sockets?.length ? sockets.some(({ port }) => PORTS.includes(port)) : 'not collected';
});

/** Undefined where the node's TCP sockets were not collected. */
export function listens(node: NodeView): boolean | undefined {
  const listener = listenerOn(node);
  return listener === 'not collected' ? undefined : listener;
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
