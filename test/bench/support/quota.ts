// Stands in for a smaller machine, as a container's CPU limit would, without touching the machine's cgroups.
import type { Stage } from './stage.ts';

const CHECK_EVERY_MS = 50;

/** Time that goes unused is saved up for no longer than a container's is. */
const PERIOD_MS = 100;

/**
 * Pauses the API and the worker whenever the service, with its Postgres and Redis, has used more than its cores.
 * Returns how to lift the limit.
 */
export function limitCores(stage: Stage, cores: number): () => void {
  let [checkedAt, used, credit] = [performance.now(), stage.serviceSeconds(), 0];
  const signal = (name: NodeJS.Signals): void => {
    for (const running of stage.service.processes) running.signal(name);
  };
  const timer = setInterval(() => {
    const [now, total] = [performance.now(), stage.serviceSeconds()];
    credit = Math.min(credit + (now - checkedAt) * cores - (total - used) * 1000, PERIOD_MS * cores);
    [checkedAt, used] = [now, total];
    signal(credit > 0 ? 'SIGCONT' : 'SIGSTOP');
  }, CHECK_EVERY_MS);
  return () => {
    clearInterval(timer);
    signal('SIGCONT');
  };
}
