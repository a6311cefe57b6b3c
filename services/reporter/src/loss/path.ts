import type { PathCounts, ProbeKind } from '@podpath/snapshot/wire';
import type { PlannedTarget } from '../node/targets.ts';
import type { TrainCounts } from '../probing/train.ts';
import { quantile, sum } from '../support/statistics.ts';
import { MINUTE, SECOND } from '../support/time.ts';
import {
  CLEAN,
  evidenceOf,
  rateOf,
  SUSPECT,
  showsLastingLoss,
  sinceLastChange,
  type Tally,
  total,
} from './evidence.ts';
import { STARVED_MS } from './starvation.ts';
import { isSlow } from './usual-times.ts';

export type CountedTrain = TrainCounts & { at: number };

const WINDOW_MS = 5 * MINUTE;
/** A rate between clean and lossy could keep the test going for ever. */
const MOST_TRIES_IN_DOUBT = 1500;
/** Loss or slowness has lastingly gone after this long without it. */
const GONE_AFTER_MS = 40 * SECOND;
/** After a clean verdict, a lost probe is let pass for this long. That bounds what background loss costs. */
const REST_MS = 15 * SECOND;
const SLOW_FOR_MS = 10 * SECOND;
const SLOW_TRAINS = 4;
/** This many lost tries give a rate to within about a fifth. */
const LOST_FOR_A_FAIR_RATE = 30;
/** After this many trains with no answer, the path is dead or filters them. Either way it has no rate. */
const SILENT_TRAINS = 3;
const SILENT_REST_MS = MINUTE;
const OUTAGE = { leastTries: 5, chance: 1e-3, onceInMs: 30 * SECOND };

function medianRtt(trains: readonly CountedTrain[]): number {
  return Math.round(
    quantile(
      trains.flatMap(({ rttMicros }) => rttMicros ?? []),
      0.5,
    ) ?? 0,
  );
}

/** What is known of the loss and the latency on one passing path, and how soon it needs another train. */
export class Path {
  readonly kind: ProbeKind;
  /** What its trains are sent to. For `pod` that is `pod-udp`, unless UDP is filtered. */
  planned: PlannedTarget;
  trains: CountedTrain[] = [];
  isLossy = false;
  isSlow = false;
  measuredAt = -Infinity;
  silentTrains = 0;
  #usualMicros: number | undefined;
  /** Tries that it is to get whatever they show. */
  #owed = 0;
  #isInDoubt = false;
  #restsUntil = -Infinity;
  #outageAt = -Infinity;
  #lossSeenAt = -Infinity;
  #slowSeenAt = -Infinity;
  /** The present run of slow trains. */
  #slowRun: CountedTrain[] = [];
  /** The round trip that last showed it slow. It stands until that has lastingly gone. */
  #slowMicros: number | undefined;
  /** The counts that last showed loss. They stand until it has lastingly gone. */
  #lossyTrains: CountedTrain[] = [];

  constructor(kind: ProbeKind, planned: PlannedTarget) {
    this.kind = kind;
    this.planned = planned;
  }

  get tally(): Tally {
    return total(this.trains);
  }

  get isTroubled(): boolean {
    return this.isLossy || this.isSlow;
  }

  /** It looks bad enough to have its neighbours measured, and its other end told. */
  get isSuspect(): boolean {
    return this.isTroubled || this.#slowRun.length > 1 || (this.#isInDoubt && evidenceOf(this.tally) >= SUSPECT);
  }

  /** It is being measured, and has nothing to show yet. */
  get awaitsCounts(): boolean {
    return (this.#owed > 0 || this.#isInDoubt) && this.tally.sent === 0;
  }

  /** Its rate, once that rests on more than a stray loss or two. */
  get knownLoss(): number {
    const tally = this.isLossy ? total(this.#lossyTrains) : this.tally;
    return evidenceOf(tally) >= SUSPECT ? rateOf({ ...tally, sent: tally.sent + 1 }) : 0;
  }

  /** Starts the test for loss. */
  doubt(now: number): void {
    if (this.#isInDoubt || this.isLossy || now < this.#restsUntil) return;
    this.#isInDoubt = true;
    if (evidenceOf(this.tally) < 0) this.trains = [];
  }

  /** Has it measured, if need be, until it has this many counted tries of the last half minute. */
  witness(tries: number, now: number): void {
    if (this.silentTrains >= SILENT_TRAINS && now < this.#restsUntil) return;
    const recent = total(this.trains.filter(({ at }) => now - at < 30 * SECOND));
    this.#owed = Math.max(this.#owed, tries - recent.sent);
  }

  /** How long after its last train it wants another. `steadyMs` is for trouble whose size is known. */
  intervalMs(steadyMs: number): number {
    const { lost } = this.tally;
    if (this.#owed > 0 || this.#isInDoubt || (this.isLossy && lost > 0 && lost < LOST_FOR_A_FAIR_RATE)) return 0;
    if (this.#slowRun.length > 0 && !this.isSlow) return 0;
    return this.isTroubled ? steadyMs : Infinity;
  }

  add(counts: TrainCounts, usualMicros: number | undefined, now: number): void {
    this.measuredAt = now;
    this.#usualMicros = usualMicros;
    if (counts.answered < 2) {
      this.#noteSilence(now);
      return;
    }
    this.silentTrains = 0;
    const train = { ...counts, at: now };
    this.#judgeLatency(train);
    if (train.sent === 0 || this.#isLoneOutage(train)) return;
    this.#owed -= train.sent;
    this.trains = sinceLastChange([...this.trains.filter(({ at }) => now - at < WINDOW_MS), train]);
    this.#judgeLoss(train);
  }

  hasLostSince(time: number): boolean {
    return this.trains.some(({ at, lost }) => lost > 0 && at > time);
  }

  /** For counts that a dead backend has spoilt, or whose cause has gone. */
  forgetLoss(): void {
    [this.trains, this.isLossy, this.#isInDoubt, this.#owed] = [[], false, false, 0];
  }

  toCounts(): PathCounts | undefined {
    const trains = this.isLossy ? this.#lossyTrains : this.trains;
    const { sent, lost } = total(trains);
    if (sent === 0) return undefined;
    const { to, address } = this.planned.target;
    const latest = this.trains.slice(-3);
    const hasDirection = trains.every(({ lostOutbound }) => lostOutbound !== undefined);
    return {
      kind: this.kind,
      to,
      address,
      sent,
      lost,
      lostOutbound: hasDirection ? sum(trains, ({ lostOutbound = 0 }) => lostOutbound) : undefined,
      refused: sum(trains, ({ refused }) => refused) || undefined,
      rttMicros: this.isSlow ? this.#slowMicros : medianRtt(latest),
      usualRttMicros: this.isSlow ? Math.round(this.#usualMicros ?? 0) : undefined,
      peerIsStarved: latest.every(({ peerLateMs = 0 }) => peerLateMs >= STARVED_MS) || undefined,
    };
  }

  #noteSilence(now: number): void {
    // Heavy loss silences a path now and then, for as long as its ARP requests are lost too.
    const isRecent = now - (this.trains.at(-1)?.at ?? -Infinity) < GONE_AFTER_MS;
    if (++this.silentTrains < SILENT_TRAINS || (this.knownLoss > 0 && isRecent)) return;
    this.forgetLoss();
    [this.isSlow, this.#slowRun, this.#restsUntil] = [false, [], now + SILENT_REST_MS];
  }

  /** A run of losses that the path's rate cannot explain, such as a peer's restart. Outages that recur are loss. */
  #isLoneOutage({ sent, lost, longestGap, at }: CountedTrain): boolean {
    const elsewhere = Math.max(rateOf(this.tally), (lost - longestGap + 1) / (sent - longestGap + 2));
    const isAllGap = longestGap >= OUTAGE.leastTries && lost === longestGap && rateOf(this.tally) < 0.2;
    if (!isAllGap && (longestGap < OUTAGE.leastTries || sent * elsewhere ** longestGap > OUTAGE.chance)) return false;
    const isLone = at - this.#outageAt > OUTAGE.onceInMs;
    this.#outageAt = at;
    return isLone;
  }

  #judgeLoss({ at, lost }: CountedTrain): void {
    const { tally } = this;
    const evidence = evidenceOf(tally);
    const turnsLossy = !this.isLossy && showsLastingLoss(this.trains);
    this.isLossy ||= turnsLossy;
    if (turnsLossy || (this.isLossy && evidence >= SUSPECT && lost > 0)) {
      [this.#lossyTrains, this.#lossSeenAt] = [this.trains, at];
    }
    const isClean = evidence <= CLEAN || (tally.sent >= MOST_TRIES_IN_DOUBT && evidence < SUSPECT);
    if (this.isLossy) {
      this.isLossy = !isClean || at - this.#lossSeenAt < GONE_AFTER_MS;
      // Loss that seems to have stopped is tested at full speed.
      this.#isInDoubt = !isClean && evidence < SUSPECT;
    } else if (isClean) {
      if (this.#isInDoubt) this.#restsUntil = at + REST_MS;
      this.#isInDoubt = false;
    } else if (lost > 0) this.#isInDoubt = true;
  }

  #judgeLatency(train: CountedTrain): void {
    const { rttMicros = 0, ownLateMs, peerLateMs = 0, at } = train;
    const lateMs = 2 * (ownLateMs + peerLateMs);
    const seemsSlow = this.#usualMicros !== undefined && isSlow(rttMicros, this.#usualMicros, lateMs);
    if (!seemsSlow) {
      this.#slowRun = [];
      this.isSlow &&= at - this.#slowSeenAt < GONE_AFTER_MS;
      return;
    }
    // The first of the run is kept for its time.
    if (this.#slowRun.push(train) > SLOW_TRAINS) this.#slowRun.splice(1, 1);
    [this.#slowSeenAt, this.#slowMicros] = [at, medianRtt(this.#slowRun)];
    this.isSlow ||= this.#slowRun.length >= SLOW_TRAINS && at - (this.#slowRun[0]?.at ?? at) >= SLOW_FOR_MS;
  }
}
