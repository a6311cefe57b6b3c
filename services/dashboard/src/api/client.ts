import { forgetKey, storedKey } from './key.ts';

const TIMEOUT_MS = 30_000;

export type Query = Record<string, string | number | undefined>;

export class ApiError extends Error {
  /** Absent when no answer came. */
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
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
  const response = await fetch(path, {
    method,
    headers: { authorization: `Bearer ${key}`, ...(body && { 'content-type': 'application/json' }) },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new ApiError('podpath does not answer.');
  });
  if (response.ok) return (response.status === 204 ? undefined : await response.json()) as Reply;
  if (response.status === 401 && key === storedKey()) forgetKey();
  const problem: { detail?: string } = await response.json().catch(() => ({}));
  throw new ApiError(problem.detail ?? `podpath answered with HTTP ${response.status}.`, response.status);
}
