// The past of the probes that fail now: since when each has failed, and whether its far end has spoken since.
import { type ClusterView, changedAt, type GraceWaits, type Probe } from '../view/index.ts';
import { isAbsent, isRestarting, startedAt } from './lifecycle.ts';
import { type PathClockMemory, PathClocks } from './path-clocks.ts';

export interface FailureMemory {
  paths?: PathClockMemory;
  /** The nodes that were gone for longer than a reboot takes. The clocks of their paths start afresh on their return. */
  absent?: string[];
}

export class Failures {
  readonly memory: FailureMemory;
  /** The machines that peers have stopped reaching and that have not reported since: they look switched off. */
  readonly vanished: ReadonlySet<string>;

  readonly #view: ClusterView;
  readonly #clocks = new PathClocks();

  /** `view` holds no failure back. */
  constructor(view: ClusterView, waits: GraceWaits, earlier: PathClocks, wasAbsent: readonly string[] = []) {
    this.#view = view;
    const absent = new Set(view.nodes.filter((node) => isAbsent(view, node, waits)).map(({ name }) => name));
    const returned = new Set(wasAbsent.filter((name) => !absent.has(name)));
    this.#keepUnmeasured(earlier, waits, returned);
    this.#noteFailing(earlier, returned);
    this.vanished = this.#findVanished();
    this.memory = { paths: this.#clocks.toMemory(view.state.at, 2 * waits.longest), absent: [...absent] };
  }

  /** A probe that is filtered has no clock, as it has failed ever since its node started. */
  since(probe: Probe): number {
    return this.#clocks.since(probe) ?? startedAt(this.#view.node(probe.from));
  }

  /** Whether the far end of a failing probe has spoken since it began to fail, which a rebooting machine has not. */
  isAnswered(probe: Probe): boolean {
    const view = this.#view;
    const far = view.node(probe.to);
    if (!far?.source || probe.to === probe.from || view.isSilent(far)) return true;
    const isFiltered = this.#clocks.since(probe) === undefined;
    if (!this.vanished.has(far.name) && (isFiltered || far.source.lastSeenAt >= this.since(probe))) return true;
    return view.probes.failingFrom(far.name).some(({ kind, to }) => kind === probe.kind && to === probe.from);
  }

  /** A restart hides a path's results for a while. Only a pass shows that its failure is over. */
  #keepUnmeasured(earlier: PathClocks, waits: GraceWaits, returned: ReadonlySet<string>): void {
    const view = this.#view;
    const restarting = view.nodes.filter((node) => isRestarting(view, node, waits)).map(({ name }) => name);
    const hasStayed = (name: string): boolean => view.node(name) !== undefined && !returned.has(name);
    for (const [path, since] of earlier.touching(new Set(restarting))) {
      const isKept = hasStayed(path.from) && hasStayed(path.to ?? path.from) && view.probes.passes(path) !== true;
      if (isKept) this.#clocks.set(path, since);
    }
  }

  #noteFailing(earlier: PathClocks, returned: ReadonlySet<string>): void {
    const { probes, state } = this.#view;
    // Filtered probes are left out, or a healthy cluster that drops ping would store a clock for every pair of nodes.
    const oncePassing = probes.failing.filter((probe) => !probe.neverPassed);
    const neverPassing = probes.faults.filter((probe) => probe.neverPassed);
    for (const probe of [...oncePassing, ...neverPassing, ...probes.inFlight]) {
      const isFreshStart = returned.has(probe.from) || returned.has(probe.to ?? '');
      const since = earlier.since(probe) ?? changedAt(this.#view.node(probe.from)?.facts.probes);
      this.#clocks.set(probe, isFreshStart ? state.at : since);
    }
  }

  #findVanished(): Set<string> {
    const view = this.#view;
    const lostAt = new Map<string, number>();
    for (const probe of view.probes.failing) {
      if (probe.kind !== 'host' || probe.neverPassed || probe.to === undefined) continue;
      lostAt.set(probe.to, Math.min(this.since(probe), lostAt.get(probe.to) ?? Number.POSITIVE_INFINITY));
    }
    const hasVanished = ([name, at]: [string, number]): boolean => {
      const node = view.node(name);
      return node?.source !== undefined && node.source.lastSeenAt < at && !view.isSilent(node);
    };
    return new Set([...lostAt].filter(hasVanished).map(([name]) => name));
  }
}
