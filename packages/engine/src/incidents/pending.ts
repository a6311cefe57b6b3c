import type { Path } from '../finding.ts';
import { type ClusterView, type GraceWaits, pathKey } from '../view/index.ts';
import type { Candidate } from './incident.ts';

export type PendingMemory = [key: string, since: number][];

/** Of a waiting finding's paths, this many have a clock. Those that have one keep it, so lasting failures fill them. */
const MOST_CLOCKED_PATHS = 100;
/** Stands for the rule in the key of a clock that runs whichever rule names the node. */
const ANY_RULE = '';

function nodeKey(incidentId: string | undefined, rule: string, isProbed: boolean, node: string): string {
  return JSON.stringify([incidentId ?? '', rule, isProbed, node]);
}

/** `pathKey` holds NUL characters, which Postgres refuses to read out of JSON. */
function storedPathKey(path: Path): string {
  return pathKey(path).replaceAll('\0', ' ');
}

/**
 * Findings that have yet to hold for long enough. Each node of a finding has its own clock, so a restart that rolls
 * from node to node never adds up to an incident. Slower clocks that ignore the rule catch a finding that keeps changing.
 */
export class Pending {
  /** When the findings that are still waiting were first seen, and when their wait ends. */
  readonly waiting: { candidate: Candidate; since: number; until: number }[] = [];

  readonly #view: ClusterView;
  readonly #waits: GraceWaits;
  readonly #previous: ReadonlyMap<string, number>;
  readonly #next = new Map<string, number>();

  constructor(view: ClusterView, waits: GraceWaits, previous: PendingMemory = []) {
    this.#view = view;
    this.#waits = waits;
    this.#previous = new Map(previous);
  }

  get memory(): PendingMemory {
    return [...this.#next];
  }

  firstSeen({ finding, paths }: Candidate, incidentId: string | undefined, node: string): number {
    return this.#since(nodeKey(incidentId, finding.rule, paths.length > 0, finding.nodes.length > 0 ? node : ''));
  }

  /** Whether the finding may now open an incident, or change the given one. If not, it is remembered. */
  isConfirmed(candidate: Candidate, incidentId?: string): boolean {
    const { at, timeless } = this.#view.state;
    if (timeless || candidate.waitsByItself) return true;
    const { finding, paths, isSecondOpinion } = candidate;
    const isProbed = paths.length > 0;
    const nodes = finding.nodes.length > 0 ? finding.nodes : [''];
    const keysOf = (rule: string, probed: boolean): string[] =>
      nodes.map((node) => nodeKey(incidentId, rule, probed, node));

    const ownKeys = keysOf(finding.rule, isProbed);
    const since = this.#earliest(ownKeys);
    const confirm = isSecondOpinion ? this.#waits.secondOpinion : this.#waits.confirm;
    const unprobed = candidate.needsRepair ? this.#waits.needsRepair : this.#waits.joining;
    const until = since + (isProbed ? confirm : unprobed);
    if (at >= until && (!isProbed || paths.some((path) => this.#bothEndsSpokeAfter(path, since)))) return true;

    // The wait for a finding that no probe shows goes on while probes fail now and then.
    const keys = [...ownKeys, ...(isProbed ? keysOf(finding.rule, false) : [])];
    if (incidentId === undefined && !isSecondOpinion) {
      const [clocked, anyRuleKeys] = [this.#clockedPaths(paths), isProbed ? [] : keysOf(ANY_RULE, false)];
      if (clocked.some((path) => this.#hasWaveredEnough(path))) return true;
      if (!isProbed && at >= this.#earliest(anyRuleKeys) + this.#waits.longest) return true;
      for (const key of [...clocked.map(storedPathKey), ...anyRuleKeys]) keys.push(key);
    }
    for (const key of keys) this.#next.set(key, this.#since(key));
    this.waiting.push({ candidate, since, until });
    return false;
  }

  #since(key: string): number {
    return this.#previous.get(key) ?? this.#view.state.at;
  }

  #earliest(keys: readonly string[]): number {
    return keys.reduce((earliest, key) => Math.min(earliest, this.#since(key)), this.#view.state.at);
  }

  #clockedPaths(paths: readonly Path[]): Path[] {
    const running = this.#previous.size > 0 ? paths.filter((path) => this.#previous.has(storedPathKey(path))) : [];
    return [...new Set([...running, ...paths.slice(0, MOST_CLOCKED_PATHS)])].slice(0, MOST_CLOCKED_PATHS);
  }

  #hasWaveredEnough(path: Path): boolean {
    const end = this.#since(storedPathKey(path)) + this.#waits.wavering;
    return this.#view.state.at >= end && this.#bothEndsSpokeAfter(path, end);
  }

  /** A machine that is shutting down may report its own failures first, but it does not report a second time. */
  #bothEndsSpokeAfter({ from, to }: Path, time: number): boolean {
    return [from, to].every((name) => {
      const node = this.#view.node(name);
      return !node?.source || node.source.lastSeenAt > time || this.#view.isSilent(node);
    });
  }
}
