import type { Component } from '../finding.ts';
import { compareText } from '../view/index.ts';
import { type Epoch, inherit } from './epochs.ts';
import { Replacements } from './replacements.ts';
import { COMPONENTS } from './versions.ts';

/** One component's change of version on one node. */
export interface Move {
  node: string;
  component: Component;
  from: string;
  to: string;
  at: number;
  /** The node's epochs for as long as it kept the new version. */
  epochs: Epoch[];
  /** When it moved on to another version, or left. */
  until?: number;
  /** The node booted, or joined, with the new version, so that no part of the change waits for a reboot. */
  withBoot: boolean;
}

export function hasRebooted(before: Epoch, after: Epoch): boolean {
  const differ = (a: string | undefined, b: string | undefined): boolean => a !== undefined && a !== b;
  return differ(before.bootId, after.bootId) || differ(before.versions.kernel, after.versions.kernel);
}

/** Without Kubernetes' list of nodes, a node names its own OS, and not always in the kubelet's words. */
function versionBefore(previous: Epoch, epoch: Epoch, component: Component): string | undefined {
  const isFirstListed = previous.versions.kubelet === undefined && epoch.versions.kubelet !== undefined;
  return isFirstListed && component === 'os' ? undefined : previous.versions[component];
}

/** In time order, each filled in from the node's epoch before it. */
function withPredecessors(epochs: readonly Epoch[]): { previous?: Epoch; epoch: Epoch }[] {
  const last = new Map<string, Epoch>();
  return epochs
    .toSorted((a, b) => a.at - b.at || compareText(a.node, b.node))
    .map((seen) => {
      const known = last.get(seen.node);
      // A cloud may give the name of a node that has left to a machine in another pool.
      const previous = known?.gone && known.pool !== seen.pool ? undefined : known;
      const epoch = inherit(previous, seen);
      last.set(seen.node, epoch);
      return { previous, epoch };
    });
}

/** In time order. A node moves by changing in place, or by replacing one that ran another version. */
export function findMoves(epochs: readonly Epoch[]): Move[] {
  const ordered = withPredecessors(epochs);
  const replacements = new Replacements(ordered.map(({ epoch }) => epoch));
  const currentMoves = new Map<string, Move>();
  const moves: Move[] = [];

  for (const { previous, epoch } of ordered) {
    const { node, at } = epoch;
    for (const component of COMPONENTS) {
      const key = `${component} ${node}`;
      const current = currentMoves.get(key);
      const to = epoch.gone ? undefined : epoch.versions[component];
      if (current && current.to === to) {
        current.epochs.push(epoch);
        continue;
      }
      if (current) current.until = at;
      currentMoves.delete(key);
      if (to === undefined) continue;
      const from = previous
        ? versionBefore(previous, epoch, component)
        : replacements.predecessorOf(epoch, component, to);
      if (from === undefined || from === to) continue;
      const move = {
        node,
        component,
        from,
        to,
        at,
        epochs: [epoch],
        withBoot: !previous || previous.gone || hasRebooted(previous, epoch),
      };
      currentMoves.set(key, move);
      moves.push(move);
    }
    replacements.follow(previous, epoch);
  }
  return moves;
}
