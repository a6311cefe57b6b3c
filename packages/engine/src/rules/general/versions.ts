// Versions with known network faults. They are data, in known-bad-versions.json, so adding one needs no code.
import type { KubePod, NodeEntries, ProbeKind } from '@podpath/snapshot/wire';
import semver from 'semver';
import { cniOf, isAboutThisCni } from '../../cni/index.ts';
import type { Evidence, Finding, FixStep } from '../../finding.ts';
import { elsewhere } from '../../fixes/index.ts';
import {
  type ClusterView,
  distinct,
  groupBy,
  listOf,
  memoize,
  type NodeView,
  notedWith,
  type Probe,
  plainVersion,
} from '../../view/index.ts';
import { isKubeProxy } from '../services/kube-proxy.ts';
import entries from './known-bad-versions.json' with { type: 'json' };
import { VERSION_TRAITS } from './version-traits.ts';

export interface KnownBad {
  name: string;
  /** `k3s`, `kubelet`, `kube-proxy`, `kernel`, or the id of a CNI. */
  component: string;
  /** A semver range, or else a regular expression for the version as it is written. */
  versions?: string;
  pattern?: string;
  /** `osImage` and `annotation`, which matches a key, are regular expressions. `kernel` is a semver range. */
  onlyWith?: {
    os?: string;
    osImage?: string;
    kernel?: string;
    encapsulation?: string;
    annotation?: string;
    traits?: (keyof typeof VERSION_TRAITS)[];
  };
  symptom: string;
  good: string;
  /** Where the cure is not a version but values of Cilium's chart. */
  chartValues?: Record<string, boolean>;
  /** The probes that fail when the symptom shows. */
  fails: ProbeKind[];
  /** The rules that see the fault itself. They win, and the version goes in their evidence and their fix. */
  showsAs: string[];
  /** Where those rules find several faults: a regular expression that the text of this one matches. */
  sign?: string;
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
  return isAboutThisCni(view, { component })
    ? seen(imageTag(cni.agentPodsOn(node.name), component) ?? cni.version)
    : undefined;
}

function isInRange({ versions, pattern }: KnownBad, version: string): boolean {
  return pattern ? new RegExp(pattern).test(version) : semver.satisfies(plainVersion(version) ?? '', versions ?? '');
}

function meetsConditions(view: ClusterView, node: NodeView, { onlyWith = {} }: KnownBad): boolean {
  const { os, osImage, kernel, encapsulation, annotation, traits = [] } = onlyWith;
  const image = node.kube?.versions.os ?? node.entries('host')?.[0]?.osImage ?? '';
  return (
    (!os || node.os === os) &&
    (!kernel || semver.satisfies(plainVersion(versionOn(view, node, 'kernel')?.version) ?? '', kernel)) &&
    traits.every((trait) => VERSION_TRAITS[trait](view, node)) &&
    (!osImage || new RegExp(osImage).test(image)) &&
    (!encapsulation || cniOf(view).mode === encapsulation) &&
    (!annotation || Object.keys(node.kube?.annotations ?? {}).some((key) => new RegExp(annotation).test(key)))
  );
}

const COMPONENTS = distinct(KNOWN_BAD_VERSIONS.map(({ component }) => component));

const rememberInRange = notedWith<Omit<BadVersion, 'node'>[]>();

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
  const inRangeOn = (node: NodeView): Omit<BadVersion, 'node'>[] =>
    COMPONENTS.flatMap((component) => {
      const running = versionOn(view, node, component);
      return running ? entriesFor(component, running.version).map((entry) => ({ entry, ...running })) : [];
    });
  const cni = cniOf(view);
  const inputs = [view.entries('pods'), cni.version, ...cni.settings];
  const found: BadVersion[] = [];
  for (const node of view.nodes) {
    for (const one of rememberInRange(node, inputs, () => inRangeOn(node)))
      if (meetsConditions(view, node, one.entry)) found.push({ ...one, node });
  }
  return found.sort((a, b) => COMPONENTS.indexOf(a.entry.component) - COMPONENTS.indexOf(b.entry.component));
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

/** The step that removes the fault for good: the good version, or the setting that avoids the fault. */
export function cureOf(view: ClusterView, { component, good, chartValues }: KnownBad): FixStep[] {
  const setting = chartValues ? cniOf(view).fixes.setChartValues(`Set ${good}`, chartValues) : [];
  if (setting.length > 0) return setting;
  const title = `Move to ${good}: until then, the fault can come back`;
  return [elsewhere({ purpose: 'lasting', title, disruption: `That of upgrading ${component}, one node at a time.` })];
}

type Told = Pick<Finding, 'summary' | 'evidence' | 'nodes' | 'fix'> & { explains: readonly Probe[] };

/** Whether a cause is the very fault that the version is known for, and not another that the same rule finds. */
function isItsFault({ fails, sign }: KnownBad, { summary, evidence, explains }: Told): boolean {
  const texts = [summary, ...evidence.map(({ text }) => text)];
  if (sign && !texts.some((text) => new RegExp(sign).test(text))) return false;
  return fails.length === 0 || explains.length === 0 || explains.some(({ kind }) => fails.includes(kind));
}

/** A cause with the known-bad versions that may have brought it: as evidence, and their cure as its first lasting step. */
export function withVersions<Found extends Told>(
  view: ClusterView,
  rule: string,
  cause: Found,
): Found & { cites?: object[] } {
  const blamed = new Set(cause.nodes);
  const found = badVersionsIn(view).filter(({ entry, node }) => entry.showsAs.includes(rule) && blamed.has(node.name));
  const fitting = [...groupBy(found, ({ entry }) => entry)].filter(([entry]) => isItsFault(entry, cause));
  if (fitting.length === 0) return cause;
  const firstLasting = cause.fix.findIndex(({ purpose, alternative }) => purpose === 'lasting' && !alternative);
  const cures = fitting.flatMap(([entry]) => cureOf(view, entry));
  return {
    ...cause,
    cites: fitting.map(([entry]) => entry),
    evidence: [...cause.evidence, ...fitting.flatMap(([, versions]) => describeVersion(versions))],
    fix: cause.fix.toSpliced(firstLasting < 0 ? cause.fix.length : firstLasting, 0, ...cures),
  };
}
