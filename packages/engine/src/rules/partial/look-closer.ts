// The steps for a place that is lossy or slow for no reason that a counter shows.
import type { FixStep } from '../../finding.ts';
import { investigate, sh, withKubectl } from '../../fixes/index.ts';
import type { Trouble } from '../../loss/index.ts';
import type { ClusterView } from '../../view/index.ts';

/** Cordoning more nodes than this could leave pods with nowhere to go. */
const MOST_CORDONED = 2;

export function measureTheWay(view: ClusterView, { pairs }: Trouble): FixStep[] {
  const [worst] = pairs.toSorted((a, b) => b.lost - a.lost);
  const [from, to] = worst?.ends ?? [];
  const address = view.node(to)?.kube?.internalIps[0];
  if (from === undefined || !address || view.node(from)?.os !== 'linux') return [];
  return investigate(
    `Measure each hop from ${from} to ${to}`,
    [from],
    [sh`ping -c 200 -i 0.05 -q ${address}`, sh`mtr --report --report-cycles 100 --no-dns ${address}`],
    'The first hop from which the figures stay bad is the one to take to the network team or the provider.',
  );
}

export function readCounters(view: ClusterView, nodes: readonly string[]): FixStep[] {
  return investigate(
    'Look for drops and full queues',
    nodes.filter((node) => view.node(node)?.os === 'linux').slice(0, 3),
    ['ip -s link', 'tc -s qdisc', 'conntrack -S', 'nstat -az'],
    'A counter that grows between two runs shows where packets are lost or wait.',
  );
}

/** Where single nodes are at fault, pods can be kept off them while the cause is found. */
export function keepPodsOff(view: ClusterView, [first]: readonly Trouble[], nodes: readonly string[]): FixStep[] {
  if (first?.kind !== 'node' || nodes.length > MOST_CORDONED || view.nodes.length <= 2 * nodes.length) return [];
  const text = {
    purpose: 'now',
    title: 'Keep new pods off the node. To move its pods too, drain it, which respects their disruption budgets',
    disruption: 'None. The other nodes need room for new pods.',
    verify: '`kubectl get nodes` shows SchedulingDisabled. The finding stays until the cause is mended.',
  } as const;
  const each = (verb: string): string[] => nodes.map((node) => sh`kubectl ${verb} ${node}`);
  return [withKubectl(text, each('cordon'), each('uncordon'))];
}
