// Setting the MTU of pods and tunnels, now and in each CNI's own setting.
import { type Attachment, cniOf } from '../../../cni/index.ts';
import type { FixStep } from '../../../finding.ts';
import { type NodeCommands, sh, withKubectl } from '../../../fixes/index.ts';
import type { ClusterView } from '../../../view/index.ts';

export function setDeviceMtu({ node }: Attachment, device: string, mtu: number): NodeCommands {
  const set = (value: number): string[] => [sh`ip link set dev ${device} mtu ${value}`];
  const before = node.link(device)?.mtu;
  return { node: node.name, commands: set(mtu), undo: before === undefined ? [] : set(before) };
}

export function keepMtu(view: ClusterView, underlay: number, overhead: number): FixStep[] {
  const pods = underlay - overhead;
  const text = {
    purpose: 'lasting' as const,
    title: `Keep it: an MTU of ${pods} for pods, for a path that carries ${underlay}`,
    disruption: 'The agents restart. Running pods keep their old MTU until they are recreated.',
  };
  return cniOf(view).fixes.keepMtu(text, { underlay, pods });
}

export function recreatePods(nodes: readonly string[], mtu: number): FixStep {
  const title = `Recreate the pods, which keep the MTU that they started with; new ones should show ${mtu}`;
  const commands = nodes.flatMap((node) => [
    sh`kubectl drain node/${node} --ignore-daemonsets`,
    sh`kubectl uncordon node/${node}`,
  ]);
  return withKubectl(
    {
      purpose: 'lasting',
      title,
      disruption: "Each node's pods move, one node at a time. Those of DaemonSets need a rollout restart.",
    },
    commands,
  );
}
