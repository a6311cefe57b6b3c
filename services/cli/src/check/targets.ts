import type { Doubt } from '@podpath/engine';
import type { KubeNode } from '@podpath/snapshot/wire';

/** Every node's tables pass through etcd, which should not have to hold those of a whole large cluster. */
export const MOST_NODES = 100;

export interface Targets {
  nodes: KubeNode[];
  /** The nodes that get no pods, and why. */
  leftOut: Doubt[];
}

function doubtOf(nodes: KubeNode[], reason: string, collect: string): Doubt[] {
  return nodes.length > 0 ? [{ what: 'nodes left out', nodes: nodes.map(({ name }) => name), reason, collect }] : [];
}

export function chooseTargets(all: readonly KubeNode[], wanted: readonly string[] = []): Targets {
  const unknown = wanted.find((name) => !all.some((node) => node.name === name));
  if (unknown !== undefined) throw new Error(`--node: the cluster has no node ${unknown}`);
  if (wanted.length > MOST_NODES) throw new Error(`--node: one check takes at most ${MOST_NODES} nodes`);
  const linux = all.filter(({ os }) => os !== 'windows');
  const named = linux.filter(({ name }) => wanted.length === 0 || wanted.includes(name));
  // Names sort by pool and zone, so an even step meets each of those.
  const step = Math.ceil(named.length / MOST_NODES);
  const nodes = named.filter((_, index) => index % step === 0);
  if (nodes.length === 0) throw new Error('there is no Linux node to check');
  const chosen = new Set(nodes);
  return {
    nodes,
    leftOut: [
      ...doubtOf(
        all.filter(({ os }) => os === 'windows'),
        'a check starts no pods on Windows',
        'Run `podpath capture DIR` there, or install the chart with windows.enabled.',
      ),
      ...doubtOf(
        linux.filter((node) => !chosen.has(node)),
        wanted.length > 0 ? '--node did not name them' : `one check takes at most ${MOST_NODES} nodes`,
        'Name them with --node, or install the chart.',
      ),
    ],
  };
}
