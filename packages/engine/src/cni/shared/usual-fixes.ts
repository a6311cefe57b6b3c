// Fixes for a CNI that has no setting of its own for the job.

import type { FixStep } from '../../finding.ts';
import { AGENT_RESTART, elsewhere, investigate, NO_DISRUPTION, rancherSetting } from '../../fixes/index.ts';
import { distinct, listOf, type NodeView } from '../../view/index.ts';
import type { Network } from '../types.ts';
import { rolloutCommands } from './agent-fixes.ts';
import type { FixTable, FixText, InterfaceChoice, Move, Purpose } from './fixes.ts';
import { deviceHolding } from './node-tables.ts';

export const PODS_START = 'New pods start.';
export const MASQUERADE_TITLE = 'Have the CNI masquerade traffic that leaves the cluster';

export const noSteps = (): FixStep[] => [];

export function nodeNames(items: readonly { node: NodeView }[]): string[] {
  return distinct(items.map(({ node }) => node.name)).sort();
}

/** Cilium and most others follow the node's InternalIP. */
export function useNodeIp(cni: Network, choices: readonly InterfaceChoice[], purpose: Purpose): FixStep[] {
  const values = choices.flatMap(({ at, address }) => (address ? [{ node: at.node.name, value: address }] : []));
  const title = "Make the right address the node's InternalIP (--node-ip)";
  if (['k3s', 'rke2'].includes(cni.distribution.name))
    return rancherSetting(cni.view, { purpose, title }, 'node-ip', values);
  if (values.length === 0) return [];
  const flags = listOf(values.map(({ node, value }) => `--node-ip=${value} on ${node}`));
  const disruption = `The kubelet and the CNI's agent restart. ${AGENT_RESTART}`;
  return [
    elsewhere(
      { purpose: 'lasting', title: `Add to KUBELET_EXTRA_ARGS, and restart the kubelet: ${flags}`, disruption },
      rolloutCommands(cni),
    ),
  ];
}

/** Parts the moves to an address that the node holds from those to one that NAT leads to it. */
export function splitByNat(moves: readonly Move[]): { local: InterfaceChoice[]; translated: InterfaceChoice[] } {
  const choices = moves.map((move) => ({ ...move, device: deviceHolding(move.at.node, move.address) }));
  return { local: choices.filter(({ device }) => device), translated: choices.filter(({ device }) => !device) };
}

/** `advertise` for a CNI that can only use an address which the node holds. */
export function advertiseWithoutNat(useInterface: FixTable['useInterface'], hint = ''): FixTable['advertise'] {
  return (cni, moves) => {
    const { local, translated } = splitByNat(moves);
    const title = `${cni.title} needs nodes to reach each other without NAT: join ${listOf(nodeNames(translated.map(({ at }) => at)))} and their peers by a VPN such as WireGuard, and use its addresses${hint}`;
    const vpn = elsewhere({ purpose: 'lasting', title, disruption: 'Each node changes its address once.' });
    return [...useInterface(cni, local, 'now'), ...(translated.length > 0 ? [vpn] : [])];
  };
}

/** The next `helm upgrade` may undo an edit made with kubectl. No steps unless Helm installed the agent. */
export function keepInChart({ install }: Network, setting: string): FixStep[] {
  if (install !== 'helm') return [];
  const title = `Put ${setting} in the values of the Helm release too, so that its next upgrade keeps it`;
  return [elsewhere({ purpose: 'lasting', title, disruption: NO_DISRUPTION })];
}

export function keepMtuByHand(_cni: Network, text: FixText): FixStep[] {
  return [elsewhere({ ...text, title: `${text.title}, in the nodes' network configuration or the CNI's` })];
}

export function poolsOf({ podRanges }: Network): string {
  return listOf(podRanges) || 'the pod range';
}

export function roomAdvice(title: string, disruption = NO_DISRUPTION): FixStep {
  return elsewhere({ purpose: 'lasting', title, disruption, verify: PODS_START });
}

/** For pods that get their addresses from the host-local plugin, out of `spec.podCIDR`. */
export function makeRoomInPodCidr(cni: Network, nodes: readonly string[]): FixStep[] {
  return [
    ...investigate(
      'Look for leaked addresses: each file is a lease, and one that no pod holds can be deleted',
      nodes,
      ['ls /var/lib/cni/networks/*/'],
      'There are no more leases than pods on the node.',
    ),
    roomAdvice(
      `Lower max-pods to fit a node's range, or widen ${poolsOf(cni)} and --node-cidr-mask-size`,
      'A node gets a new range only by joining again.',
    ),
  ];
}

export function whereClusterCidrIsSet({ distribution }: Network): string {
  return distribution.name === 'k3s' || distribution.name === 'rke2'
    ? '--cluster-cidr'
    : "the controller manager's --cluster-cidr, the CNI's config and kube-proxy's clusterCIDR";
}
