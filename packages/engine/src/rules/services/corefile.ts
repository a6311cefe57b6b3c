// Where the Corefiles of CoreDNS and of the node-local cache send queries.
import { type ClusterView, configMap, distinct, memoize, parseIp } from '../../view/index.ts';

export interface Upstreams {
  /** The ConfigMap that holds the Corefile, as `kubectl` names it. */
  configMap: string;
  namespace: string;
  /** Where names outside the cluster go: addresses on port 53. */
  addresses: string[];
  /** It takes them from the resolv.conf that the kubelet gives it. */
  usesNodeResolver: boolean;
  /** It has any `forward` for outside names, or imports files that may. */
  forwards: boolean;
  /** The `loop` plugin ends the process when a query comes back. */
  detectsLoops: boolean;
  /** Where the other zones go, such as the cluster's own. */
  otherZones: string[];
  /** The single addresses that it listens on. */
  binds: string[];
}

const SERVER_CONFIG_MAPS = ['coredns', 'rke2-coredns-rke2-coredns'];
const CACHE_CONFIG_MAPS = ['node-local-dns', 'nodelocaldns'];
/** The cache replaces the placeholder with its resolv.conf when it starts. */
const NODE_RESOLVER = ['/etc/resolv.conf', '__PILLAR__UPSTREAM__SERVERS__'];

/** Each line as words, and whether it is in the server block for the root zone. */
function linesOf(corefile: string): { words: string[]; isRoot: boolean }[] {
  let depth = 0;
  let isRoot = false;
  return corefile.split('\n').map((line) => {
    const words = line.trim().split(/\s+/);
    if (depth === 0) isRoot = words.some((zone) => /^(dns:\/\/)?\.(:\d+)?$/.test(zone));
    depth += words.filter((word) => word.endsWith('{')).length - words.filter((word) => word === '}').length;
    return { words, isRoot };
  });
}

function plainAddress(target: string): string[] {
  const address = target.replace(/^dns:\/\//, '').replace(/^\[(.*)\]:53$|^([\d.]+):53$/, '$1$2');
  return parseIp(address) && address !== '0.0.0.0' && address !== '::' ? [address] : [];
}

function targetsIn(lines: readonly string[][]): string[] {
  const forwarding = lines.filter(([plugin, zone]) => (plugin === 'forward' || plugin === 'proxy') && zone === '.');
  return forwarding.flatMap((words) => words.slice(2));
}

function readCorefile(view: ClusterView, names: readonly string[]): Upstreams | undefined {
  const map = names.map((name) => configMap(view, name)).find((found) => found?.data.Corefile !== undefined);
  if (!map) return undefined;
  const lines = linesOf(map.data.Corefile ?? '');
  const root = lines.filter(({ isRoot }) => isRoot).map(({ words }) => words);
  const others = lines.filter(({ isRoot }) => !isRoot).map(({ words }) => words);
  const targets = targetsIn(root);
  return {
    configMap: `configmap/${map.name}`,
    namespace: map.namespace,
    addresses: targets.flatMap(plainAddress),
    usesNodeResolver: targets.some((target) => NODE_RESOLVER.includes(target)),
    forwards: root.length === 0 || targets.length > 0 || root.some(([plugin]) => plugin === 'import'),
    detectsLoops: root.some(([plugin]) => plugin === 'loop'),
    otherZones: distinct(targetsIn(others).flatMap(plainAddress)),
    binds: distinct(lines.flatMap(({ words }) => (words[0] === 'bind' ? words.flatMap(plainAddress) : []))),
  };
}

/** CoreDNS's. Undefined if its Corefile was not collected. */
export const upstreamsOf = memoize((view: ClusterView) => readCorefile(view, SERVER_CONFIG_MAPS));
export const cacheUpstreamsOf = memoize((view: ClusterView) => readCorefile(view, CACHE_CONFIG_MAPS));
