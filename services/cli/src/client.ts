// The client of the public API that every remote command shares.
import { gzipSync } from 'node:zlib';
import { printable } from './output/style.ts';
import { savedSession } from './saved-sessions.ts';

const DEFAULT_URL = 'http://127.0.0.1:8787';
const TIMEOUT_MS = 60_000;

const CREDENTIALS = {
  PODPATH_KEY: 'an API key, such as the admin key that the first `podpath serve` printed, or run `podpath login`',
  PODPATH_TOKEN: "the cluster's token, which `podpath clusters add NAME` prints",
};

export interface Problem {
  code?: string;
  title?: string;
  detail?: string;
  errors?: { field: string; message: string }[];
}

export class ApiError extends Error {
  readonly status: number;
  readonly code: string | undefined;
  readonly retryAfterSeconds: number | undefined;
  /** The fields of the request that were at fault. */
  readonly errors: NonNullable<Problem['errors']>;

  constructor(response: Response, problem: Problem) {
    const cause = problem.detail ?? problem.title ?? 'the answer is not from podpath; check PODPATH_URL';
    super(`${cause} (${problem.code ?? `HTTP ${response.status}`})`);
    this.status = response.status;
    this.code = problem.code;
    this.errors = problem.errors ?? [];
    this.retryAfterSeconds = Number(response.headers.get('retry-after')) || undefined;
  }
}

/** The service did not answer at all. */
export class UnreachableError extends Error {}

export interface Client {
  request<Reply>(method: string, path: string, body?: unknown, options?: { gzip?: boolean }): Promise<Reply>;
}

export function serviceUrl(env: NodeJS.ProcessEnv = process.env): string {
  const url = env.PODPATH_URL || DEFAULT_URL;
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) {
    throw new Error(`PODPATH_URL must be an http:// or https:// address without a password, such as ${DEFAULT_URL}`);
  }
  return url.replace(/\/+$/, '');
}

function credential(env: NodeJS.ProcessEnv, name: keyof typeof CREDENTIALS): string {
  const value = env[name]?.trim() || (name === 'PODPATH_KEY' && savedSession(serviceUrl(env), env));
  if (!value) throw new Error(`set ${name} to ${CREDENTIALS[name]}`);
  // Checked here, since fetch would quote the value in its own error.
  if (/[^\x20-\x7e]/.test(value)) throw new Error(`${name} holds a line break or another character that no key has`);
  return value;
}

/** Each page of a list repeats them. */
const shownWarnings = new Set<string>();

function showWarnings(reply: unknown): void {
  const { warnings } = (reply ?? {}) as { warnings?: unknown };
  for (const warning of Array.isArray(warnings) ? warnings : []) {
    if (!shownWarnings.has(warning)) console.error(`podpath: warning: ${printable(String(warning))}`);
    shownWarnings.add(warning);
  }
}

export function connect(using: keyof typeof CREDENTIALS, env: NodeJS.ProcessEnv = process.env): Client {
  return clientOf(serviceUrl(env), credential(env, using));
}

/** Without a secret, it can call only the public routes. */
export function clientOf(base: string, secret?: string): Client {
  return {
    async request<Reply>(method: string, path: string, body?: unknown, { gzip = false } = {}): Promise<Reply> {
      const json = body === undefined ? undefined : JSON.stringify(body);
      const response = await fetch(base + path, {
        method,
        headers: {
          ...(secret && { authorization: `Bearer ${secret}` }),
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
      showWarnings(reply);
      return reply as Reply;
    },
  };
}
