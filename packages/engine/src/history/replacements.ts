// Cloud pools are upgraded by replacing their nodes. This tells a replacement from a node that was merely added.
import type { Component } from '../finding.ts';
import { groupBy, WAITS } from '../view/index.ts';
import type { Epoch } from './epochs.ts';
import { COMPONENTS } from './versions.ts';

/** What earlier epochs tell about the nodes that join later, beyond the versions that are running. */
export interface ReplacementNotes {
  /** Until Kubernetes has first listed them, nodes that appear were there all along. */
  firstListedAt?: number;
  /** By component and pool: the latest replacement. */
  latest: Record<string, { from: string; to: string }>;
}

/** Among equals the first by name, so that the order in which they were counted does not matter. */
function commonest(counts: Iterable<[string, number]>): string | undefined {
  return [...counts].filter(([, count]) => count > 0).sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1))[0]?.[0];
}

export class Replacements {
  readonly #firstListedAt: number | undefined;
  readonly #latest: ReplacementNotes['latest'];
  readonly #departures: Epoch[];
  /** The departures from the first index up to the second are near the node that joined last. */
  #near: [number, number] = [0, 0];
  /** By component and pool: how many nodes run each version. */
  readonly #running = new Map<string, Map<string, number>>();

  /** `epochs` are in time order, and are then handed to `follow` one by one. */
  constructor(epochs: readonly Epoch[], earlier?: ReplacementNotes) {
    this.#firstListedAt = earlier?.firstListedAt ?? epochs.find(({ versions }) => versions.kubelet)?.at;
    this.#latest = { ...earlier?.latest };
    this.#departures = epochs.filter((epoch) => epoch.gone);
  }

  notes(): ReplacementNotes {
    return { firstListedAt: this.#firstListedAt, latest: { ...this.#latest } };
  }

  follow(previous: Epoch | undefined, epoch: Epoch): void {
    if (previous && !previous.gone) this.#count(previous, -1);
    if (!epoch.gone) this.#count(epoch, 1);
  }

  /** The version that a joining node's own replaces, if any. */
  predecessorOf(joined: Epoch, component: Component, version: string): string | undefined {
    if (joined.at <= (this.#firstListedAt ?? Number.POSITIVE_INFINITY)) return undefined;
    const key = `${component} ${joined.pool ?? ''}`;
    const running = this.#running.get(key) ?? new Map<string, number>();
    const latest = this.#latest[key];
    const isContinuing = latest?.to === version;
    const isRollback = latest?.from === version;
    if (!isContinuing && !isRollback && running.get(version)) return undefined;

    const leaving = this.#leavingAround(joined, component, running.size === 0);
    // Nodes without a pool label need not be alike, so only a departure shows that one took another's place.
    const replaceable = joined.pool === undefined ? leaving : new Map([...running, ...leaving]);
    replaceable.delete(version);
    const expected = isContinuing ? latest.from : isRollback ? latest.to : commonest(replaceable);
    if (expected === undefined || !replaceable.has(expected)) return undefined;
    this.#latest[key] = { from: expected, to: version };
    return expected;
  }

  #departuresNear(at: number): Epoch[] {
    const timeOf = (index: number): number => this.#departures[index]?.at ?? Number.POSITIVE_INFINITY;
    let [start, end] = this.#near;
    while (timeOf(start) < at - WAITS.replacement) start++;
    while (timeOf(end) <= at + WAITS.replacement) end++;
    this.#near = [start, end];
    return this.#departures.slice(start, end);
  }

  /** A pool that is new or empty may take over from any other, as in a blue-green switch. */
  #leavingAround(joined: Epoch, component: Component, fromAnyPool: boolean): Map<string, number> {
    const near = this.#departuresNear(joined.at);
    const own = near.filter(({ pool }) => pool === joined.pool);
    const isSwitch = own.length === 0 && (fromAnyPool || `${component} ${joined.pool ?? ''}` in this.#latest);
    const versions = (isSwitch ? near : own).flatMap((epoch) => epoch.versions[component] ?? []);
    return new Map([...groupBy(versions, (version) => version)].map(([version, all]) => [version, all.length]));
  }

  #count({ pool = '', versions }: Epoch, step: number): void {
    for (const component of COMPONENTS) {
      const version = versions[component];
      if (version === undefined) continue;
      const key = `${component} ${pool}`;
      const counts = this.#running.get(key) ?? new Map<string, number>();
      const count = (counts.get(version) ?? 0) + step;
      if (count > 0) counts.set(version, count);
      else counts.delete(version);
      this.#running.set(key, counts);
    }
  }
}
