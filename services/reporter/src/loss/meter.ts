// Scheduled probes are too few to give a rate, so they only raise doubt. The meter then sends trains, under a cap, until
// the path is shown to be clean or troubled. Its neighbours are measured too, since they show where the trouble is not.
import type { PathCounts, ProbeKind } from '@podpath/snapshot/wire';
import type { Results } from '../node/results.ts';
import type { PlannedTarget } from '../node/targets.ts';
import type { Outcome } from '../probing/target.ts';
import type { Train, TrainCounts } from '../probing/train.ts';
import { familyOf } from '../support/addresses.ts';
import { MINUTE, SECOND } from '../support/time.ts';
import { rateOf, showsLastingLoss } from './evidence.ts';
import { Path } from './path.ts';
import { STARVED_MS } from './starvation.ts';
import { isSlow, UsualTimes } from './usual-times.ts';

/** A train that could not be sent has no counts. */
export type SendTrains = (trains: Train[]) => Promise<(TrainCounts | undefined)[]>;

export const STEP_MS = 2 * SECOND;
/** The cap: 120 tries a second from a node, on all of its paths together. */
export const TRIES_PER_STEP = 240;
const SHORTEST_TRAIN = 20;
/** Servers that are not ours get shorter trains. */
const LONGEST_TRAINS: Partial<Record<ProbeKind, number>> = {
  pod: 60,
  host: 40,
  dns: 30,
  'dns-direct': 30,
  'dns-upstream': 12,
  egress: 8,
};
/** The tries that show the well paths of a kind to be well: between them, and at least on each. */
const WITNESS_TRIES = { together: 300, each: 16, most: 100 };
/** The first counts wait this long for the witnesses. */
const WITNESS_WAIT_MS = 8 * SECOND;
const STEADY_MS = 4 * SECOND;
/** TCP sends a lost segment again after 200 ms at the soonest. */
const RETRANSMIT_MICROS = 180_000;

const OVER_PODS: readonly ProbeKind[] = ['pod', 'pod-udp', 'pod-large', 'pod-icmp', 'host-pod'];
const DNS_KINDS: readonly ProbeKind[] = ['dns', 'dns-direct', 'dns-upstream'];
/** A probe of these kinds connects and then exchanges a line, which takes two round trips. */
const TWO_ROUND_TRIPS: readonly ProbeKind[] = ['pod', 'host', 'host-pod'];

/** The name of the path that a probe travels. It holds no pod's address, so it outlives the pod. */
function pathName({ target: { kind, to, address }, peer }: PlannedTarget): string | undefined {
  if (OVER_PODS.includes(kind)) return peer && `pod ${to} ${familyOf(address)}`;
  if (kind === 'egress') return kind;
  return kind === 'host' || DNS_KINDS.includes(kind) ? `${kind} ${to} ${address}` : undefined;
}

export class Meter {
  readonly #results: Results;
  readonly #send: SendTrains;
  readonly #lateMs: () => number;
  readonly #usual = new UsualTimes();
  #paths = new Map<string, Path>();
  #egressLostAt = -Infinity;
  #backendDeadAt = -Infinity;
  #troubledSince: number | undefined;

  constructor(results: Results, send: SendTrains, lateMs: () => number) {
    this.#results = results;
    this.#send = send;
    this.#lateMs = lateMs;
  }

  get podPaths(): Path[] {
    return this.#ofKinds(['pod']);
  }

  /** Takes the outcome of a scheduled probe. */
  sample(planned: PlannedTarget, { passed, rttMicros = 0, stalled }: Outcome, now: number): void {
    const name = pathName(planned);
    if (!name || this.#results.passes(planned) === false) return;
    const path = this.#paths.get(name);
    // Where the CPU is short, late answers are the rule, and counting would only take more of it.
    if (passed && this.#lateMs() >= STARVED_MS / 2) return;
    if (!passed || stalled) {
      if (path && this.#isWorthATest(path, now)) path.doubt(now);
      return;
    }
    const trips = TWO_ROUND_TRIPS.includes(planned.target.kind) ? 2 : 1;
    const usual = this.#usual.of(name);
    // A refusal at the host's port takes one round trip, and would halve the usual figure.
    this.#usual.add(name, planned.target.kind === 'host' ? rttMicros : rttMicros / trips, now);
    const lateMs = 2 * this.#lateMs();
    if (!path || usual === undefined || !isSlow(rttMicros / trips, usual, lateMs)) return;
    const maybeResent = trips > 1 && rttMicros - trips * usual > RETRANSMIT_MICROS + lateMs * 1000;
    if (maybeResent && !path.isSlow) path.doubt(now);
    else path.witness(1, now);
  }

  /** A peer has found its path to this node suspect. */
  hearDoubt(peer: string, now: number): void {
    for (const path of this.podPaths) if (path.planned.target.to === peer) path.doubt(now);
  }

  lossTowards({ target, peer }: PlannedTarget): number {
    // Whatever has no peer may cross any of the node's paths.
    const paths = [...this.#paths.values()].filter((path) => !peer || path.planned.target.to === target.to);
    return Math.max(0, ...paths.map((path) => path.knownLoss));
  }

  /** Sends the trains that are due, if any. */
  async step(now: () => number): Promise<void> {
    this.#followResults(now());
    this.#callWitnesses(now());
    const due = this.#due(now());
    if (due.length > 0) {
      const counts = await this.#send(due.map(({ train }) => train));
      this.#followResults(now());
      for (const [index, { path }] of due.entries()) this.#record(path, counts[index], now());
    }
    this.#judge(now());
  }

  /** The paths that are lossy or slow, as a text that changes when they do. Empty while there is nothing to tell. */
  trouble(now: number): string {
    if (this.#troubledSince === undefined) return '';
    const paths = [...this.#paths];
    if (now - this.#troubledSince < WITNESS_WAIT_MS && paths.some(([, path]) => path.awaitsCounts)) {
      return '';
    }
    const marks = paths.flatMap(([name, path]) => (path.isTroubled ? `${name} ${path.isLossy} ${path.isSlow}` : []));
    return ['trouble', ...marks].join();
  }

  get isTroubled(): boolean {
    return this.#troubledSince !== undefined;
  }

  counts(): PathCounts[] {
    return [...this.#paths.values()].flatMap((path) => path.toCounts() ?? []);
  }

  /** Whether these counts are of a path that still passes. */
  has({ kind, address }: PathCounts): boolean {
    return this.#ofKinds([kind]).some(({ planned }) => planned.target.address === address);
  }

  #ofKinds(kinds: readonly ProbeKind[]): Path[] {
    return [...this.#paths.values()].filter(({ kind }) => kinds.includes(kind));
  }

  /** The outside server is somebody else's, so it is counted only after two losses in two minutes. */
  #isWorthATest({ kind }: Path, now: number): boolean {
    if (kind !== 'egress') return true;
    const isSecond = now - this.#egressLostAt < 2 * MINUTE;
    this.#egressLostAt = now;
    return isSecond;
  }

  /** A path that fails, leaves the plan or moves to another address loses its counts. */
  #followResults(now: number): void {
    const troubled = this.#results.troubledPeers();
    const paths = new Map<string, Path>();
    // Targets are sorted, so `pod-udp` comes after `pod`, and takes its place if it passes.
    for (const planned of this.#results.targets) {
      const { kind, address } = planned.target;
      const name = pathName(planned);
      const passes = this.#results.passes(planned);
      if (kind === 'dns-direct' && passes === false) this.#backendDeadAt = now;
      if (!name || !passes || troubled.has(planned.peer?.node ?? '')) continue;
      if (OVER_PODS.includes(kind) && kind !== 'pod' && kind !== 'pod-udp') continue;
      const known = this.#paths.get(name);
      const path =
        known?.planned.target.address === address ? known : new Path(kind === 'pod-udp' ? 'pod' : kind, planned);
      path.planned = planned;
      paths.set(name, path);
    }
    this.#paths = paths;
  }

  #callWitnesses(now: number): void {
    const suspects = [...this.#paths.values()].filter((path) => path.isSuspect);
    const call = (paths: Path[]): void => {
      const { together, each, most } = WITNESS_TRIES;
      const tries = Math.min(Math.max(together / paths.length, each), most);
      for (const path of paths) if (now - path.measuredAt > 30 * SECOND) path.witness(tries, now);
    };
    if (suspects.length === 0) return;
    // Trouble of any kind may lie in the pod network, so that is always measured.
    call(this.podPaths);
    if (suspects.some(({ kind }) => DNS_KINDS.includes(kind))) call(this.#ofKinds(['dns', 'dns-direct']));
    const peers = new Set(suspects.flatMap(({ kind, planned }) => (kind === 'pod' && planned.target.to) || []));
    call(this.#ofKinds(['host']).filter(({ planned }) => peers.has(planned.target.to ?? '')));
  }

  /** Those that have waited longest go first, and the rest wait for the next step. */
  #due(now: number): { path: Path; train: Train }[] {
    const all = [...this.#paths.values()];
    // However many paths are troubled, keeping their counts fresh takes about 30 tries a second.
    const steadyMs = Math.max(STEADY_MS, all.filter((path) => path.isTroubled).length * 0.8 * SECOND);
    const wanting = all
      .filter((path) => path.intervalMs(steadyMs) < Infinity && now - path.measuredAt >= path.intervalMs(steadyMs))
      .sort((a, b) => Math.max(a.measuredAt, 0) - Math.max(b.measuredAt, 0));
    const share = Math.max(SHORTEST_TRAIN, 4 * Math.floor(TRIES_PER_STEP / wanting.length / 4));
    let left = TRIES_PER_STEP;
    return wanting.flatMap((path) => {
      // A train needs two answers to count anything, which takes a long one where most tries are lost.
      const needsLong = path.silentTrains > 0 || rateOf(path.tally) > 0.6;
      const wanted = needsLong ? Infinity : path.intervalMs(steadyMs) > 0 ? SHORTEST_TRAIN + 4 : share;
      const tries = Math.min(wanted, LONGEST_TRAINS[path.kind] ?? 0);
      if (tries > left) return [];
      left -= tries;
      return { path, train: { target: path.planned.target, tries, doubt: path.isSuspect || undefined } };
    });
  }

  #record(path: Path, counts: TrainCounts | undefined, now: number): void {
    if (!counts) return;
    const wasLossy = path.isLossy;
    path.add(counts, this.#usual.of(pathName(path.planned) ?? ''), now);
    if (path.kind === 'pod' && wasLossy && !path.isLossy) this.#clearWake(now);
    if (path.kind === 'dns-direct' && counts.answered === 0) this.#backendDeadAt = now;
  }

  /** What lost packets along with the pod network takes longer to test clean, and would be left to look like a fault of its own. */
  #clearWake(now: number): void {
    for (const path of this.#paths.values()) {
      if (path.kind !== 'pod' && !path.hasLostSince(now - 30 * SECOND)) path.forgetLoss();
    }
  }

  #judge(now: number): void {
    // With one DNS pod dead, the Service loses that pod's share of the queries. That is a failure, and is reported as one.
    if (now - this.#backendDeadAt < 10 * SECOND)
      for (const path of this.#ofKinds(['dns', 'dns-upstream'])) path.forgetLoss();
    // A little loss on each of many paths shows sooner in their sum.
    const pool = this.podPaths.flatMap(({ trains }) => trains.filter(({ at }) => now - at < MINUTE));
    const isPoolLossy = showsLastingLoss(pool.sort((a, b) => a.at - b.at));
    const isTroubled = isPoolLossy || [...this.#paths.values()].some((path) => path.isTroubled);
    this.#troubledSince = isTroubled ? (this.#troubledSince ?? now) : undefined;
    if (isTroubled) return;
    for (const path of this.#paths.values()) if (now - path.measuredAt > MINUTE) path.trains = [];
  }
}
