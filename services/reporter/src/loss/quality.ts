import type { Collected, GrownCounter, NodeEntries } from '@podpath/snapshot/wire';
import type { Results } from '../node/results.ts';
import { monotonic, sleep } from '../support/time.ts';
import type { CounterWatch } from './counter-watch.ts';
import { Meter, type SendTrains, STEP_MS } from './meter.ts';
import { isWorthSending, type Publication } from './refresh.ts';
import { StarvationWatch } from './starvation.ts';
import { Surveyor } from './surveyor.ts';

export interface Instruments {
  send: SendTrains;
  /** How late the timers of the reporter or its pod probe run, whichever is worse. */
  lateMs(): number;
  cpuPressure(): number | undefined;
  counters: Pick<CounterWatch, 'noteQuiet' | 'grown'>;
  onChange(): void;
}

/** A node's facts about partial failures. It runs beside the prober, so that counting never delays a hard failure. */
export class Quality {
  readonly meter: Meter;
  readonly surveyor: Surveyor;
  readonly #instruments: Instruments;
  readonly #starvation = new StarvationWatch();
  #published: (Publication & { counters: GrownCounter[]; since: number }) | undefined;

  constructor(results: Results, instruments: Instruments) {
    this.#instruments = instruments;
    this.meter = new Meter(results, instruments.send, instruments.lateMs);
    this.surveyor = new Surveyor(results, instruments.send);
  }

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const startedAt = monotonic();
      await this.step(monotonic);
      await sleep(startedAt + STEP_MS - monotonic(), signal);
    }
  }

  async step(now: () => number): Promise<void> {
    const { lateMs, cpuPressure, onChange } = this.#instruments;
    const state = (): unknown[] => [this.#published, this.surveyor.fact, this.#starvation.fact];
    const before = state();
    this.#starvation.note(lateMs(), now(), cpuPressure);
    if (!(await this.surveyor.step(this.meter.podPaths, now()))) await this.meter.step(now);
    await this.#publish(now());
    if (state().some((part, index) => part !== before[index])) onChange();
  }

  toFacts(): Collected<NodeEntries> {
    const { counts = [], counters = [] } = this.#published ?? {};
    return { counts, counters, starved: this.#starvation.fact, survey: this.surveyor.fact };
  }

  async #publish(now: number): Promise<void> {
    const { counters } = this.#instruments;
    if (!this.meter.isTroubled) {
      this.#published = undefined;
      return counters.noteQuiet(now);
    }
    const last = this.#published;
    const next = { counts: this.meter.counts(), trouble: this.meter.trouble(now), at: now };
    if (next.trouble === '') return;
    const isOutdated = !last || last.counts.some((path) => !this.meter.has(path));
    if (!isOutdated && !isWorthSending(last, next, now - last.since)) return;
    const since = last?.since ?? now;
    this.#published = { ...next, since, counters: await counters.grown(since, now) };
  }
}
