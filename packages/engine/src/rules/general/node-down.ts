import { quote } from '../../fixes/index.ts';
import { type ClusterView, counted, listOf, type NodeView } from '../../view/index.ts';
import type { Cause, Rule } from '../rule.ts';

/** A capture lists such a node, and holds nothing that was run on it. */
function hasGoneQuiet(view: ClusterView, node: NodeView): boolean {
  return view.state.timeless ? Object.keys(node.facts).length === 0 : view.isSilent(node);
}

/** Undefined while the cluster reporter is silent too, as it is when it ran on the dead machine. */
function isNotReady(view: ClusterView, node: NodeView): boolean | undefined {
  return view.clusterFresh && node.kube?.ready !== undefined ? !node.kube.ready : undefined;
}

function hostProbesFail(view: ClusterView, node: NodeView): boolean {
  return view.probes.failingTo(node.name).some((probe) => probe.kind === 'host');
}

export function isDown(view: ClusterView, node: NodeView): boolean {
  if (!hasGoneQuiet(view, node) || isNotReady(view, node) === false) return false;
  if (view.probes.passingTo(node.name).length > 0) return false;
  if (isNotReady(view, node) === undefined) return !view.state.timeless && hostProbesFail(view, node);
  // In a capture, a node without files says nothing by itself.
  return !view.state.timeless || view.probes.failingTo(node.name).length > 0;
}

function describe(view: ClusterView, nodes: NodeView[]): Cause {
  const names = nodes.map((node) => node.name);
  const certain = nodes.every((node) => isNotReady(view, node) && hostProbesFail(view, node));
  const evidence = nodes.map((node) => {
    const status = isNotReady(view, node) ? 'is NotReady' : 'has no current status from Kubernetes';
    const reach = view.probes.failingTo(node.name).length > 0 ? 'every probe towards it fails' : 'no probe reaches it';
    return { node: node.name, text: `${node.name} ${status}, sends no report, and ${reach}.` };
  });
  return {
    severity: 'warning',
    confidence: certain ? 'confirmed' : 'likely',
    nodes: names,
    summary: `${listOf(names)} ${nodes.length === 1 ? 'is' : 'are'} down, or cut off from everything. The pod network is not at fault.`,
    harm: `Pods on ${counted(nodes.length, 'node')} are out of reach until they are scheduled elsewhere.`,
    evidence,
    toConfirm: certain ? undefined : "Look at the machine's console, or its state at the provider.",
    fix: [
      {
        purpose: 'investigate',
        title: 'See when the kubelet last spoke, then check the machine at its console or provider',
        runOn: 'kubectl',
        commands: [`kubectl describe node ${names.map(quote).join(' ')}`],
        disruption: 'None.',
        verify: 'Once the machine is back, the node turns Ready and reports again.',
      },
      {
        purpose: 'lasting',
        title: 'If the machine is gone for good, remove its node',
        runOn: 'kubectl',
        commands: [`kubectl delete node ${names.map(quote).join(' ')}`],
        disruption: 'Its pods are deleted and scheduled elsewhere. To come back, the machine must join again.',
        verify: '`kubectl get nodes` no longer lists it.',
      },
    ],
    explains: nodes.flatMap((node) => view.probes.failingTo(node.name)),
  };
}

export const nodeDown: Rule = {
  id: 'node-down',
  title: 'A node is down',
  group: 'general',
  firesWhen:
    'A node is NotReady, silent and out of reach. The warning takes in the probes that fail towards it, since a dead machine is no network fault.',
  lookAlikes: [
    'A node that is rebooting or being removed, for a few minutes.',
    'A NotReady node that still reports, or that a probe reaches.',
  ],
  remedy: 'Bring the machine back, or delete its node.',
  needs: { cluster: ['nodes'] },
  causedByUpgradeOf: ['kernel', 'os'],
  waitsByItself: true,
  check({ view }): Cause[] {
    // When nothing reports, the silence says nothing about any one machine.
    if (!view.clusterFresh && !view.nodes.some((node) => node.fresh)) return [];
    const down = view.nodes.filter((node) => isDown(view, node));
    return down.length > 0 ? [describe(view, down)] : [];
  },
};
