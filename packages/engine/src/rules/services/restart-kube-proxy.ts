// How to restart kube-proxy, in each of the ways that it is run. On starting, it writes all its rules again.
import type { KubePod } from '@podpath/snapshot/wire';
import { cniOf } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { MOST_STEPS, onEach, restartRancher, sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, groupBy } from '../../view/index.ts';
import { deletePods } from '../daemons.ts';
import { isKubeProxy, isStaticPod, listsSystemPods } from './kube-proxy.ts';

type Way = 'daemon set' | 'static pod' | 'rancher' | 'systemd' | 'windows service';

const RKE2_CRICTL = '/var/lib/rancher/rke2/bin/crictl --config=/var/lib/rancher/rke2/agent/etc/crictl.yaml';
const TEXT = {
  purpose: 'now',
  title: 'Restart kube-proxy',
  disruption: 'None: its rules and open connections stay.',
} as const;

function podsOn(view: ClusterView, node: string): KubePod[] {
  return view.podsOn(node)?.filter(isKubeProxy) ?? [];
}

/** `sibling` is the kube-proxy pod of any node. */
function wayOn(view: ClusterView, name: string, sibling: KubePod | undefined): Way {
  const [node, [pod]] = [view.node(name), podsOn(view, name)];
  const { distribution } = cniOf(view);
  if (pod) return isStaticPod(pod) || distribution.name === 'rke2' ? 'static pod' : 'daemon set';
  if (node?.os === 'windows') return 'windows service';
  // RKE2 writes the static pod's manifest when it starts.
  if (distribution.name === 'k3s' || distribution.name === 'rke2') return 'rancher';
  if (sibling) return isStaticPod(sibling) ? 'static pod' : 'daemon set';
  return node && listsSystemPods(view, node) ? 'systemd' : 'daemon set';
}

function throughDaemonSet(view: ClusterView, nodes: readonly string[], sibling: KubePod | undefined): FixStep[] {
  const namespace = sibling?.namespace ?? 'kube-system';
  const restartOn = (node: string): string[] =>
    podsOn(view, node).length > 0
      ? deletePods(podsOn(view, node))
      : [
          sh`kubectl --namespace=${namespace} delete pod --selector=k8s-app=kube-proxy --field-selector=spec.nodeName=${node} --wait=false`,
        ];
  const rollout = sh`kubectl --namespace=${namespace} rollout restart daemonset/${sibling?.owner?.name ?? 'kube-proxy'}`;
  const [trial, ...others] = nodes;
  const commandsFor = (some: readonly string[]): string[] =>
    some.length > MOST_STEPS ? [rollout] : some.flatMap(restartOn);
  if (trial === undefined || others.length === 0) return [withKubectl(TEXT, commandsFor(nodes))];
  // A kube-proxy that cannot start again is worse than one with stale rules, so one node goes first.
  return [
    withKubectl({ ...TEXT, title: `Restart kube-proxy on ${trial} first` }, restartOn(trial)),
    withKubectl({ ...TEXT, title: 'If that helped, restart it on the others' }, commandsFor(others)),
  ];
}

export function restartKubeProxy(view: ClusterView, nodes: readonly string[]): FixStep[] {
  const isRke2 = cniOf(view).distribution.name === 'rke2';
  const crictl = isRke2 ? RKE2_CRICTL : 'crictl';
  const sibling = podsOn(view, nodes[0] ?? '')[0] ?? view.entries('pods')?.find(isKubeProxy);
  const steps: Record<Way, (alike: string[]) => FixStep[]> = {
    'daemon set': (alike) => throughDaemonSet(view, alike, sibling),
    // kubectl shows only a mirror of a static pod, and deleting that leaves the container running.
    'static pod': (alike) =>
      onEach({ ...TEXT, title: "Stop kube-proxy's container, which the kubelet then starts again" }, alike, [
        `${crictl} ps --quiet --name='^kube-proxy$' | xargs --no-run-if-empty ${crictl} stop`,
      ]),
    rancher: (alike) => restartRancher(view, alike),
    systemd: (alike) =>
      onEach({ ...TEXT, title: 'Restart kube-proxy, if it runs as a system service' }, alike, [
        'systemctl restart kube-proxy',
      ]),
    'windows service': (alike) => onEach(TEXT, alike, [`Restart-Service ${isRke2 ? 'rke2' : 'kube-proxy'}`]),
  };
  return [...groupBy(nodes, (node) => wayOn(view, node, sibling))].flatMap(([way, alike]) => steps[way](alike));
}
