import { FieldError, inPlainWords } from '../lib/field-error.ts';
import { setClockBy } from './clock.ts';
import { isSession, loseKey, storedKey } from './key.ts';
import { showWarnings } from './warnings.ts';

const TIMEOUT_MS = 30_000;

export type Query = Record<string, string | number | undefined>;

export class ApiError extends Error {
  /** Absent when no answer came. */
  readonly status: number | undefined;
  /** Set where one field of the request is at fault. */
  readonly fault: FieldError | undefined;

  constructor(message: string, status?: number, fault?: FieldError) {
    super(message);
    this.fault = fault;
    this.status = status;
  }
}

interface Problem {
  code?: string;
  detail?: string;
  errors?: { field: string; message: string }[];
}

function faultIn({ code, detail = '', errors: [first] = [] }: Problem): FieldError | undefined {
  if (code === 'name-taken') return new FieldError('name', detail);
  return first && new FieldError(first.field, inPlainWords(first.message));
}

/** A path whose values are escaped: url`/v1/clusters/${name}`. */
export function url(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export async function request<Reply>(method: string, path: string, body?: object, key = storedKey()): Promise<Reply> {
  const askedAt = Date.now();
  const response = await fetch(path, {
    method,
    headers: {
      ...(key && !isSession(key) && { authorization: `Bearer ${key}` }),
      ...(body && { 'content-type': body instanceof Blob ? 'application/octet-stream' : 'application/json' }),
    },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new ApiError('podpath does not answer.');
  });
  setClockBy(response, askedAt);
  if (response.ok) {
    const reply = response.status === 204 ? undefined : await response.json();
    if (reply?.warnings || method !== 'GET') showWarnings(reply?.warnings ?? []);
    return reply as Reply;
  }
  const problem: Problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `podpath answered with HTTP ${response.status}.`;
  if (response.status === 401 && key && key === storedKey())
    loseKey(isSession(key) ? 'Your session has ended.' : message);
  throw new ApiError(message, response.status, faultIn(problem));
}
