import type { Handler } from '@podpath/queue';
import { applyExceptionEnd, dueExceptionEnds } from '@podpath/store';
import type { WorkerServices } from '../services.ts';

/** When an exception ends, its clusters are judged again, so that a fault which outlived it alerts. */
export function exceptionEndsHandler(services: WorkerServices): Handler {
  return {
    kind: 'housekeep-exceptions',
    concurrency: 1,
    due: (limit) => dueExceptionEnds(services, limit),
    async run(id, job) {
      for (const clusterId of await applyExceptionEnd(services, id)) job.wake('evaluate', clusterId);
      return undefined;
    },
  };
}
