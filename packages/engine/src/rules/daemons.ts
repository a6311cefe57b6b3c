// The pods that must run on every node: the CNI's agent and kube-proxy.
import type { KubePod, PodFailure } from '@podpath/snapshot/wire';
import type { FixStep } from '../finding.ts';
import { NO_DISRUPTION, PROBES_PASS, quote, sh, withKubectl } from '../fixes/index.ts';
import { type ClusterView, groupBy, type NodeView } from '../view/index.ts';

const CRASHING = /BackOff|Err|OOMKilled|ExitCode|Invalid|CannotRun|Evicted|Failed|Completed/;
/** A pod that is caught running between its crashes has restarted at least this often. */
const CRASH_LOOP_RESTARTS = 3;
const MOST_LOGS = 3;

export type PodTrouble = 'crashing' | 'starting';

export interface DaemonTrouble {
  node: NodeView;
  state: PodTrouble | 'absent';
  pod?: KubePod;
}

export function troubleOf({ status, ready, restarts = 0 }: KubePod): PodTrouble | undefined {
  if (status === 'Running') return ready === false && restarts >= CRASH_LOOP_RESTARTS ? 'crashing' : undefined;
  if (status === 'Unknown') return undefined;
  return CRASHING.test(status) ? 'crashing' : 'starting';
}

function describeFailure({ container, init, reason, exitCode, message }: PodFailure): string {
  const why = reason && reason !== 'Error' ? ` (${reason})` : '';
  const what = exitCode === undefined ? 'cannot start' : `exited with code ${exitCode}${why}`;
  return `: its ${init ? 'init ' : ''}container ${container} ${what}${message ? `, with the message "${message}"` : ''}`;
}

/** `whyDown`, in `crash-reasons.ts`, says what these facts suggest. */
export function describePod({ namespace, name, status, ready, failure }: KubePod): string {
  const state = status === 'Running' && ready === false ? 'running but not ready' : status;
  return `${namespace}/${name} is ${state}${failure ? describeFailure(failure) : ''}`;
}

/**
 * The nodes that lack a working pod. It counts as absent only where other nodes of the same OS have one.
 * `kubectl get pods` without `-o wide` shows no nodes, so its crashing pods are laid to the nodes that `suffer`.
 */
export function daemonTroubles(
  view: ClusterView,
  isDaemon: (pod: KubePod) => boolean,
  suffers: (node: NodeView) => boolean,
): DaemonTrouble[] {
  const byNode = groupBy(view.entries('pods')?.filter(isDaemon) ?? [], (pod) => pod.node);
  if (byNode.size === 0) return [];
  const unplaced = byNode.get(undefined)?.find((pod) => troubleOf(pod) === 'crashing');
  const systems = new Set(view.nodes.filter((node) => byNode.has(node.name)).map((node) => node.os));
  return view.nodes.flatMap((node): DaemonTrouble[] => {
    const pods = byNode.get(node.name);
    if (!pods) {
      if (unplaced) return suffers(node) ? [{ node, state: 'crashing', pod: unplaced }] : [];
      return systems.has(node.os) && !node.isVirtual && view.whole('pods') ? [{ node, state: 'absent' }] : [];
    }
    if (pods.some((pod) => !troubleOf(pod))) return [];
    const crashing = pods.find((pod) => troubleOf(pod) === 'crashing');
    return [{ node, state: crashing ? 'crashing' : 'starting', pod: crashing ?? pods[0] }];
  });
}

/** A capture may catch a restart, or list only some pods. A live finding is held until it has lasted. */
export function isLastingTrouble(view: ClusterView, { node, state }: DaemonTrouble): boolean {
  return state === 'crashing' || (!view.state.timeless && !view.state.collectedByHand && node.fresh);
}

export function readLogs(title: string, pods: readonly (KubePod | undefined)[]): FixStep[] {
  const commands = pods
    .filter((pod) => pod !== undefined)
    .slice(0, MOST_LOGS)
    .flatMap(({ namespace, name, failure }) => [
      sh`kubectl --namespace=${namespace} describe pod/${name}`,
      // A container that never started has no log.
      ...(failure && failure.exitCode === undefined
        ? []
        : [
            sh`kubectl --namespace=${namespace} logs pod/${name} ${failure ? `--container=${failure.container}` : '--all-containers'} --tail=50`,
          ]),
    ]);
  const verify = 'The events, or the last lines of the log, name the error.';
  return commands.length > 0
    ? [withKubectl({ purpose: 'investigate', title, disruption: NO_DISRUPTION, verify }, commands)]
    : [];
}

export function deletePods(pods: readonly KubePod[]): string[] {
  return pods.map(({ namespace, name }) => sh`kubectl --namespace=${namespace} delete pod/${name} --wait=false`);
}

/** A drain leaves the pods of DaemonSets. Those on the host's network have no network of their own to renew. */
const DELETE_DAEMON_PODS = [
  "--no-headers --output='custom-columns=:metadata.namespace,:metadata.name,:spec.hostNetwork,:metadata.ownerReferences[0].kind'",
  `awk '$3 != "true" && $4 == "DaemonSet" { print "--namespace=" $1, "pod/" $2 }'`,
  'xargs -r -L 1 kubectl delete',
].join(' | ');

const COST_OF_DRAINING =
  'One node at a time, its pods are evicted within their PodDisruptionBudgets, and those of DaemonSets restart. --delete-emptydir-data erases what they keep in emptyDir volumes; without it, the drain stops at such a pod. It also stops at a pod that no controller would bring back: move that one by hand. Leave out the uncordon for a node that must stay cordoned.';

/** `node` is a shell word, already quoted. */
function recreateOn(node: string): string[] {
  return [
    `kubectl drain node/${node} --ignore-daemonsets --delete-emptydir-data --timeout=10m`,
    `kubectl get pods --all-namespaces --field-selector=spec.nodeName=${node} ${DELETE_DAEMON_PODS}`,
    `kubectl uncordon node/${node}`,
  ];
}

/** A pod keeps the network that it was made with, so only a new pod gets a mended one. */
export function recreatePods(purpose: FixStep['purpose'], title: string, nodes: readonly string[]): FixStep[] {
  const [first, second] = nodes;
  if (first === undefined) return [];
  const text = { purpose, title, disruption: COST_OF_DRAINING };
  if (second === undefined) return [withKubectl(text, recreateOn(quote(first)))];
  const loop = `${sh`for node in ${nodes}`}; do ${recreateOn('"$node"').join(' && ')} || break; done`;
  const verify = `No node is left cordoned: the loop stops at a drain that fails. ${PROBES_PASS}`;
  return [withKubectl({ ...text, verify }, [loop])];
}

export function lookAtDaemonSet(namespace: string, name: string): FixStep {
  const title = 'See why the DaemonSet leaves the node out: its selector, or a taint that it does not tolerate';
  const verify = 'It exists, and as many pods are desired as there are nodes.';
  const command = sh`kubectl --namespace=${namespace} describe daemonset/${name}`;
  return withKubectl({ purpose: 'investigate', title, disruption: NO_DISRUPTION, verify }, [command]);
}
