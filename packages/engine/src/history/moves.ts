import type { Component } from '../finding.ts';
import { compareText, WAITS } from '../view/index.ts';
import { type Epoch, inherit } from './epochs.ts';
import { type ReplacementNotes, Replacements } from './replacements.ts';
import { COMPONENTS } from './versions.ts';

/** As much of an epoch as a move is judged by. */
export type Stretch = Pick<Epoch, 'at' | 'versions' | 'bootId' | 'settled' | 'probedAt' | 'passedAt'>;

/** One component's change of version on one node. */
export interface Move {
  node: string;
  component: Component;
  from: string;
  to: string;
  at: number;
  /** The node's epochs for as long as it kept the new version. */
  epochs: Stretch[];
  /** When it moved on to another version, or left. */
  until?: number;
  /** The node booted, or joined, with the new version, so that no part of the change waits for a reboot. */
  withBoot: boolean;
  /** The CNI and its mode, from before the change where that is known. */
  network?: string;
}

/** Where the nodes stood at some time: enough to find the later moves without the earlier epochs. */
export interface NodeStandings {
  /** The last epoch of each node that was there, or had lately left. */
  nodes: Epoch[];
  replacements: ReplacementNotes;
}

export function hasRebooted(before: Stretch, after: Stretch): boolean {
  const differ = (a: string | undefined, b: string | undefined): boolean => a !== undefined && a !== b;
  return differ(before.bootId, after.bootId) || differ(before.versions.kernel, after.versions.kernel);
}

/** Without Kubernetes' list of nodes, a node names its own OS, and not always in the kubelet's words. */
function versionBefore(previous: Epoch, epoch: Epoch, component: Component): string | undefined {
  const isFirstListed = previous.versions.kubelet === undefined && epoch.versions.kubelet !== undefined;
  return isFirstListed && component === 'os' ? undefined : previous.versions[component];
}

function isForgotten(epoch: Epoch, at: number): boolean {
  return epoch.gone === true && at - epoch.at > WAITS.returningNode;
}

function inTimeOrder(epochs: readonly Epoch[]): Epoch[] {
  return epochs.toSorted((a, b) => a.at - b.at || compareText(a.node, b.node));
}

/** In time order, each filled in from the node's epoch before it. */
function withPredecessors(epochs: readonly Epoch[], earlier: readonly Epoch[]): { previous?: Epoch; epoch: Epoch }[] {
  const last = new Map(earlier.map((epoch) => [epoch.node, epoch]));
  return inTimeOrder(epochs).map((seen) => {
    const known = last.get(seen.node);
    // A cloud may give the name of a node that has left to a machine in another pool.
    const isAnother = known?.gone && (known.pool !== seen.pool || isForgotten(known, seen.at));
    const previous = isAnother ? undefined : known;
    const epoch = inherit(previous, seen);
    last.set(seen.node, epoch);
    return { previous, epoch };
  });
}

/**
 * The moves in the epochs before `until`, in time order, and where the nodes then stand. A node moves by changing in
 * place, or by replacing one that ran another version. The `earlier` moves are extended in place by their nodes' epochs.
 */
export function findMoves(
  epochs: readonly Epoch[],
  earlier: { standings?: NodeStandings; moves: readonly Move[] },
  until: number,
): { moves: Move[]; standings: NodeStandings } {
  const known = inTimeOrder(earlier.standings?.nodes ?? []);
  const ordered = withPredecessors(epochs, known);
  const replacements = new Replacements(
    [...known, ...ordered.map(({ epoch }) => epoch)],
    earlier.standings?.replacements,
  );
  for (const epoch of known) replacements.follow(undefined, epoch);
  const last = new Map(known.map((epoch) => [epoch.node, epoch]));
  const ongoing = earlier.moves.filter((move) => move.until === undefined);
  const currentMoves = new Map(ongoing.map((move) => [`${move.component} ${move.node}`, move]));
  const moves: Move[] = [];

  for (const { previous, epoch } of ordered) {
    const { node, at } = epoch;
    if (at >= until) break;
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
      const withBoot = !previous || previous.gone || hasRebooted(previous, epoch);
      const network = previous?.network ?? epoch.network;
      const move = { node, component, from, to, at, epochs: [epoch], withBoot, network };
      currentMoves.set(key, move);
      moves.push(move);
    }
    replacements.follow(previous, epoch);
    last.set(node, epoch);
  }
  const nodes = [...last.values()].filter((epoch) => !isForgotten(epoch, until));
  return { moves, standings: { nodes, replacements: replacements.notes() } };
}
