import { type ClusterView, configMap, memoize, parseIp } from '../../view/index.ts';

export interface Upstreams {
  /** The ConfigMap that holds the Corefile, as `kubectl` names it. */
  configMap: string;
  /** Where names outside the cluster go: addresses on port 53. */
  addresses: string[];
  /** It takes them from the resolv.conf of its node. */
  usesNodeResolver: boolean;
  /** It has any `forward` for outside names, or imports files that may. */
  forwards: boolean;
  /** The `loop` plugin ends the process when a query comes back. */
  detectsLoops: boolean;
}

const CONFIG_MAPS = ['coredns', 'rke2-coredns-rke2-coredns'];

/** The lines of the server block for the root zone, as words. */
function rootBlock(corefile: string): string[][] {
  let depth = 0;
  let isRoot = false;
  return corefile
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter((words) => {
      if (depth === 0) isRoot = words.some((zone) => /^(dns:\/\/)?\.(:\d+)?$/.test(zone));
      depth += words.filter((word) => word.endsWith('{')).length - words.filter((word) => word === '}').length;
      return isRoot;
    });
}

function plainAddress(target: string): string[] {
  const address = target.replace(/^dns:\/\//, '').replace(/^\[(.*)\]:53$|^([\d.]+):53$/, '$1$2');
  return parseIp(address) ? [address] : [];
}

/** Undefined if no Corefile was collected. */
export const upstreamsOf = memoize((view: ClusterView): Upstreams | undefined => {
  const map = CONFIG_MAPS.map((name) => configMap(view, name)).find((found) => found?.data.Corefile !== undefined);
  if (!map) return undefined;
  const lines = rootBlock(map.data.Corefile ?? '');
  const forwarding = lines.filter(([plugin, zone]) => (plugin === 'forward' || plugin === 'proxy') && zone === '.');
  const targets = forwarding.flatMap((words) => words.slice(2));
  return {
    configMap: `configmap/${map.name}`,
    addresses: targets.flatMap(plainAddress),
    usesNodeResolver: targets.includes('/etc/resolv.conf'),
    forwards: lines.length === 0 || targets.length > 0 || lines.some(([plugin]) => plugin === 'import'),
    detectsLoops: lines.some(([plugin]) => plugin === 'loop'),
  };
});
