// What the rules about DNS share.
import type { FixStep } from '../../finding.ts';
import { sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, dnsNodes, dnsPods, meaningOf, type Probe } from '../../view/index.ts';

/** The failing DNS probes whose way to the servers is not known to fail. */
export function dnsFailures(view: ClusterView, failing: readonly Probe[]): Probe[] {
  const servers = dnsNodes(view);
  const hasWay = (probe: Probe): boolean => {
    const ends = probe.to === undefined ? servers : [probe.to];
    // With peers out of reach, `service` fails for that reason, and says nothing of servers on the node itself.
    const isServiceExcused =
      ends.length > 0 &&
      ends.every((end) => end === probe.from) &&
      view.probes.failingFrom(probe.from).some(({ kind }) => kind === 'pod');
    const isCutOffFrom = (peer: string | undefined): boolean =>
      peer !== undefined && view.probes.failingFrom(probe.from).some(({ kind, to }) => kind === 'pod' && to === peer);
    const isOnTheWay = ({ kind, to }: Probe): boolean => {
      if (kind === 'service') return probe.kind !== 'dns-direct' && !isServiceExcused && !isCutOffFrom(to);
      return (kind === 'pod' || kind === 'pod-udp') && (ends.length === 0 || ends.includes(to ?? ''));
    };
    return !view.probes.failingFrom(probe.from).some(isOnTheWay);
  };
  return failing.filter((probe) => meaningOf(probe).target === 'dns' && hasWay(probe));
}

export function nameserversOf(view: ClusterView, node: string): string[] | undefined {
  return view.node(node)?.entries('resolver')?.[0]?.nameservers;
}

export function dnsDeployment(view: ClusterView): string {
  const name = dnsPods(view)?.[0]?.name;
  return `deployment/${/^(rke2-coredns-rke2-coredns|kube-dns)-/.exec(name ?? '')?.[1] ?? 'coredns'}`;
}

export function restartDns(view: ClusterView): FixStep {
  const text = {
    purpose: 'now',
    title: 'Restart CoreDNS',
    disruption: 'Its pods are replaced one at a time.',
  } as const;
  return withKubectl(text, [sh`kubectl --namespace=kube-system rollout restart ${dnsDeployment(view)}`]);
}
