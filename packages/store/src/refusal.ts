export type RefusalCode =
  | 'not-found'
  | 'forbidden'
  | 'conflict'
  | 'name-taken'
  | 'invalid-request'
  | 'invalid-report'
  | 'time-not-kept'
  | 'too-many-clusters'
  | 'too-many-nodes'
  | 'cluster-too-large'
  | 'storage-full'
  | 'chunks-missing'
  | 'state-unknown'
  | 'cluster-mismatch';

/** The store declines, and nothing has changed. The API passes the code, message and details on to the caller. */
export class Refusal extends Error {
  readonly code: RefusalCode;
  readonly details: Record<string, unknown>;

  constructor(code: RefusalCode, message: string, details: Record<string, unknown> = {}) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

export function isTooLarge(error: unknown): error is Refusal {
  return error instanceof Refusal && error.code === 'cluster-too-large';
}

/** The first row, or a 404. Another organisation's row was never selected, so it looks the same as none. */
export function found<Row>([row]: Row[], what: string): Row {
  if (row === undefined) throw new Refusal('not-found', `There is no ${what}.`);
  return row;
}
