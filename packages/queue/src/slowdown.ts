import { performance } from 'node:perf_hooks';

const LOOK_EVERY_MS = 1000;
/** Over less busy time than this, the comparison says little. */
const LEAST_BUSY_MS = 100;

/**
 * Gives a measure of how many times longer than its processor time this process's work has lately taken. It is near 1
 * unless the process has to wait for a core, which it then shares with the API or Postgres.
 */
export function watchSlowdown(): () => number {
  let before = { at: performance.now(), loop: performance.eventLoopUtilization(), cpu: process.cpuUsage() };
  let slowdown = 1;
  return () => {
    if (performance.now() - before.at < LOOK_EVERY_MS) return slowdown;
    const [{ active }, { user, system }] = [
      performance.eventLoopUtilization(before.loop),
      process.cpuUsage(before.cpu),
    ];
    slowdown = active > LEAST_BUSY_MS ? (active * 1000) / (user + system) : 1;
    before = { at: performance.now(), loop: performance.eventLoopUtilization(), cpu: process.cpuUsage() };
    return slowdown;
  };
}
