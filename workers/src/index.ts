import type { Handler } from '@podpath/queue';
import { notifyHandlers } from './notify/index.ts';
import type { WorkerServices } from './services.ts';

export type { WorkerServices };

/** Every kind of queue work. */
export function createHandlers(services: WorkerServices): Handler[] {
  return [...notifyHandlers(services)];
}
