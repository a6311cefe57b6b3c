// Postgres is the only truth about what is due. Everything in this package merely gets a handler to look sooner, so a
// wake-up may be lost or repeated without harm.

export interface Hints {
  /** It goes before the work that is not. */
  isUrgent?: boolean;
  /** The worker process that should do it. If that one is gone, the sweep finds another. */
  workerId?: string;
}

export interface Waker {
  /** Says that work has been committed. It never throws and never waits. */
  wake(kind: string, key: string, hints?: Hints): void;
}

export interface DueWork {
  key: string;
  dueAt: number;
  isUrgent?: boolean;
}

export interface Job extends Waker {
  /** Aborts at shutdown, and at a drain's deadline. Stop soon, and leave the rest due. */
  signal: AbortSignal;
  /** This process, if it lives long enough for work to be kept for it. */
  workerId?: string;
}

export interface Handler {
  /** Names the queue. Each kind has its own lane, so a slow job of one kind delays no other. */
  kind: string;
  /** How many keys one process works on at once. */
  concurrency: number;
  /** Up to `limit` keys whose work is due and not leased, longest due first. Each worker asks about once a second. */
  due(limit: number): Promise<DueWork[]>;
  /**
   * Does whatever is due for the key, which may be nothing, and returns when it is next due. One process never runs a
   * key twice at once, but two processes may: take a lease in Postgres. After a throw, the sweep tries again.
   */
  run(key: string, job: Job): Promise<number | undefined>;
  /** Whether the run that a key's last one asked for is urgent. Only a handler that has this gets urgent wake-ups. */
  isUrgent?(key: string): boolean;
}

/** How the queue tells its process what happens. */
export interface Observer {
  jobEnded(job: { kind: string; key: string; seconds: number; error?: unknown }): void;
  /** How long the oldest due work of a kind has waited. */
  swept(kind: string, lagSeconds: number): void;
  /** Postgres or Redis did not answer. */
  trouble(what: string, error: unknown): void;
}
