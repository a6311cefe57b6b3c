// Notices when work outruns the cores. Quiet nodes are then asked to report less often, and the operator is told.
import { dueEvaluations, recordIngestUp } from '@podpath/store';
import type { Services } from './services.ts';

const LOOK_EVERY_MS = 2500;
const UPTIME_VALID_MS = 20_000;

/** A process that is this busy has no room for the reports of a fault. */
const BUSY_SHARE = 0.9;
/** With fewer requests a second than this, it is not reports that keep it busy. */
const LEAST_REQUEST_RATE = 10;
/** A burst, such as a large cluster connecting, is over sooner than this many looks. */
const BUSY_LOOKS = 2;

/** The workers are behind when this many clusters have waited this long. One slow cluster is no overload. */
const BACKLOG = { clusters: 5, ms: 5000 };

/** Slowing the reports ends the signs of overload, so it must outlast a few rounds of them, or it would flap. */
const RECOVERY_MS = 180_000;

type Watched = Pick<Services, 'db' | 'now' | 'log' | 'metrics'>;

export class LoadWatch {
  readonly #services: Watched;
  #requests = { served: 0, lost: 0 };
  #busyLooks = 0;
  #overloadedUntil: number | undefined;

  constructor(services: Watched) {
    this.#services = services;
  }

  get isOverloaded(): boolean {
    return this.#overloadedUntil !== undefined;
  }

  count(wasServed: boolean): void {
    this.#requests[wasServed ? 'served' : 'lost']++;
  }

  /** Returns how to stop. */
  start(): () => void {
    let before = performance.eventLoopUtilization();
    const look = (): void => {
      const { utilization, idle, active } = performance.eventLoopUtilization(before);
      before = performance.eventLoopUtilization();
      this.look(utilization || 0, idle + active).catch((err: unknown) =>
        this.#services.log.warn({ err }, 'cannot record uptime'),
      );
    };
    look();
    const timer = setInterval(look, LOOK_EVERY_MS);
    return () => clearInterval(timer);
  }

  /** `busyShare` is of the `ms` since the last look. */
  async look(busyShare: number, ms: number): Promise<void> {
    const { db, now } = this.#services;
    const { served, lost } = this.#requests;
    this.#requests = { served: 0, lost: 0 };
    const isBusy = busyShare >= BUSY_SHARE && ((served + lost) * 1000) / ms >= LEAST_REQUEST_RATE;
    this.#busyLooks = isBusy ? this.#busyLooks + 1 : 0;
    if (this.#busyLooks >= BUSY_LOOKS) this.#note('this API process is always busy');
    // Silence counts only while reports are being taken. A node whose reports we lose must not be blamed for it.
    if (!(isBusy && lost > 0)) await recordIngestUp(db, now(), UPTIME_VALID_MS);
    const last = (await dueEvaluations(this.#services, BACKLOG.clusters))[BACKLOG.clusters - 1];
    if (last && now() - last.dueAt > BACKLOG.ms) this.#note('the workers are behind');
    else if (now() >= (this.#overloadedUntil ?? Number.POSITIVE_INFINITY)) this.#recover();
  }

  #note(cause: string): void {
    const { now, log, metrics } = this.#services;
    if (!this.isOverloaded)
      log.warn({ cause }, 'the service is overloaded, so quiet nodes will report less often; add processes or cores');
    this.#overloadedUntil = now() + RECOVERY_MS;
    metrics.overloaded.set(1);
  }

  #recover(): void {
    this.#overloadedUntil = undefined;
    this.#services.metrics.overloaded.set(0);
    this.#services.log.info('the overload has passed');
  }
}
