// Faults that the cases of several rules make.
import type { KubePod, NodeEntries, ProbeKind } from '@podpath/snapshot/wire';
import { kindsWhere } from '../view/index.ts';
import type { Scenario } from './scenario.ts';

/** Every probe that is sent to a peer's pod. */
export const TO_PODS: ProbeKind[] = kindsWhere(({ target }) => target === 'pod');
/** Every probe that is sent to a service address. */
export const TO_SERVICES: ProbeKind[] = kindsWhere(({ testsClusterIp }) => testsClusterIp);
/** All that fails with the overlay. */
export const OVER_THE_OVERLAY: ProbeKind[] = [...TO_PODS, ...TO_SERVICES];

/** The node's pods lose those of every other node, both ways. */
export function cutOff(cluster: Scenario, node: string): Scenario {
  return cluster.fail({ touching: node, kind: OVER_THE_OVERLAY, crossing: true });
}

/** Gives a status to the pods whose names start so: on one node, or on all. */
export function withPodStatus(cluster: Scenario, prefix: string, status: string, node?: string): Scenario {
  const isMeant = (pod: KubePod): boolean => pod.name.startsWith(prefix) && (!node || pod.node === node);
  return cluster.updateCluster('pods', isMeant, { status, ready: false });
}

/** With a message, the pod has a `FailedCreatePodSandBox` event. */
export function withStuckPod(
  cluster: Scenario,
  node: string,
  name: string,
  message?: string,
  ageSeconds = 600,
): Scenario {
  cluster.addToCluster('pods', { namespace: 'shop', name, node, ips: [], status: 'ContainerCreating', ageSeconds });
  return message ? cluster.addToCluster('sandboxEvents', { namespace: 'shop', pod: name, node, message }) : cluster;
}

export function withCorefile(cluster: Scenario, ...plugins: string[]): Scenario {
  const Corefile = ['.:53 {', 'kubernetes cluster.local', ...plugins, '}'].join('\n');
  return cluster.addToCluster('configMaps', { namespace: 'kube-system', name: 'coredns', data: { Corefile } });
}

export function editRules(
  cluster: Scenario,
  node: string,
  table: string,
  chain: string,
  change: (rules: string[]) => string[],
): Scenario {
  const edited = (entry: NodeEntries['iptables']): NodeEntries['iptables'] =>
    entry.table === table && entry.name === chain ? { ...entry, rules: change(entry.rules) } : entry;
  return cluster.edit(node, 'iptables', (chains) => chains.map(edited));
}
