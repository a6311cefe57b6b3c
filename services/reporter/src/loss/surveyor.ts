import type { Survey } from '@podpath/snapshot/wire';
import type { Results } from '../node/results.ts';
import type { TrainCounts } from '../probing/train.ts';
import { SECOND } from '../support/time.ts';
import { total } from './evidence.ts';
import { type SendTrains, TRIES_PER_STEP } from './meter.ts';
import type { Path } from './path.ts';

const TRIES = 300;
const LONGEST_TRAIN = 120;
const SHORTEST_TRAIN = 12;
/** A path that loses nearly everything counts few tries, and must not keep the survey going. */
const MOST_STEPS = 4;
/** How long a survey waits for peers that do not pass yet, before it makes do with those that do. */
const WAIT_FOR_PEERS_MS = 10 * SECOND;

/** Measures the pod network once for each `ProbePlan.survey`. The last survey stands until the next is complete. */
export class Surveyor {
  fact: Survey[] = [];
  readonly #results: Results;
  readonly #send: SendTrains;
  #wanted: string | undefined;
  #waitsSince: number | undefined;
  #steps: TrainCounts[][] = [];

  constructor(results: Results, send: SendTrains) {
    this.#results = results;
    this.#send = send;
  }

  want(id: string | undefined): void {
    if (id !== this.#wanted) [this.#wanted, this.#waitsSince, this.#steps] = [id, undefined, []];
  }

  /** Returns whether it sent anything, and so used up this step's tries. */
  async step(podPaths: readonly Path[], now: number): Promise<boolean> {
    const id = this.#wanted;
    const paths = podPaths.slice(0, TRIES_PER_STEP / SHORTEST_TRAIN);
    const [last] = this.fact;
    // A node that was alone is surveyed again when it has a peer.
    if (id === undefined || (last?.id === id && (last.sent > 0 || paths.length === 0 || this.#steps.length > 0)))
      return false;
    const planned = this.#results.targets.filter(({ target, peer }) => target.kind === 'pod' && peer && !peer.rotating);
    this.#waitsSince ??= now;
    const areAllReady = paths.length > 0 && planned.every((one) => this.#results.passes(one));
    if (!areAllReady && now - this.#waitsSince < WAIT_FOR_PEERS_MS) return false;
    if (paths.length === 0) {
      if (planned.length === 0 && this.#results.targets.length > 0) this.fact = [{ id, sent: 0, lost: 0 }];
      return false;
    }

    const tries = Math.min(
      4 * Math.floor(Math.max((0.75 * TRIES_PER_STEP) / paths.length, SHORTEST_TRAIN) / 4),
      LONGEST_TRAIN,
    );
    const counts = await this.#send(paths.map(({ planned: { target } }) => ({ target, tries })));
    if (id !== this.#wanted || counts.length === 0 || counts.includes(undefined)) return true;
    for (const [index, path] of paths.entries()) if (counts[index]?.lost) path.doubt(now);
    this.#steps.push(counts.filter((train) => train !== undefined));
    const trains = this.#steps.flat();
    const tally = total(trains);
    if (tally.sent < TRIES && this.#steps.length < MOST_STEPS) return true;
    const times = trains.flatMap(({ rttMicros }) => rttMicros ?? []);
    this.fact = [{ id, ...tally, rttMicros: times.length > 0 ? Math.round(Math.min(...times)) : undefined }];
    return true;
  }
}
