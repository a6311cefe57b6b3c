import type { KubePod } from '@podpath/snapshot/wire';
import { CNI_FIREWALLS, cniOf, knownDevice, restartAgent } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { type ClusterView, type NodeView, type Probe, TO_PODS } from '../../view/index.ts';
import type { Drop } from '../../walk/index.ts';
import { whyDown } from '../crash-reasons.ts';
import {
  type DaemonTrouble,
  daemonTroubles,
  describePod,
  isLastingTrouble,
  lookAtDaemonSet,
  readLogs,
  troubleOf,
} from '../daemons.ts';
import { chainsOf } from '../host/firewalls.ts';
import { podAddressOf } from '../probe-flows.ts';
import { walksOf } from '../probe-walks.ts';
import type { Description, Rule, Suspect } from '../rule.ts';
import { caseOf, crossesNodes, evidenceOf, namesOf, podsReachPeers, sentBy, touching, whereOf } from '../suspects.ts';
import { stuckPods } from './stuck-pods.ts';

const ID = 'cni-agent-down';

interface Down extends Suspect {
  pod?: KubePod;
}

/** What a stopped agent does not bring about. */
const OTHER_CAUSES = ['firewall', 'forwarding-off', 'mtu'];

/** A CNI that enforces policies refuses a pod for which its agent has written no rules. */
function refusesUnknownPod(view: ClusterView, node: string, drop: Drop): boolean {
  if (drop.reason !== 'firewall' || drop.node !== node || drop.backend === 'nftables') return false;
  if (!CNI_FIREWALLS.perPodChains.test(drop.chain)) return false;
  const rules = chainsOf(view.node(node), drop.backend, drop.packet.family)?.flatMap((chain) => chain.rules) ?? [];
  return [drop.inDevice, drop.outDevice].some(
    (device) => knownDevice(device)?.each === 'pod' && !rules.some((rule) => rule.includes(` ${device} `)),
  );
}

function isDroppedOtherwise(view: ClusterView, node: string, drop: Drop | undefined): boolean {
  return drop !== undefined && OTHER_CAUSES.includes(drop.reason) && !refusesUnknownPod(view, node, drop);
}

/** The kernel keeps what an agent wrote. Where all of that is in place, the loss is a second fault. */
function lostWithAgent(view: ClusterView, node: string, failing: readonly Probe[]): Probe[] {
  const [first] = touching(failing, node, ['pod']);
  const hasOtherCause = (probe: Probe): boolean =>
    walksOf(view, probe).some(({ outcome, drop }) => outcome === 'delivered' || isDroppedOtherwise(view, node, drop));
  return !first || hasOtherCause(first) ? [] : touching(failing, node, TO_PODS);
}

/** The agent also writes the rules that masquerade its pods, unless a setting tells it not to. */
function lostWayOut(view: ClusterView, node: NodeView, failing: readonly Probe[], losesPods: boolean): Probe[] {
  return sentBy(failing, node.name, ['egress']).filter((probe) => {
    const { family } = probe;
    if (cniOf(view).traits.masqueradeOff({ node, family, address: podAddressOf(view, node.name, family) }))
      return false;
    const [path] = walksOf(view, probe);
    if (isDroppedOtherwise(view, node.name, path?.drop)) return false;
    return losesPods || (path?.exit !== undefined && !path.exit.translated);
  });
}

function isCutOff(view: ClusterView, node: string, failing: readonly Probe[]): boolean {
  return touching(failing, node, ['pod']).some(
    (probe) => crossesNodes(probe) && !podsReachPeers(view, node, probe.family),
  );
}

function downOn(
  view: ClusterView,
  trouble: DaemonTrouble,
  failing: readonly Probe[],
  unclaimed: readonly Probe[],
): Down[] {
  const { pod, state } = trouble;
  const node = trouble.node.name;
  const lost = lostWithAgent(view, node, failing);
  const isShown = isCutOff(view, node, lost) || (state === 'absent' && stuckPods(view).has(node));
  if (!isShown && !isLastingTrouble(view, trouble)) return [];
  const text = pod ? `On ${node}, ${describePod(pod)}.` : `${node} has no agent pod, while other nodes do.`;
  // Egress that fails on every node is no fault by itself, but it is one beside a lost pod network.
  const losesPods = lost.length > 0;
  const explains = [...lost, ...lostWayOut(view, trouble.node, losesPods ? unclaimed : failing, losesPods)];
  return [{ node, pod, text, explains, effect: 'shown' }];
}

/** The kubelet restarts a crashing pod by itself, ever less often. Deleting it only ends that wait. */
function retry(view: ClusterView, down: Down[]): FixStep[] {
  const crashes = down.some(({ pod }) => pod && troubleOf(pod) === 'crashing');
  const title = 'Once the reason is mended, restart the agent to end its back-off. A restart alone cures no crash';
  const steps = restartAgent(view, namesOf(down.filter(({ pod }) => pod)));
  return crashes ? steps.map((step) => ({ ...step, title })) : steps;
}

function describe(view: ClusterView, down: Down[]): Description {
  const { title, agent } = cniOf(view);
  const pods = down.map(({ pod }) => pod);
  const why = whyDown(view, ID, pods);
  return {
    seenIn: { cluster: ['pods'] },
    summary: `The agent of ${title} is not running on ${whereOf(down)}.${why.headline}`,
    evidence: [...why.evidence, ...evidenceOf(down)],
    harm: 'New pods there may get no network, and nothing writes its routes and its masquerade rules.',
    fix: [
      ...readLogs('Read why the agent does not run', pods),
      ...(agent && pods.includes(undefined) ? [lookAtDaemonSet(agent.namespace, agent.daemonSet)] : []),
      ...why.fix,
      ...retry(view, down),
    ],
  };
}

export const cniAgentDown: Rule = {
  id: ID,
  title: "The CNI's agent is not running",
  group: 'addresses',
  firesWhen:
    "The agent's pod crashes on a node, or is absent there while other nodes have one. It is a warning while the routes that it left still carry traffic.",
  lookAlikes: [
    'k3s, whose flannel has no pods.',
    'An agent that is being restarted.',
    "Nodes that the agent's DaemonSet leaves out, such as Fargate, EKS Auto Mode and hybrid nodes.",
  ],
  remedy:
    "Mend the likeliest reason, which the finding takes from the pod's exit code and message, its version and its node. Then restart the agent.",
  needs: { cluster: ['pods'] },
  causedByUpgradeOf: ['cni', 'kernel', 'os', 'kubelet', 'runtime'],
  check({ view, unexplained, unclaimed }) {
    const { owns, traits } = cniOf(view);
    const troubles = daemonTroubles(view, owns.agent, (node) => isCutOff(view, node.name, unexplained)).filter(
      ({ node, pod }) => pod !== undefined || traits.runsAgentOn(node),
    );
    return caseOf(
      troubles.flatMap((trouble) => downOn(view, trouble, unexplained, unclaimed)),
      (down) => describe(view, down),
    );
  },
};
