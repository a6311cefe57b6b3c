import type { Handler } from '@podpath/queue';
import type { WorkerServices } from './services.ts';

export type { WorkerServices };

/** Every kind of queue work. */
export function createHandlers(_services: WorkerServices): Handler[] {
  return [];
}
