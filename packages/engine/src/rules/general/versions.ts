// Versions with known network faults. They are data, in known-bad-versions.json, so adding one needs no code.
import type { KubePod, NodeEntries, ProbeKind } from '@podpath/snapshot/wire';
import semver from 'semver';
import { cniOf, plainVersion } from '../../cni/index.ts';
import type { Evidence } from '../../finding.ts';
import { type ClusterView, distinct, listOf, memoize, type NodeView } from '../../view/index.ts';
import { isKubeProxy } from '../services/kube-proxy.ts';
import entries from './known-bad-versions.json' with { type: 'json' };

export interface KnownBad {
  name: string;
  component: 'flannel' | 'calico' | 'cilium' | 'k3s' | 'kubelet' | 'kube-proxy' | 'kernel';
  /** A semver range, or else a regular expression for the version as it is written. */
  versions?: string;
  pattern?: string;
  /** `osImage` and `annotation`, which matches a key, are regular expressions. */
  onlyWith?: { os?: string; osImage?: string; encapsulation?: string; annotation?: string };
  symptom: string;
  good: string;
  /** The probes that fail when the symptom shows. */
  fails: ProbeKind[];
  /** The rules that see the fault itself. They win, and the version goes in their evidence. */
  showsAs: string[];
  /** The fact in which those rules see it. Where it was collected and they are silent, the fault is not there. */
  seenIn?: keyof NodeEntries;
  sources: string[];
}

export const KNOWN_BAD_VERSIONS = entries as KnownBad[];

export interface BadVersion {
  entry: KnownBad;
  node: NodeView;
  version: string;
  /** It was taken from the kubelet's. */
  inferred: boolean;
}

function imageTag(pods: readonly KubePod[] | undefined, component: string): string | undefined {
  const containers = pods?.flatMap((pod) => pod.containers ?? []) ?? [];
  const image = containers.find((container) => container.image?.includes(component))?.image;
  return /:(v?\d+\.\d+[^@/]*)(@|$)/.exec(image ?? '')?.[1];
}

function versionOn(
  view: ClusterView,
  node: NodeView,
  component: KnownBad['component'],
): Pick<BadVersion, 'version' | 'inferred'> | undefined {
  const seen = (version: string | undefined): ReturnType<typeof versionOn> =>
    version ? { version, inferred: false } : undefined;
  const { kubelet, kernel } = node.kube?.versions ?? {};
  if (component === 'kernel') return seen(node.entries('host')?.[0]?.kernel ?? kernel);
  if (component === 'kubelet') return seen(kubelet);
  if (component === 'k3s') return seen(kubelet?.includes('+k3s') ? kubelet : undefined);
  if (component === 'kube-proxy') {
    const ofImage = seen(imageTag(view.podsOn(node.name)?.filter(isKubeProxy), component));
    return ofImage ?? (kubelet ? { version: kubelet, inferred: true } : undefined);
  }
  const cni = cniOf(view);
  return cni.name === component ? seen(imageTag(cni.agentPodsOn(node.name), component) ?? cni.version) : undefined;
}

function isInRange({ versions, pattern }: KnownBad, version: string): boolean {
  return pattern ? new RegExp(pattern).test(version) : semver.satisfies(plainVersion(version) ?? '', versions ?? '');
}

function meetsConditions(view: ClusterView, node: NodeView, { onlyWith = {} }: KnownBad): boolean {
  const { os, osImage, encapsulation, annotation } = onlyWith;
  const image = node.kube?.versions.os ?? node.entries('host')?.[0]?.osImage ?? '';
  return (
    (!os || node.os === os) &&
    (!osImage || new RegExp(osImage).test(image)) &&
    (!encapsulation || cniOf(view).mode === encapsulation) &&
    (!annotation || Object.keys(node.kube?.annotations ?? {}).some((key) => new RegExp(annotation).test(key)))
  );
}

export const badVersionsIn = memoize((view: ClusterView): BadVersion[] => {
  // Thousands of nodes run a handful of versions.
  const known = new Map<string, KnownBad[]>();
  const entriesFor = (component: string, version: string): KnownBad[] => {
    const key = `${component} ${version}`;
    const matching =
      known.get(key) ??
      KNOWN_BAD_VERSIONS.filter((entry) => entry.component === component && isInRange(entry, version));
    known.set(key, matching);
    return matching;
  };
  return distinct(KNOWN_BAD_VERSIONS.map(({ component }) => component)).flatMap((component) =>
    view.nodes.flatMap((node) => {
      const running = versionOn(view, node, component);
      const matching = running ? entriesFor(component, running.version) : [];
      return matching.flatMap((entry) =>
        running && meetsConditions(view, node, entry) ? [{ entry, node, ...running }] : [],
      );
    }),
  );
});

export function describeVersion(found: readonly BadVersion[]): Evidence[] {
  return found.slice(0, 1).map(({ entry, inferred }) => {
    const versions = listOf(distinct(found.map(({ version }) => version)));
    const where = listOf(found.map(({ node }) => node.name));
    const how = inferred ? ", going by the kubelet's version" : '';
    return {
      text: `${entry.component} ${versions} runs on ${where}${how}. Known fault of ${entry.name}: ${entry.symptom}. Good: ${entry.good}. See ${entry.sources.join(' and ')}`,
    };
  });
}

/** The known-bad versions that may have brought a rule's fault to these nodes. */
export function versionEvidence(view: ClusterView, rule: string, nodes: readonly string[]): Evidence[] {
  const blamed = new Set(nodes);
  const found = badVersionsIn(view).filter(({ entry, node }) => entry.showsAs.includes(rule) && blamed.has(node.name));
  return KNOWN_BAD_VERSIONS.flatMap((entry) => describeVersion(found.filter((one) => one.entry === entry)));
}
