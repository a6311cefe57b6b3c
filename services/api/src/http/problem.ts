// One error language: RFC 9457 problem details, with a code from this closed set.
import { InvalidDestination } from '@podpath/alerts/destination';
import { MissingEncryptionKey } from '@podpath/runtime';
import { isDiskFull, isForeignKeyViolation, isUnavailable, Refusal } from '@podpath/store';

export const PROBLEMS = {
  'invalid-request': { status: 400, title: 'The request is not valid' },
  'invalid-json': { status: 400, title: 'The body is not valid JSON' },
  'invalid-report': { status: 400, title: 'The report is not valid' },
  'time-not-kept': { status: 400, title: 'That time is outside what is kept' },
  unauthorized: { status: 401, title: 'A valid key or token is needed' },
  forbidden: { status: 403, title: 'This key or token may not do that' },
  'not-found': { status: 404, title: 'Not found' },
  'method-not-allowed': { status: 405, title: 'This path does not take that method' },
  conflict: { status: 409, title: 'That conflicts with the current state' },
  'name-taken': { status: 409, title: 'The name is taken' },
  'chunks-missing': { status: 409, title: 'The report names chunks that the service lacks' },
  'state-unknown': { status: 409, title: 'The service needs the whole state' },
  'cluster-mismatch': { status: 409, title: 'The token belongs to another cluster' },
  'encryption-key-missing': { status: 409, title: 'The service lacks an encryption key' },
  'body-too-large': { status: 413, title: 'The body is too large' },
  'body-too-deep': { status: 413, title: 'The body is nested too deeply' },
  'unsupported-encoding': { status: 415, title: 'The content encoding is not supported' },
  'too-many-clusters': { status: 422, title: 'The organisation has too many clusters' },
  'too-many-nodes': { status: 422, title: 'The cluster has too many nodes' },
  'cluster-too-large': { status: 422, title: "The cluster's facts do not fit in the service's memory" },
  'storage-full': { status: 422, title: 'The organisation has used up its storage' },
  'rate-limited': { status: 429, title: 'Too many requests' },
  internal: { status: 500, title: 'Something went wrong' },
  unavailable: { status: 503, title: 'The service is unavailable for now' },
} as const;

export type ProblemCode = keyof typeof PROBLEMS;

const RETRY_WHEN_UNAVAILABLE = { retryAfterSeconds: 3 };

/** Throw one from a handler. `details` join the body; a `retryAfterSeconds` among them is also sent as Retry-After. */
export class Problem extends Error {
  readonly code: ProblemCode;
  readonly details: Record<string, unknown>;

  constructor(code: ProblemCode, detail: string, details: Record<string, unknown> = {}) {
    super(detail);
    this.code = code;
    this.details = details;
  }
}

export function diskFull(details: Record<string, unknown> = {}): Problem {
  const detail = "The database's disk is full, so nothing can be stored. Free some space or enlarge it.";
  return new Problem('unavailable', detail, { ...details, ...RETRY_WHEN_UNAVAILABLE });
}

/** An unexpected error's own text goes to the log, never to the caller. */
export function toProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof Refusal) return new Problem(error.code, error.message, error.details);
  if (error instanceof InvalidDestination) return new Problem('invalid-request', error.message);
  if (error instanceof MissingEncryptionKey) return new Problem('encryption-key-missing', error.message);
  if (isForeignKeyViolation(error)) return new Problem('not-found', 'What this refers to has just been deleted.');
  if (isDiskFull(error)) return diskFull();
  if (isUnavailable(error)) {
    return new Problem('unavailable', 'The database is not answering. Try again shortly.', RETRY_WHEN_UNAVAILABLE);
  }
  return new Problem('internal', "The service's log has the cause, under this request's id.");
}

export function problemResponse({ code, message, details }: Problem, requestId: string): Response {
  const { status, title } = PROBLEMS[code];
  const headers: Record<string, string> = { 'content-type': 'application/problem+json', 'x-request-id': requestId };
  if (status === 401) headers['www-authenticate'] = 'Bearer';
  if (details.retryAfterSeconds) headers['retry-after'] = String(details.retryAfterSeconds);
  if (Array.isArray(details.allow)) headers.allow = details.allow.join(', ');
  const body = { type: `/docs#${code}`, title, status, code, detail: message, requestId, ...details };
  return new Response(JSON.stringify(body), { status, headers });
}
