// The client of the public API that every remote command shares.
import { gzipSync } from 'node:zlib';

const DEFAULT_URL = 'http://127.0.0.1:8787';
const TIMEOUT_MS = 60_000;

const CREDENTIALS = {
  PODPATH_KEY: 'an API key, such as the admin key that the first `podpath serve` printed',
  PODPATH_TOKEN: "the cluster's token, which `podpath clusters add NAME` prints",
};

export interface Problem {
  code?: string;
  title?: string;
  detail?: string;
}

export class ApiError extends Error {
  readonly status: number;
  readonly code: string | undefined;
  readonly retryAfterSeconds: number | undefined;

  constructor(response: Response, problem: Problem) {
    const cause = problem.detail ?? problem.title ?? 'the answer is not from podpath; check PODPATH_URL';
    super(`${cause} (${problem.code ?? `HTTP ${response.status}`})`);
    this.status = response.status;
    this.code = problem.code;
    this.retryAfterSeconds = Number(response.headers.get('retry-after')) || undefined;
  }
}

/** The service did not answer at all. */
export class UnreachableError extends Error {}

export interface Client {
  request<Reply>(method: string, path: string, body?: unknown, options?: { gzip?: boolean }): Promise<Reply>;
}

function serviceUrl(env: NodeJS.ProcessEnv): string {
  const url = env.PODPATH_URL || DEFAULT_URL;
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) {
    throw new Error(`PODPATH_URL must be an http:// or https:// address without a password, such as ${DEFAULT_URL}`);
  }
  return url.replace(/\/+$/, '');
}

function credential(env: NodeJS.ProcessEnv, name: keyof typeof CREDENTIALS): string {
  const value = env[name]?.trim();
  if (!value) throw new Error(`set ${name} to ${CREDENTIALS[name]}`);
  // Checked here, since fetch would quote the value in its own error.
  if (/[^\x20-\x7e]/.test(value)) throw new Error(`${name} holds a line break or another character that no key has`);
  return value;
}

export function connect(using: keyof typeof CREDENTIALS, env: NodeJS.ProcessEnv = process.env): Client {
  const base = serviceUrl(env);
  const authorization = `Bearer ${credential(env, using)}`;
  return {
    async request<Reply>(method: string, path: string, body?: unknown, { gzip = false } = {}): Promise<Reply> {
      const json = body === undefined ? undefined : JSON.stringify(body);
      const response = await fetch(base + path, {
        method,
        headers: {
          authorization,
          ...(json && { 'content-type': 'application/json' }),
          ...(gzip && { 'content-encoding': 'gzip' }),
        },
        body: json && gzip ? gzipSync(json) : json,
        signal: AbortSignal.timeout(TIMEOUT_MS),
      }).catch((error: Error) => {
        const cause = error.cause instanceof Error ? error.cause.message : error.message;
        throw new UnreachableError(
          `cannot reach ${base} (${cause}). Is podpath running there? PODPATH_URL sets the address.`,
        );
      });
      if (response.status === 204) return undefined as Reply;
      const reply: unknown = await response.json().catch(() => undefined);
      if (!response.ok || reply === undefined) throw new ApiError(response, (reply ?? {}) as Problem);
      return reply as Reply;
    },
  };
}
