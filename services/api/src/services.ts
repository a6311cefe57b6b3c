import type { Waker } from '@podpath/queue';
import type { Runtime } from '@podpath/runtime';
import type { Database, StateLoader } from '@podpath/store';

/** All that the API needs from its entry point. */
export interface Services extends Runtime {
  db: Database;
  states: StateLoader;
  waker: Waker;
  /** Absent where a process does not live long enough to tell. */
  load?: { readonly isOverloaded: boolean };
  /** Whether each part that this process can do without is working, for /readyz. */
  checks?: () => Record<string, boolean>;
}
