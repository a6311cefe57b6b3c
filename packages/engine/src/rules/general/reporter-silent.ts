import type { KubeDaemonSet } from '@podpath/snapshot/wire';
import type { FixStep } from '../../finding.ts';
import { quote } from '../../fixes/index.ts';
import {
  type ClusterView,
  changedAt,
  distinct,
  isProbeStopped,
  listOf,
  type NodeView,
  type Probe,
} from '../../view/index.ts';
import type { Case, Clue, Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { isDown } from './node-down.ts';

const NAME_LABEL = 'app.kubernetes.io/name';
const OS_LABELS = ['kubernetes.io/os', 'beta.kubernetes.io/os'];

type Program = 'podpath-node' | 'podpath-probe' | 'podpath-cluster';

function podOf(view: ClusterView, node: NodeView, program: Program): { status: string } | undefined {
  return view.podsOn(node.name)?.find((pod) => pod.labels?.[NAME_LABEL] === program);
}

/** Undefined when the selector names a label that reporters do not collect. */
function selects({ nodeSelector = {} }: KubeDaemonSet, node: NodeView): boolean | undefined {
  const verdicts = Object.entries(nodeSelector).map(([key, wanted]) => {
    const value = OS_LABELS.includes(key) ? node.os : node.kube?.labels?.[key];
    return value === undefined ? undefined : value === wanted;
  });
  if (verdicts.includes(false)) return false;
  return verdicts.includes(undefined) ? undefined : true;
}

function shouldRun(view: ClusterView, node: NodeView, program: Program): boolean {
  if (node.isVirtual) return false;
  const daemonSets = view.entries('daemonSets')?.filter((set) => set.labels?.[NAME_LABEL] === program) ?? [];
  // Without the chart's DaemonSets to go by, Windows is opt-in.
  if (daemonSets.length === 0) return node.os === 'linux' || node.source !== undefined;
  const verdicts = daemonSets.map((set) => selects(set, node));
  return verdicts.includes(true) || (verdicts.includes(undefined) && podOf(view, node, program) !== undefined);
}

function hasLasted(view: ClusterView, since: number): boolean {
  return view.state.at - view.silenceCountsFrom(since) >= view.silentAfterMs;
}

function lookAt(program: Program, node?: NodeView): FixStep {
  const onNode = node ? ` --field-selector ${quote(`spec.nodeName=${node.name}`)}` : '';
  return {
    purpose: 'investigate',
    title: `See why ${program} is not running, or what its log says about the service and the token`,
    runOn: 'kubectl',
    commands: [
      `kubectl describe pods -A -l ${NAME_LABEL}=${program}${onNode}`,
      `kubectl get pods -A -l ${NAME_LABEL}=${program}${onNode} -o jsonpath='{range .items[*]}-n {.metadata.namespace} {.metadata.name}{"\\n"}{end}' | head -n 3 | xargs -r -L 1 kubectl logs --tail=20`,
    ],
    disruption: 'None.',
    verify: 'This finding clears with the next report.',
  };
}

/** `clues` name the silent nodes. Leave them out when it is the whole cluster, or its reporter, that is silent. */
function blindSpot(
  describe: (nodes: NodeView[]) => Pick<Description, 'summary' | 'harm' | 'evidence' | 'fix'>,
  clues: (Clue & { silent?: NodeView })[] = [{ explains: [] }],
): Case[] {
  return caseOf(
    clues.map((clue) => ({ ...clue, node: clue.silent?.name, effect: 'shown' as const })),
    (found) => ({ severity: 'warning', seenIn: 'history', ...describe(distinct(found.map(({ silent }) => silent))) }),
  );
}

function lastReport(source: { lastSeenAt: number } | undefined): string {
  return source ? `last reported at ${new Date(source.lastSeenAt).toISOString()}` : 'has never reported';
}

function silentCluster(lastSeenAt: number): Case[] {
  return blindSpot(() => ({
    summary: 'The whole cluster has stopped reporting: it is down, cannot reach podpath, or its token is refused.',
    harm: 'A network fault in this cluster would go unseen.',
    evidence: [{ text: `The cluster ${lastReport({ lastSeenAt })}.` }],
    fix: [lookAt('podpath-node')],
  }));
}

function silentClusterReporter(view: ClusterView): Case[] {
  const { cluster } = view.state;
  if (!cluster || !hasLasted(view, cluster.lastSeenAt)) return [];
  return blindSpot(() => ({
    summary: 'The cluster reporter has stopped, while nodes still report.',
    harm: 'New nodes, upgrades and failing network pods go unseen.',
    evidence: [{ text: `The cluster reporter ${lastReport(cluster)}.` }],
    fix: [lookAt('podpath-cluster')],
  }));
}

/** With the reporter gone, nothing says that the probe pod which its peers still aim at exists. */
function probesOfLostPod(view: ClusterView, node: NodeView): readonly Probe[] {
  const failing = view.probes.failingTo(node.name);
  const isCutOff = failing.some((probe) => probe.kind === 'host');
  return isCutOff || podOf(view, node, 'podpath-probe')?.status === 'Running' ? [] : failing;
}

function silentNodes(view: ClusterView): Case[] {
  const nodes = view.nodes.filter(
    (node) => view.isSilent(node) && shouldRun(view, node, 'podpath-node') && !isDown(view, node),
  );
  const clues = nodes.map((silent) => {
    const pod = podOf(view, silent, 'podpath-node');
    const text = `${silent.name} ${lastReport(silent.source)}${pod ? `; its pod is ${pod.status}` : ''}.`;
    return { silent, text, explains: probesOfLostPod(view, silent) };
  });
  return blindSpot(
    (found) => ({
      summary: `No reports come from ${listOf(found.map(({ name }) => name))}.`,
      harm: 'A network fault there would go unseen, or unexplained.',
      fix: [lookAt('podpath-node', found[0])],
    }),
    clues,
  );
}

function stoppedProbes(view: ClusterView): Case[] {
  const nodes = view.nodes.filter(
    (node) =>
      isProbeStopped(node) &&
      // This was reported, so an outage of the service does not start it anew.
      view.state.at - changedAt(node.facts.probe) >= view.silentAfterMs &&
      shouldRun(view, node, 'podpath-probe'),
  );
  const clues = nodes.map((silent) => {
    const status = podOf(view, silent, 'podpath-probe')?.status ?? 'not listed';
    const text = `The reporter on ${silent.name} gets no answer from its probe pod, which is ${status}.`;
    return { silent, text, explains: [] };
  });
  return blindSpot(
    (found) => ({
      summary: `The probe pod is not running on ${listOf(found.map(({ name }) => name))}.`,
      harm: 'Pod traffic there is not being tested.',
      fix: [lookAt('podpath-probe', found[0])],
    }),
    clues,
  );
}

export const reporterSilent: Rule = {
  id: 'reporter-silent',
  title: 'A reporter has stopped',
  group: 'general',
  firesWhen:
    'A node that is up and should report, its probe pod, the cluster reporter or the whole cluster has been silent for five minutes, or for the time that the cluster sets.',
  lookAlikes: [
    'Nodes that the chart leaves out: Fargate, virtual-kubelet, and Windows unless it is turned on.',
    'A reboot, or a rolling update of podpath.',
    'Time during which the podpath service itself was down.',
    'A cluster that is fed only by captures.',
  ],
  remedy: "Read the pod's events and log: it cannot start, cannot reach the service, or its token is refused.",
  needs: {},
  causedByUpgradeOf: [],
  waitsByItself: true,
  check({ view }) {
    const { timeless, cluster, nodes } = view.state;
    if (timeless) return [];
    if (view.clusterFresh || view.nodes.some((node) => node.fresh)) {
      return [...silentNodes(view), ...silentClusterReporter(view), ...stoppedProbes(view)];
    }
    // Sources stop seconds apart. Waiting for the last makes this one finding from the start.
    const sources = [...nodes.values(), ...(cluster ? [cluster] : [])];
    const lastSeenAt = sources.reduce((latest, source) => Math.max(latest, source.lastSeenAt), 0);
    return sources.length > 0 && hasLasted(view, lastSeenAt) ? silentCluster(lastSeenAt) : [];
  },
};
