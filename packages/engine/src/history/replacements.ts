// Cloud pools are upgraded by replacing their nodes. This tells a replacement from a node that was merely added.
import type { Component } from '../finding.ts';
import { groupBy, WAITS } from '../view/index.ts';
import type { Epoch } from './epochs.ts';
import { COMPONENTS } from './versions.ts';

function commonest(counts: Iterable<[string, number]>): string | undefined {
  return [...counts].filter(([, count]) => count > 0).sort((a, b) => b[1] - a[1])[0]?.[0];
}

export class Replacements {
  /** Until Kubernetes has first listed them, nodes that appear were there all along. */
  readonly #firstListedAt: number;
  readonly #departures: Epoch[];
  /** By component and pool: how many nodes run each version. */
  readonly #running = new Map<string, Map<string, number>>();
  /** By component and pool: the latest replacement. */
  readonly #latest = new Map<string, { from: string; to: string }>();

  /** `epochs` are in time order, and are then handed to `follow` one by one. */
  constructor(epochs: readonly Epoch[]) {
    this.#firstListedAt = epochs.find(({ versions }) => versions.kubelet)?.at ?? Number.POSITIVE_INFINITY;
    this.#departures = epochs.filter((epoch) => epoch.gone);
  }

  follow(previous: Epoch | undefined, epoch: Epoch): void {
    if (previous && !previous.gone) this.#count(previous, -1);
    if (!epoch.gone) this.#count(epoch, 1);
  }

  /** The version that a joining node's own replaces, if any. */
  predecessorOf(joined: Epoch, component: Component, version: string): string | undefined {
    if (joined.at <= this.#firstListedAt) return undefined;
    const key = `${component} ${joined.pool ?? ''}`;
    const running = this.#running.get(key) ?? new Map<string, number>();
    const latest = this.#latest.get(key);
    const isContinuing = latest?.to === version;
    const isRollback = latest?.from === version;
    if (!isContinuing && !isRollback && running.get(version)) return undefined;

    const leaving = this.#leavingAround(joined, component, commonest(running) === undefined);
    // Nodes without a pool label need not be alike, so only a departure shows that one took another's place.
    const replaceable =
      joined.pool === undefined ? leaving : new Map([...running].filter(([, count]) => count > 0).concat([...leaving]));
    replaceable.delete(version);
    const expected = isContinuing ? latest.from : isRollback ? latest.to : commonest(replaceable);
    if (expected === undefined || !replaceable.has(expected)) return undefined;
    this.#latest.set(key, { from: expected, to: version });
    return expected;
  }

  /** A pool that is new or empty may take over from any other, as in a blue-green switch. */
  #leavingAround(joined: Epoch, component: Component, fromAnyPool: boolean): Map<string, number> {
    const near = this.#departures.filter(({ at }) => Math.abs(at - joined.at) <= WAITS.replacement);
    const own = near.filter(({ pool }) => pool === joined.pool);
    const isSwitch = own.length === 0 && (fromAnyPool || this.#latest.has(`${component} ${joined.pool ?? ''}`));
    const versions = (isSwitch ? near : own).flatMap((epoch) => epoch.versions[component] ?? []);
    return new Map([...groupBy(versions, (version) => version)].map(([version, all]) => [version, all.length]));
  }

  #count({ pool = '', versions }: Epoch, step: number): void {
    for (const component of COMPONENTS) {
      const version = versions[component];
      if (version === undefined) continue;
      const key = `${component} ${pool}`;
      const counts = this.#running.get(key) ?? new Map<string, number>();
      this.#running.set(key, counts.set(version, (counts.get(version) ?? 0) + step));
    }
  }
}
