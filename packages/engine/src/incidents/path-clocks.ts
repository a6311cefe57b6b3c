// When each failing path first failed. Reports date only a node's probe results as a whole, and in a rollout those
// change every minute, so the engine notes each path's first failure and carries it from one evaluation to the next.
import type { IpFamily, ProbeKind } from '@podpath/snapshot/wire';
import type { Path } from '../finding.ts';

/**
 * The clocks as they are stored. A cluster of 5,000 nodes can have 600,000 failing paths, but a node's paths mostly fail
 * together, so one row holds all the peers to which the same kinds of probe began to fail at the same moment.
 */
export interface PathClockMemory {
  at: number;
  /** Rows refer to these two lists by index. The empty name stands for a probe that has no peer. */
  nodes: string[];
  /** Each is a list such as `pod/4 pod-udp/4`. */
  kindSets: string[];
  rows: [from: number, age: number, kindSet: number, ...peers: number[]][];
}

/** Such as `pod/4`. */
type KindAndFamily = string;

function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}

export class PathClocks {
  readonly #bySenderAndPeer = new Map<string, Map<string, Map<KindAndFamily, number>>>();

  static restore(memory: PathClockMemory | undefined): PathClocks {
    const clocks = new PathClocks();
    if (!memory) return clocks;
    const kindSets = memory.kindSets.map((kindSet) => kindSet.split(' '));
    for (const [from, age, kindSet, ...peers] of memory.rows) {
      for (const peer of peers) {
        const own = clocks.#between(memory.nodes[from] ?? '', memory.nodes[peer] ?? '');
        for (const kind of kindSets[kindSet] ?? []) own.set(kind, memory.at - age);
      }
    }
    return clocks;
  }

  since({ kind, from, to = '', family }: Path): number | undefined {
    return this.#bySenderAndPeer.get(from)?.get(to)?.get(`${kind}/${family}`);
  }

  set({ kind, from, to = '', family }: Path, since: number): void {
    this.#between(from, to).set(`${kind}/${family}`, since);
  }

  /** The paths that start or end at one of these nodes, each with its first failure. */
  *touching(nodes: ReadonlySet<string>): Generator<[Path, number]> {
    if (nodes.size === 0) return;
    for (const [from, peers] of this.#bySenderAndPeer) {
      for (const [to, own] of peers) {
        if (!nodes.has(from) && !nodes.has(to)) continue;
        for (const [kindAndFamily, since] of own) {
          const [kind, family] = kindAndFamily.split('/');
          yield [{ kind: kind as ProbeKind, from, to: to || undefined, family: Number(family) as IpFamily }, since];
        }
      }
    }
  }

  /** Ages above `oldest` are stored as `oldest`, so that the paths of a long outage come to share their rows. */
  toMemory(at: number, oldest: number): PathClockMemory | undefined {
    const [nodes, kindSets] = [new Map<string, number>(), new Map<string, number>()];
    const indexIn = (list: Map<string, number>, text: string): number => entryOf(list, text, () => list.size);
    const rows = [...this.#bySenderAndPeer].flatMap(([from, peers]) => {
      const ownRows = new Map<string, PathClockMemory['rows'][number]>();
      for (const [to, own] of peers) {
        const kindsByAge = new Map<number, KindAndFamily[]>();
        for (const [kind, since] of own) entryOf(kindsByAge, Math.min(at - since, oldest), () => []).push(kind);
        for (const [age, kinds] of kindsByAge) {
          const kindSet = indexIn(kindSets, kinds.sort().join(' '));
          const row = entryOf(ownRows, `${age} ${kindSet}`, (): [number, number, number] => [
            indexIn(nodes, from),
            age,
            kindSet,
          ]);
          row.push(indexIn(nodes, to));
        }
      }
      return [...ownRows.values()];
    });
    return rows.length > 0 ? { at, nodes: [...nodes.keys()], kindSets: [...kindSets.keys()], rows } : undefined;
  }

  #between(from: string, to: string): Map<KindAndFamily, number> {
    const peers = entryOf(this.#bySenderAndPeer, from, () => new Map<string, Map<KindAndFamily, number>>());
    return entryOf(peers, to, () => new Map<KindAndFamily, number>());
  }
}
