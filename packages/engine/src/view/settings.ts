// Settings arrive as unchecked text: in flags, annotations and ConfigMaps.
import type { CniResource, KubeConfigMap, KubeNode } from '@podpath/snapshot/wire';
import type { ClusterView } from './cluster.ts';
import { networkOf, parseCidr } from './ip.ts';
import { distinct, groupBy } from './lists.ts';
import { memoize } from './memo.ts';

export function parseJson(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A nested field. Keys match in any letter case, as they do for Go's JSON reader. */
export function field(value: unknown, ...path: string[]): unknown {
  const [key, ...rest] = path;
  if (key === undefined) return value;
  if (typeof value !== 'object' || value === null) return undefined;
  const entry = Object.entries(value).find(([name]) => name.toLowerCase() === key.toLowerCase());
  return field(entry?.[1], ...rest);
}

export function asText(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

/** Zero stands for "the default" in every CNI's settings. */
export function asCount(value: unknown): number | undefined {
  const count = typeof value === 'string' ? Number(value) : value;
  return typeof count === 'number' && Number.isInteger(count) && count > 0 ? count : undefined;
}

/** The address in an annotation, without its prefix length. */
export function asAddress(text: string | undefined): string | undefined {
  const address = text?.split('/')[0];
  return address !== undefined && parseCidr(address) ? address : undefined;
}

/** The ranges in values that each hold one or several, separated by commas or spaces. */
export function asRanges(...values: unknown[]): string[] {
  const words = values.flat().flatMap((value) => asText(value)?.split(/[\s,]+/) ?? []);
  return distinct(words.filter((word) => word.includes('/')).map(networkOf));
}

/** The last value of `--name value` or `--name=value`; `true` for a bare switch. */
export function flagIn(args: readonly string[] | undefined, name: string): string | undefined {
  const index = args?.findLastIndex((arg) => arg === name || arg.startsWith(`${name}=`)) ?? -1;
  const [flag, next] = [args?.[index], args?.[index + 1]];
  if (flag === undefined) return undefined;
  if (flag !== name) return flag.slice(name.length + 1);
  return next === undefined || next.startsWith('-') ? 'true' : next;
}

/** The network flags that k3s or RKE2 was started with, after `server` or `agent`. */
export const nodeArgs = memoize((node: KubeNode): string[] => {
  const args = parseJson(node.annotations?.['k3s.io/node-args'] ?? node.annotations?.['rke2.io/node-args']);
  return Array.isArray(args) ? args.map(String) : [];
});

const flaggedNodes = memoize((nodes: readonly KubeNode[]) => nodes.filter((node) => nodeArgs(node)[0] !== 'agent'));

/** A flag that k3s or RKE2 takes on its servers, for the whole cluster. */
export function serverFlag(view: ClusterView, name: string): string | undefined {
  const nodes = view.entries('nodes');
  return nodes && distinct(flaggedNodes(nodes).map((node) => flagIn(nodeArgs(node), name))).sort()[0];
}

export function configMap(view: ClusterView, name: string): KubeConfigMap | undefined {
  return view.entries('configMaps')?.find((map) => map.name === name);
}

const resourcesByKind = memoize((resources: readonly CniResource[]) => groupBy(resources, ({ kind }) => kind));

export function resourcesOf(view: ClusterView, kind: string): readonly CniResource[] {
  const resources = view.entries('cniResources');
  return (resources && resourcesByKind(resources).get(kind)) ?? [];
}

/** The value of a key in a YAML document, at any depth. */
export function yamlValue(text: string | undefined, key: string): string | undefined {
  const line = text?.split('\n').find((candidate) => candidate.trimStart().startsWith(`${key}:`));
  return asText(line?.trim().slice(`${key}:`.length).replaceAll(/["']/g, '').trim());
}
