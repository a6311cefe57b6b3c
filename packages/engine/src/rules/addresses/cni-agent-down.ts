import type { KubePod } from '@podpath/snapshot/wire';
import { cniOf, restartAgent } from '../../cni/index.ts';
import { type ClusterView, type Probe, TO_PODS } from '../../view/index.ts';
import {
  type DaemonTrouble,
  daemonTroubles,
  describePod,
  isLastingTrouble,
  lookAtDaemonSet,
  readLogs,
} from '../daemons.ts';
import { walksOf } from '../probe-walks.ts';
import type { Rule, Suspect } from '../rule.ts';
import { caseOf, crossesNodes, namesOf, podsReachPeers, touching, whereOf } from '../suspects.ts';
import { stuckPods } from './stuck-pods.ts';

interface Down extends Suspect {
  pod?: KubePod;
}

/** What a stopped agent does not bring about. */
const OTHER_CAUSES = ['firewall', 'forwarding-off', 'mtu'];

/** The kernel keeps what an agent wrote. Where all of that is in place, the loss is a second fault. */
function lostWithAgent(view: ClusterView, node: string, failing: readonly Probe[]): Probe[] {
  const [first] = touching(failing, node, ['pod']);
  const hasOtherCause = (probe: Probe): boolean =>
    walksOf(view, probe).some(
      ({ outcome, drop }) => outcome === 'delivered' || OTHER_CAUSES.includes(drop?.reason ?? ''),
    );
  return !first || hasOtherCause(first) ? [] : touching(failing, node, TO_PODS);
}

function isCutOff(view: ClusterView, node: string, failing: readonly Probe[]): boolean {
  return touching(failing, node, ['pod']).some(
    (probe) => crossesNodes(probe) && !podsReachPeers(view, node, probe.family),
  );
}

function downOn(view: ClusterView, trouble: DaemonTrouble, failing: readonly Probe[]): Down[] {
  const { pod, state } = trouble;
  const node = trouble.node.name;
  const explains = lostWithAgent(view, node, failing);
  const isShown = isCutOff(view, node, explains) || (state === 'absent' && stuckPods(view).has(node));
  if (!isShown && !isLastingTrouble(view, trouble)) return [];
  const text = pod ? `On ${node}, ${describePod(pod)}.` : `${node} has no agent pod, while other nodes do.`;
  return [{ node, pod, text, explains, effect: 'shown' }];
}

export const cniAgentDown: Rule = {
  id: 'cni-agent-down',
  title: "The CNI's agent is not running",
  group: 'addresses',
  firesWhen:
    "The agent's pod crashes on a node, or is absent there while other nodes have one. It is a warning while the routes that it left still carry traffic.",
  lookAlikes: [
    'k3s, whose flannel has no pods.',
    'An agent that is being restarted.',
    "Nodes that the agent's DaemonSet leaves out, such as Fargate, EKS Auto Mode and hybrid nodes.",
  ],
  remedy: "Read the agent's log, mend what it names, and restart it.",
  needs: { cluster: ['pods'] },
  causedByUpgradeOf: ['cni', 'kernel', 'os', 'kubelet', 'runtime'],
  check({ view, unexplained }) {
    const { title, agent, owns, traits } = cniOf(view);
    const troubles = daemonTroubles(view, owns.agent, (node) => isCutOff(view, node.name, unexplained)).filter(
      ({ node, pod }) => pod !== undefined || traits.runsAgentOn(node),
    );
    return caseOf(
      troubles.flatMap((trouble) => downOn(view, trouble, unexplained)),
      (down) => ({
        seenIn: { cluster: ['pods'] },
        summary: `The agent of ${title} is not running on ${whereOf(down)}.`,
        harm: 'New pods there may get no network, and changes among the nodes do not reach its tables.',
        fix: [
          ...readLogs(
            'Read why the agent does not run',
            down.map(({ pod }) => pod),
          ),
          ...(agent && down.some(({ pod }) => !pod) ? [lookAtDaemonSet(agent.namespace, agent.daemonSet)] : []),
          ...restartAgent(view, namesOf(down)),
        ],
      }),
    );
  },
};
