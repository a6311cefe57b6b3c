import { restartAgent } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { investigate, NO_DISRUPTION, sh, withKubectl } from '../../fixes/index.ts';
import type { ClusterView } from '../../view/index.ts';
import type { Rule, Some } from '../rule.ts';
import { caseOf, namesOf, whereOf } from '../suspects.ts';
import { describeStuck, NEW_PODS_STUCK, type StuckPods, stuckPods } from './stuck-pods.ts';

/** The plugin's program, config file or token is at fault. Other errors, such as a busy agent's, often pass on a retry. */
const BROKEN_INSTALLATION =
  /failed to find plugin|exec format error|fork\/exec .*permission denied|incompatible CNI versions|unsupported CNI result version|unauthorized/i;

function fixFor(view: ClusterView, found: Some<StuckPods>): FixStep[] {
  const nodes = namesOf(found);
  const [namespace = '', pod = ''] = found[0].names[0]?.split('/') ?? [];
  const verify = 'A FailedCreatePodSandBox event quotes the error of the CNI plugin.';
  return [
    withKubectl({ purpose: 'investigate', title: "Read a stuck pod's events", disruption: NO_DISRUPTION, verify }, [
      sh`kubectl --namespace=${namespace} describe pod/${pod}`,
    ]),
    ...investigate(
      "Check the plugin's files",
      nodes.filter((node) => view.node(node)?.os !== 'windows'),
      ['ls -l /etc/cni/net.d /opt/cni/bin'],
      'The first config file is that of the CNI, and each plugin that it names is there.',
    ),
    ...restartAgent(view, nodes),
  ];
}

export const podSandboxFailing: Rule = {
  id: 'pod-sandbox-failing',
  title: 'New pods get no network',
  group: 'addresses',
  firesWhen:
    'Pods are stuck without an address, with `FailedCreatePodSandBox` events about the network. A missing or broken plugin, or its refused token, has a grace period of 15 seconds in place of two minutes. Where events were not collected, it takes two pods that have waited two minutes.',
  lookAlikes: [
    'A pod that has only just been created.',
    'An old event of a pod that has since started.',
    'A sandbox that fails for its image or its runtime.',
  ],
  remedy: "Read the plugin's error. Restarting the CNI's agent writes its binary, config file and token again.",
  needs: {},
  uses: { cluster: ['pods', 'sandboxEvents'] },
  causedByUpgradeOf: ['cni', 'runtime', 'kubelet', 'os'],
  check({ view }) {
    const all = [...stuckPods(view).values()];
    // One slow pod with no event is more often waiting for a volume or an image.
    const isPattern = all.flatMap(({ names }) => names).length > 1;
    const stuck = all.filter(
      ({ node, messages }) => messages.length > 0 || (isPattern && view.node(node)?.kube?.ready !== false),
    );
    const clues = stuck.map((one) => ({
      ...one,
      text: describeStuck(one),
      explains: [],
      effect: 'shown' as const,
      doubt:
        one.messages.length > 0 ? undefined : "Read the pods' events: they may be waiting for a volume or an image.",
    }));
    return caseOf(clues, (found) => ({
      seenIn: { cluster: ['sandboxEvents'] },
      confidence: 'possible',
      summary: `New pods on ${whereOf(found)} get no network, and stay in ContainerCreating.`,
      harm: NEW_PODS_STUCK,
      needsRepair: found.some(({ messages }) => messages.some((message) => BROKEN_INSTALLATION.test(message))),
      fix: fixFor(view, found),
    }));
  },
};
