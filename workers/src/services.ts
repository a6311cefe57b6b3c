import type { Runtime } from '@podpath/runtime';
import type { Database, StateLoader } from '@podpath/store';

/** All that the workers need from their entry point. */
export interface WorkerServices extends Runtime {
  db: Database;
  states: StateLoader;
}
