// What the rules about DNS share.

import type { KubePod } from '@podpath/snapshot/wire';
import type { FixStep } from '../../finding.ts';
import { MOST_STEPS, sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, distinct, dnsNodes, dnsPods, meaningOf, type Probe } from '../../view/index.ts';
import { deletePods } from '../daemons.ts';
import { undeniedFailuresFrom } from '../policy/probe-verdicts.ts';

export const sendersOf = (probes: readonly Probe[]): string[] => distinct(probes.map(({ from }) => from));
export const nameOfPod = ({ namespace, name }: KubePod): string => `${namespace}/${name}`;

/** The failing DNS probes whose way to the servers is not known to fail. */
export function dnsFailures(view: ClusterView, failing: readonly Probe[]): Probe[] {
  const servers = dnsNodes(view);
  const hasWay = (probe: Probe): boolean => {
    const ends = probe.to === undefined ? servers : [probe.to];
    // With peers out of reach, `service` fails for that reason, and says nothing of servers on the node itself.
    const isServiceExcused =
      ends.length > 0 &&
      ends.every((end) => end === probe.from) &&
      undeniedFailuresFrom(view, probe.from).some(({ kind }) => kind === 'pod');
    const isCutOffFrom = (peer: string | undefined): boolean =>
      peer !== undefined &&
      undeniedFailuresFrom(view, probe.from).some(({ kind, to }) => kind === 'pod' && to === peer);
    const isOnTheWay = ({ kind, to }: Probe): boolean => {
      if (kind === 'service') return probe.kind !== 'dns-direct' && !isServiceExcused && !isCutOffFrom(to);
      return (kind === 'pod' || kind === 'pod-udp') && (ends.length === 0 || ends.includes(to ?? ''));
    };
    return !undeniedFailuresFrom(view, probe.from).some(isOnTheWay);
  };
  return failing.filter((probe) => meaningOf(probe).target === 'dns' && hasWay(probe));
}

export function nameserversOf(view: ClusterView, node: string): string[] | undefined {
  return view.node(node)?.entries('resolver')?.[0]?.nameservers;
}

/** What runs the DNS servers, as `kubectl` names it. */
export function dnsWorkload(view: ClusterView): { namespace: string; name: string } {
  const [pod] = dnsPods(view) ?? [];
  const namespace = pod?.namespace ?? 'kube-system';
  if (pod?.owner?.kind === 'DaemonSet') return { namespace, name: `daemonset/${pod.owner.name}` };
  if (pod?.name.startsWith('dns-default-')) return { namespace, name: 'daemonset/dns-default' };
  const name = /^(rke2-coredns-rke2-coredns|kube-dns)-/.exec(pod?.name ?? '')?.[1] ?? 'coredns';
  return { namespace, name: `deployment/${name}` };
}

/** A rollout starts each new pod before it lets the last working one go, which deleting pods would not. */
export function restartDns(view: ClusterView): FixStep {
  const { namespace, name } = dnsWorkload(view);
  const text = {
    purpose: 'now',
    title: 'Restart CoreDNS',
    disruption: 'Its pods are replaced one at a time.',
  } as const;
  return withKubectl(text, [sh`kubectl --namespace=${namespace} rollout restart ${name}`]);
}

/** `pods` are the failing ones. Their DaemonSet brings them back. */
export function restartCaches(pods: readonly KubePod[]): FixStep[] {
  const text = {
    purpose: 'now',
    title: 'Restart the cache',
    disruption: 'DNS on its node is away for some seconds.',
  } as const;
  return pods.length > 0 ? [withKubectl(text, deletePods(pods.slice(0, MOST_STEPS)))] : [];
}
