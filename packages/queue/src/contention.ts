import { performance } from 'node:perf_hooks';

const LOOK_EVERY_MS = 1000;
/** Over less busy time than this, the comparison says little. */
const LEAST_BUSY_MS = 100;
/** How much longer than its processor time a process's work takes, once it has to wait for the cores. */
const SLOWED = 1.5;

/** Gives a test of whether this process has lately had to wait for a core, which it then shares with the API or Postgres. */
export function watchContention(): () => boolean {
  let before = { at: performance.now(), loop: performance.eventLoopUtilization(), cpu: process.cpuUsage() };
  let isContended = false;
  return () => {
    if (performance.now() - before.at < LOOK_EVERY_MS) return isContended;
    const [{ active }, { user, system }] = [
      performance.eventLoopUtilization(before.loop),
      process.cpuUsage(before.cpu),
    ];
    isContended = active > LEAST_BUSY_MS && active > (SLOWED * (user + system)) / 1000;
    before = { at: performance.now(), loop: performance.eventLoopUtilization(), cpu: process.cpuUsage() };
    return isContended;
  };
}
