import { investigate, NO_DISRUPTION, onNodes, quote } from '../../fixes/index.ts';
import { type ClusterView, counted, listOf, type NodeView } from '../../view/index.ts';
import { lostBeforeSilence } from '../overlay/lost-rules.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';

const UNSEEN =
  'Nothing current was collected there, so the reason is unknown: the machine may be off, or a lost route, policy rule or firewall rule may have cut it off.';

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

function describe(view: ClusterView, nodes: NodeView[]): Description {
  const names = nodes.map((node) => node.name);
  const certain = nodes.every((node) => isNotReady(view, node) && hostProbesFail(view, node));
  const evidence = nodes.map((node) => {
    const status = isNotReady(view, node) ? 'is NotReady' : 'has no current status from Kubernetes';
    const reach = view.probes.failingTo(node.name).length > 0 ? 'every probe towards it fails' : 'no probe reaches it';
    return { node: node.name, text: `${node.name} ${status}, sends no report, and ${reach}.` };
  });
  const lost = nodes.flatMap((node) => lostBeforeSilence(view, node).map((loss) => ({ ...loss, node: node.name })));
  const unexplained = nodes.some(({ name }) => !lost.some(({ node }) => node === name));
  return {
    severity: 'warning',
    seenIn: { probes: ['host'] },
    nodes: names,
    summary: `${listOf(names)} ${nodes.length === 1 ? 'is' : 'are'} down, or cut off from everything.`,
    harm: `Pods on ${counted(nodes.length, 'node')} are out of reach until they are scheduled elsewhere.`,
    evidence: [
      ...evidence,
      ...lost.map(({ node, text }) => ({ node, text })),
      ...(unexplained ? [{ text: UNSEEN }] : []),
    ],
    toConfirm: !certain && "Look at the machine's console, or its state at the provider.",
    fix: [
      {
        purpose: 'investigate',
        title: 'See when the kubelet last spoke, then check the machine at its console or provider',
        runOn: 'kubectl',
        commands: [`kubectl describe node ${names.map(quote).join(' ')}`],
        disruption: 'None.',
        verify: 'Once the machine is back, the node turns Ready and reports again.',
      },
      ...investigate(
        'If the machine runs, log in at its console and see what cuts it off',
        nodes.filter(({ os }) => os === 'linux').map(({ name }) => name),
        ['ip rule', 'ip route', 'podpath capture podpath-capture'],
        'A rule looks up table local, and there is a default route. Diagnose the capture for the rest.',
      ),
      ...onNodes(
        {
          purpose: 'now',
          title: 'If the rule is still missing, put it back at the console',
          disruption: NO_DISRUPTION,
        },
        lost.map(({ node, repair }) => ({ node, commands: [repair], undo: [repair.replace(' add ', ' del ')] })),
      ),
      {
        purpose: 'lasting',
        title: 'If the machine is gone for good, remove its node',
        runOn: 'kubectl',
        commands: [`kubectl delete node ${names.map(quote).join(' ')}`],
        disruption: 'Its pods are deleted and scheduled elsewhere. To come back, the machine must join again.',
        verify: '`kubectl get nodes` no longer lists it.',
      },
    ],
  };
}

export const nodeDown: Rule = {
  id: 'node-down',
  title: 'A node is down',
  group: 'general',
  firesWhen:
    'A node is NotReady, silent and out of reach. The warning takes in the probes that fail towards it, so that one dead machine does not page as a broken network.',
  lookAlikes: [
    'A node that is rebooting or being removed, for a few minutes.',
    'A NotReady node that still reports, or that a probe reaches.',
  ],
  remedy: 'Bring the machine back, or delete its node.',
  needs: {},
  uses: { cluster: ['nodes'] },
  causedByUpgradeOf: ['kernel', 'os'],
  waitsByItself: true,
  check({ view }) {
    // When nothing reports, the silence says nothing about any one machine.
    if (!view.clusterFresh && !view.nodes.some((node) => node.fresh)) return [];
    const clues = view.nodes
      .filter((node) => isDown(view, node))
      .map((down) => ({ down, node: down.name, explains: view.probes.failingTo(down.name), effect: 'shown' as const }));
    return caseOf(clues, (found) =>
      describe(
        view,
        found.map(({ down }) => down),
      ),
    );
  },
};
