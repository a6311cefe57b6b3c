// Setting the MTU of pods and tunnels, now and in each CNI's own setting.
import { type Attachment, cniOf, type Purpose } from '../../../cni/index.ts';
import type { FixStep } from '../../../finding.ts';
import { type NodeCommands, sh, withKubectl } from '../../../fixes/index.ts';
import type { ClusterView } from '../../../view/index.ts';

export function setDeviceMtu({ node }: Attachment, device: string, mtu: number): NodeCommands {
  const set = (value: number): string[] => [sh`ip link set dev ${device} mtu ${value}`];
  const before = node.link(device)?.mtu;
  return { node: node.name, commands: set(mtu), undo: before === undefined ? [] : set(before) };
}

/** An agent that watches its tunnel sets the MTU back within seconds, so only its own setting changes that. */
export function isResetByAgent(view: ClusterView, { tunnel, encryption }: Attachment, device: string): boolean {
  return cniOf(view).traits.resetsTunnelMtu && (device === tunnel?.device || device === encryption?.device);
}

export function keepMtu(
  view: ClusterView,
  underlay: number,
  overhead: number,
  lead = 'Keep it',
  purpose: Purpose = 'lasting',
): FixStep[] {
  const pods = underlay - overhead;
  const text = {
    purpose,
    title: `${lead}: an MTU of ${pods} for pods, for a path that carries ${underlay}`,
    disruption: 'The agents restart. Running pods keep their old MTU until they are recreated.',
  };
  return cniOf(view).fixes.keepMtu(text, { underlay, pods });
}

export function recreatePods(nodes: readonly string[], mtu: number): FixStep {
  const title = `Recreate the pods, which keep the MTU that they started with; new ones should show ${mtu}`;
  // A node whose drain is refused stays cordoned, and the nodes after it are left alone.
  const drain = (node: string): string =>
    sh`kubectl drain node/${node} --ignore-daemonsets --delete-emptydir-data && kubectl uncordon node/${node}`;
  const commands = [nodes.map(drain).join(' && ')];
  return withKubectl(
    {
      purpose: 'lasting',
      title,
      disruption:
        "Each node's pods move, one node at a time and within their disruption budgets, and lose the data in their emptyDir volumes. Those of DaemonSets need a rollout restart. A pod with no owner stops the drain.",
    },
    commands,
    nodes.map((node) => sh`kubectl uncordon node/${node}`),
  );
}
