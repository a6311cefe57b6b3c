import type { Handler } from '@podpath/queue';
import { withRightOfWay } from '@podpath/store';
import { evaluateHandler } from './evaluate/handler.ts';
import { exceptionEndsHandler } from './housekeep/exceptions.ts';
import { retentionHandler } from './housekeep/retention.ts';
import { summariesHandler } from './housekeep/summaries.ts';
import { notifyHandlers } from './notify/index.ts';
import { replayHandler } from './replay/handler.ts';
import type { WorkerServices } from './services.ts';

export { sendHeartbeat } from './heartbeat.ts';
export { observeQueue } from './observer.ts';
export type { WorkerServices };

function onTheWayToAlerts(handler: Handler): Handler {
  return { ...handler, run: (key, job) => withRightOfWay(key, () => handler.run(key, job)) };
}

/** Every kind of queue work. */
export function createHandlers(services: WorkerServices): Handler[] {
  return [
    ...[evaluateHandler(services), ...notifyHandlers(services)].map(onTheWayToAlerts),
    replayHandler(services),
    retentionHandler(services),
    summariesHandler(services),
    exceptionEndsHandler(services),
  ];
}
