import type { Collected, Gauges, Link, NodeEntries, PlannedPeer } from '@podpath/snapshot/wire';
import { monotonic, SECOND } from '../support/time.ts';
import { entriesOrNone } from './run.ts';

/** Facts that are collected together. */
export interface FactGroup {
  /** How often it is polled on a healthy node. */
  periodMs(): number;
  /** It may leave out a fact that it knows to be unchanged. */
  collect(): Promise<Collected<NodeEntries>>;
}

export interface Platform {
  /** Collected in this order, so a group may use what an earlier one found. */
  groups: FactGroup[];
  /** The group that holds kube-proxy's rules. */
  rules?: FactGroup;
  bootId: string;
  gauges(peers: readonly PlannedPeer[]): Gauges;
  /** Calls back when the kernel says that a group has changed. Returns how to stop. */
  watch(onChange: (group: FactGroup) => void): () => void;
}

/** `sooner` is for a node on which probes fail: one fault may be replacing another. */
export type Urgency = 'due' | 'sooner' | 'all';

const SOONER_PERIOD_MS = 15 * SECOND;
/** A group rests for this many times as long as it took, so a huge rule set is read rarely. */
const REST_FACTORS: Record<Urgency | 'changed', number> = { due: 200, sooner: 50, changed: 10, all: 5 };
/** Below this, a group is cheap enough to read whenever there is a reason to. */
const CHEAP_MS = 2 * SECOND;

/** Decides which facts are worth reading again. */
export class Collector {
  readonly platform: Platform;
  /** The node's own addresses, those of the default route's device first. */
  hostAddresses: string[] = [];
  links: Link[] = [];
  readonly #lastRuns = new Map<FactGroup, { at: number; tookMs: number }>();
  readonly #changed = new Set<FactGroup>();

  constructor(platform: Platform) {
    this.platform = platform;
  }

  watch(onChange: () => void): () => void {
    return this.platform.watch((group) => {
      this.#changed.add(group);
      onChange();
    });
  }

  async collect(urgency: Urgency): Promise<Collected<NodeEntries>> {
    const facts: Collected<NodeEntries> = {};
    for (const group of this.platform.groups) {
      if (!this.#isDue(group, urgency)) continue;
      this.#changed.delete(group);
      const startedAt = monotonic();
      Object.assign(facts, await group.collect());
      this.#lastRuns.set(group, { at: monotonic(), tookMs: monotonic() - startedAt });
    }
    if (Array.isArray(facts.addresses)) this.hostAddresses = ownAddresses(facts);
    if (Array.isArray(facts.links)) this.links = facts.links;
    return facts;
  }

  /** When the group's last reading began, by the monotonic clock. */
  startedAt(group: FactGroup | undefined): number | undefined {
    const last = group && this.#lastRuns.get(group);
    return last && last.at - last.tookMs;
  }

  #isDue(group: FactGroup, urgency: Urgency): boolean {
    const last = this.#lastRuns.get(group);
    if (!last) return true;
    const rested = monotonic() - last.at;
    if (urgency === 'all' || this.#changed.has(group)) {
      return last.tookMs < CHEAP_MS || rested >= last.tookMs * REST_FACTORS[urgency === 'all' ? 'all' : 'changed'];
    }
    const period = urgency === 'sooner' ? Math.min(SOONER_PERIOD_MS, group.periodMs()) : group.periodMs();
    return rested >= Math.max(period, last.tookMs * REST_FACTORS[urgency]);
  }
}

function ownAddresses({ addresses, routes, routes6 }: Collected<NodeEntries>): string[] {
  const uplinks = [routes, routes6]
    .flatMap(entriesOrNone)
    .filter((route) => route.destination.endsWith('/0') && !route.table)
    .map((route) => route.device);
  return entriesOrNone(addresses)
    .filter(({ scope, device }) => scope !== 'host' && scope !== 'link' && device !== 'kube-ipvs0')
    .sort((a, b) => Number(uplinks.includes(b.device)) - Number(uplinks.includes(a.device)))
    .map(({ address }) => address);
}
