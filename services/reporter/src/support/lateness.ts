import { quantile } from './statistics.ts';
import { monotonic } from './time.ts';

const TICK_MS = 500;
const TICKS_KEPT = 20;

const recent: number[] = [];

/** A process that waits for a CPU fires its timers late, by about as much as it reads its answers late. */
export function watchLateness(): void {
  const dueAt = monotonic() + TICK_MS;
  setTimeout(() => {
    if (recent.push(Math.max(0, monotonic() - dueAt)) > TICKS_KEPT) recent.shift();
    watchLateness();
  }, TICK_MS).unref();
}

/** How late this process's timers have lately fired, in milliseconds: the upper quartile. */
export function lateMs(): number {
  return Math.round(quantile(recent, 0.75) ?? 0);
}
