// Shows a story to the engine as the service would see it: states, diagnoses and an incident, and nothing of the truth.
import type { ClusterState, CollectedFact, KubeNode, KubePod, NodeSource } from '@podpath/snapshot/wire';
import { type Diagnosis, type Finding, IN_GRACE_PERIOD } from '../../finding.ts';
import { advanceEpochs, type Epoch } from '../epochs.ts';
import type { Fault } from '../faults.ts';
import { END, type Happening, type Outage, type Story } from './stories.ts';

const QUIET_REPORT_MS = 25_000;
const JOINING_GRACE_MS = 120_000;

interface Machine {
  name: string;
  versions: NonNullable<Happening['versions']>;
  bootedAt: number;
}

function fact<Entry>(entries: Entry[]): CollectedFact<Entry> {
  return { chunks: [{ hash: '', entries }] };
}

function kubeNode({ name, versions: { kubelet, kernel, os, runtime }, bootedAt }: Machine, pool?: string): KubeNode {
  const labels = pool ? { 'karpenter.sh/nodepool': pool } : undefined;
  const addresses = { internalIps: [], externalIps: [], podCidrs: ['10.244.0.0/24'] };
  return { name, ...addresses, labels, bootId: String(bootedAt), versions: { kubelet, kernel, os, runtime } };
}

function podsOf({ name: node, versions }: Machine): KubePod[] {
  const tags = { 'kube-flannel': versions.cni, 'kube-proxy': versions['kube-proxy'], coredns: versions.dns };
  return Object.entries(tags).map(([app, tag]) => {
    const containers = [{ name: app, image: `${app}:${tag}` }];
    return { namespace: 'kube-system', name: `${app}-${node}`, node, ips: [], status: 'Running', containers };
  });
}

function stateOf(machines: Machine[], broken: string[], at: number, pool?: string): ClusterState {
  const sourceOf = ({ name }: Machine, index: number): [string, NodeSource] => {
    const probes = machines
      .filter((peer) => peer.name !== name)
      .map(
        ({ name: to }) =>
          ({ kind: 'pod', to, result: broken.includes(name) || broken.includes(to) ? 'fail' : 'ok' }) as const,
      );
    return [name, { facts: { probes: fact(probes) }, lastSeenAt: at - ((at + index * 7000) % QUIET_REPORT_MS) }];
  };
  const facts = {
    nodes: fact(machines.map((machine) => kubeNode(machine, pool))),
    pods: fact(machines.flatMap(podsOf)),
  };
  return { at, cluster: { facts, lastSeenAt: at }, nodes: new Map(machines.map(sourceOf)) };
}

function diagnosisOf(rule: string, named: string[], inGrace: string[], everyone: string[]): Diagnosis {
  const impact = { summary: '', nodes: everyone, failingPaths: named.length, examples: [] };
  const finding: Finding = {
    rule,
    severity: 'critical',
    confidence: 'confirmed',
    nodes: named,
    summary: '',
    impact,
    evidence: [],
    fix: [],
    docs: '',
  };
  return {
    status: named.length > 0 ? 'broken' : 'healthy',
    findings: named.length > 0 ? [finding] : [],
    notChecked: [{ what: IN_GRACE_PERIOD, nodes: inGrace, reason: '', collect: '' }],
  };
}

/** A node that breaks as it boots is named only when its grace period ends. */
function namedAt({ node, from }: Outage, { happenings }: Story): number {
  const boots = happenings.filter(
    (one) => one.node === node && one.at <= from && ['join', 'reboot'].includes(one.kind),
  );
  const bootedAt = Math.max(...boots.map(({ at }) => at));
  return from - bootedAt < QUIET_REPORT_MS ? bootedAt + JOINING_GRACE_MS : from;
}

/** The epochs and the incident, as they stand at a time. */
export function watch(story: Story, until = END - 1): { epochs: Epoch[]; faults: Fault[] } {
  const outages = story.outages.map((outage) => ({ ...outage, named: namedAt(outage, story) }));
  const times = [
    ...story.happenings.map(({ at }) => at),
    ...outages.flatMap((one) => [one.from, one.named, one.until]),
  ];
  const machines = new Map<string, Machine>();
  const latest = new Map<string, Epoch>();
  const epochs = new Map<string, Epoch>();
  for (let at = Math.min(...times); at <= until; ) {
    for (const { node: name, kind, versions } of story.happenings.filter((one) => one.at === at)) {
      const { versions: old, bootedAt = at } = machines.get(name) ?? {};
      if (kind === 'leave') machines.delete(name);
      else
        machines.set(name, { name, versions: { ...old, ...versions }, bootedAt: kind === 'install' ? bootedAt : at });
    }
    const current = outages.filter(({ from, until: mended }) => from <= at && at < mended);
    const broken = current.map(({ node }) => node);
    const named = current.filter((one) => one.named <= at).map(({ node }) => node);
    const diagnosis = diagnosisOf(
      story.rule,
      named,
      broken.filter((node) => !named.includes(node)),
      [...machines.keys()],
    );
    const step = advanceEpochs(stateOf([...machines.values()], broken, at, story.pool), diagnosis, latest);
    for (const epoch of step.epochs) {
      epochs.set(`${epoch.at} ${epoch.node}`, epoch);
      if (epoch.gone) latest.delete(epoch.node);
      else latest.set(epoch.node, epoch);
    }
    at = Math.min(step.dueAt ?? END, ...times.filter((time) => time > at));
  }
  const onsets = outages
    .filter(({ named }) => named <= until)
    .map(({ node, named }): [string, number] => [node, named]);
  const mendedAt = Math.max(...outages.map((outage) => outage.until));
  const fault = { id: 'incident', rule: story.rule, onsets, resolvedAt: mendedAt <= until ? mendedAt : undefined };
  return { epochs: [...epochs.values()], faults: onsets.length > 0 ? [fault] : [] };
}
