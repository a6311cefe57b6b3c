import type { ClusterView } from '../view/index.ts';
import type { Grace } from './grace.ts';
import type { Candidate } from './incident.ts';

export type PendingMemory = [key: string, since: number][];

/**
 * While a fault is being mended, nodes report the new tables and the old failures for a few rounds, which looks like
 * another fault. People already know of those paths, so a second opinion on them waits this many times longer.
 */
const SECOND_OPINION_PATIENCE = 6;

function clockKey({ finding, paths }: Candidate, incidentId: string | undefined, node: string): string {
  return JSON.stringify([incidentId ?? '', finding.rule, paths.length > 0, finding.nodes.length > 0 ? node : '']);
}

/**
 * Findings that have yet to hold for long enough. Each node of a finding has its own clock, so a restart that rolls
 * from node to node never adds up to an incident.
 */
export class Pending {
  /** When the findings that are still waiting were first seen, and when their wait ends. */
  readonly waits: { candidate: Candidate; since: number; until: number }[] = [];

  readonly #view: ClusterView;
  readonly #grace: Grace;
  readonly #previous: ReadonlyMap<string, number>;
  readonly #next = new Map<string, number>();

  constructor(view: ClusterView, grace: Grace, previous: PendingMemory = []) {
    this.#view = view;
    this.#grace = grace;
    this.#previous = new Map(previous);
  }

  get memory(): PendingMemory {
    return [...this.#next];
  }

  firstSeen(candidate: Candidate, incidentId: string | undefined, node: string): number {
    return this.#previous.get(clockKey(candidate, incidentId, node)) ?? this.#view.state.at;
  }

  /** Whether the finding may now open an incident, or change the given one. If not, it is remembered. */
  isConfirmed(candidate: Candidate, incidentId?: string): boolean {
    const { at, timeless } = this.#view.state;
    if (timeless || candidate.waitsByItself) return true;
    const { finding, paths } = candidate;
    const isProbed = paths.length > 0;
    const clocks = (finding.nodes.length > 0 ? finding.nodes : ['']).map((node): [string, number] => [
      clockKey(candidate, incidentId, node),
      this.firstSeen(candidate, incidentId, node),
    ]);
    const since = clocks.reduce((earliest, [, started]) => Math.min(earliest, started), at);
    const confirmSeconds = this.#grace.confirmSeconds * (candidate.isSecondOpinion ? SECOND_OPINION_PATIENCE : 1);
    const until = since + (isProbed ? confirmSeconds : this.#grace.joiningSeconds) * 1000;
    // A machine that is shutting down may report its own failures first. It does not report twice.
    const bothEndsSpoke = paths.some(({ from, to }) => this.#spokeAfter(from, since) && this.#spokeAfter(to, since));
    if (at >= until && (bothEndsSpoke || !isProbed)) return true;
    for (const [key, started] of clocks) this.#next.set(key, started);
    this.waits.push({ candidate, since, until });
    return false;
  }

  #spokeAfter(name: string | undefined, time: number): boolean {
    const node = this.#view.node(name);
    return !node?.source || node.source.lastSeenAt > time || this.#view.isSilent(node);
  }
}
