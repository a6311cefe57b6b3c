import type { KubePod } from '@podpath/snapshot/wire';
import type { FixStep } from '../../finding.ts';
import { investigate } from '../../fixes/index.ts';
import { type ClusterView, type NodeView, type Probe, TO_SERVICES } from '../../view/index.ts';
import { whyDown } from '../crash-reasons.ts';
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
import { caseOf, evidenceOf, namesOf, podPathHolds, sentBy, touching, whereOf } from '../suspects.ts';
import {
  hasWrittenRules,
  isEmbedded,
  isKubeProxy,
  isSeenRunning,
  isStaticPod,
  listens,
  listsSystemPods,
  mayBeReplaced,
} from './kube-proxy.ts';
import { restartKubeProxy } from './restart-kube-proxy.ts';

interface Down extends Suspect {
  pod?: KubePod;
  /** No pod shows it, and the node's sockets and rules do not prove it. */
  inferred?: true;
}

function dependentOn(node: string, failing: readonly Probe[]): Probe[] {
  const nodePorts = touching(failing, node, ['nodeport']).filter(({ to }) => to === node);
  return [...sentBy(failing, node, TO_SERVICES), ...nodePorts];
}

function lacksRule(view: ClusterView, probe: Probe): boolean {
  return walksOf(view, probe).some(({ drop }) => drop?.reason === 'no-service-rule');
}

/** DNS alone can fail for reasons of its own, and a host's service probe for the checksum fault. */
function losesServices(view: ClusterView, node: NodeView, failing: readonly Probe[]): boolean {
  const triesServices = (): boolean => view.probes.from(node.name).some(({ kind }) => kind === 'service');
  const isTelling = (probe: Probe): boolean => probe.kind === 'service' || (!triesServices() && lacksRule(view, probe));
  return sentBy(failing, node.name, TO_SERVICES).some((probe) => podPathHolds(view, probe) && isTelling(probe));
}

/** Where no pod speaks for it: under k3s, as a system service, or when it was never installed. */
function missingProcess(view: ClusterView, node: NodeView, failing: readonly Probe[]): Down[] {
  const [first] = sentBy(failing, node.name, TO_SERVICES);
  if (!first || node.os === 'windows' || isSeenRunning(view, node) || !losesServices(view, node, failing)) return [];
  const base = { node: node.name, explains: dependentOn(node.name, failing) };
  if (listens(node) === false) {
    // Those ports can be changed, so rules that still serve leave room for doubt.
    const inferred = isEmbedded(view) || lacksRule(view, first) ? undefined : true;
    return [
      { ...base, text: `Nothing on ${node.name} listens on kube-proxy's usual ports, 10256 and 10249.`, inferred },
    ];
  }
  if (hasWrittenRules(node)) return [];
  if (!listsSystemPods(view, node) && !lacksRule(view, first)) return [];
  const text = `What was collected from ${node.name} shows no kube-proxy pod that runs, and none of its rules.`;
  return [{ ...base, text, inferred: true }];
}

function troubledPod(view: ClusterView, trouble: DaemonTrouble, failing: readonly Probe[]): Down[] {
  const { node, pod } = trouble;
  if (!pod && listens(node)) return [];
  if (!isLastingTrouble(view, trouble) && !losesServices(view, node, failing)) return [];
  const text = pod
    ? `On ${node.name}, ${describePod(pod)}.`
    : `${node.name} has no kube-proxy pod, while other nodes do.`;
  return [{ node: node.name, text, pod, effect: 'shown', explains: dependentOn(node.name, failing) }];
}

function findOutWhy(view: ClusterView, down: Down[]): FixStep[] {
  const title = 'Read why kube-proxy does not run';
  if (isEmbedded(view)) {
    return investigate(
      title,
      namesOf(down),
      ['journalctl --unit=k3s --unit=k3s-agent --lines=2000 | grep -i proxy'],
      'The log names the error.',
    );
  }
  const pods = down.map(({ pod }) => pod);
  const absent = namesOf(down.filter(({ pod }) => !pod));
  const isStatic = view.entries('pods')?.some((pod) => isKubeProxy(pod) && isStaticPod(pod));
  const kubeletLog = ['journalctl --unit=kubelet --unit=rke2-agent --unit=rke2-server --lines=2000 | grep kube-proxy'];
  const whyAbsent = isStatic
    ? investigate(
        "See why the kubelet does not run kube-proxy's static pod",
        absent,
        kubeletLog,
        'The log names the error.',
      )
    : [lookAtDaemonSet('kube-system', 'kube-proxy')];
  return [...readLogs(title, pods), ...(absent.length > 0 ? whyAbsent : [])];
}

export const kubeProxyDown: Rule = {
  id: 'kube-proxy-down',
  title: 'kube-proxy is not running',
  group: 'services',
  firesWhen:
    "kube-proxy's pod or process is absent or crashing on a node. It is a warning while the rules that it left still serve.",
  lookAlikes: [
    'k3s, which runs it inside its own process.',
    "Cilium or Calico's BPF dataplane replacing it.",
    'A pod that is being restarted.',
  ],
  remedy: 'Read its log, mend what that names, and restart it.',
  needs: {},
  uses: { node: ['sockets'], cluster: ['pods'] },
  causedByUpgradeOf: ['kube-proxy', 'kernel', 'os', 'kubelet', 'runtime'],
  check({ view, unexplained }) {
    if (mayBeReplaced(view)) return [];
    const troubles = daemonTroubles(view, isKubeProxy, (node) => losesServices(view, node, unexplained));
    const troubled = new Set(troubles.map(({ node }) => node));
    const down = [
      ...troubles.flatMap((trouble) => troubledPod(view, trouble, unexplained)),
      ...view.nodes.filter((node) => !troubled.has(node)).flatMap((node) => missingProcess(view, node, unexplained)),
    ];
    return caseOf(down, (suspects) => {
      const why = whyDown(
        view,
        'kube-proxy-down',
        suspects.map(({ pod }) => pod),
      );
      return {
        seenIn: { node: ['sockets'], cluster: ['pods'] },
        toConfirm: suspects.every(({ inferred }) => inferred) && 'Run `curl http://localhost:10256/healthz` there.',
        summary: `kube-proxy is not running on ${whereOf(suspects)}.${why.headline}`,
        evidence: [...why.evidence, ...evidenceOf(suspects)],
        harm: 'Service rules there are missing, or grow stale as pods come and go.',
        fix: [...findOutWhy(view, suspects), ...why.fix, ...restartKubeProxy(view, namesOf(suspects))],
      };
    });
  },
};
