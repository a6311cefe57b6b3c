// The client library finds the cluster and signs the requests. Its informers are not used: they cache whole objects,
// do not page their lists, stop at the first error, and know only one address.
import { existsSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import type { Cluster, KubeConfig } from '@kubernetes/client-node';
import { type Environment, readUrl } from '../settings.ts';
import { type Endpoint, formatEndpoint } from '../support/addresses.ts';
import { log, messageOf } from '../support/log.ts';
import { parseRetryAfter, SECOND } from '../support/time.ts';
import { requestTo } from '../uplink/proxy.ts';

const CONNECT_TIMEOUT_MS = 4 * SECOND;
const ANSWER_TIMEOUT_MS = 60 * SECOND;
const KEEPALIVE_MS = 10 * SECOND;
/** An API server on this node, or kubespray's proxy to one; and the proxy of a k3s agent. */
const LOCAL_SERVERS = ['https://127.0.0.1:6443', 'https://127.0.0.1:6444'];
/** Every API server's certificate has this name, so a fallback must prove itself before it sees the token. */
const SERVICE_NAME = 'kubernetes.default.svc';

type Server = Pick<Cluster, 'server' | 'tlsServerName'>;

export class ApiError extends Error {
  readonly status: number;
  readonly retryAfterMs: number | undefined;

  constructor(status: number, message: string, retryAfterMs?: number) {
    super(`the Kubernetes API answered ${status}: ${message.slice(0, 250)}`);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}

export function hasKubeconfig(env: Environment): boolean {
  return Boolean(env.KUBECONFIG) || existsSync(join(homedir(), '.kube', 'config'));
}

async function reasonIn(response: IncomingMessage): Promise<string> {
  const body = await text(response);
  try {
    return String(JSON.parse(body).message);
  } catch {
    return body.trim();
  }
}

interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  body?: object;
}

/** Calls the Kubernetes API, at whichever of its addresses answers. */
export class KubeApi {
  readonly #config: KubeConfig;
  readonly #cluster: Cluster;
  readonly #configured: Server[];
  /** Only a pod's address of the API is a Service, which stops working with the network under test. */
  readonly #isInCluster: boolean;
  #endpoints: string[] = [];
  #preferred: string;

  static async connect(env: Environment, context?: string): Promise<KubeApi> {
    const isInCluster = !env.KUBECONFIG && Boolean(env.KUBERNETES_SERVICE_HOST);
    if (!isInCluster && !hasKubeconfig(env)) throw new Error('KUBECONFIG must be set outside a cluster');
    const fallback = readUrl(env, 'PODPATH_KUBE_API_URL');
    const { KubeConfig } = await import('@kubernetes/client-node');
    const config = new KubeConfig();
    try {
      if (isInCluster) config.loadFromCluster();
      else config.loadFromDefault();
    } catch (error) {
      // A YAML error goes on to quote the file, credentials and all.
      throw new Error(`KUBECONFIG must name a kubeconfig that can be read (${messageOf(error).split('\n', 1)[0]})`);
    }
    if (context !== undefined) {
      if (!config.getContextObject(context)) throw new Error(`the kubeconfig has no context ${context}`);
      config.setCurrentContext(context);
    }
    return new KubeApi(config, isInCluster, fallback);
  }

  private constructor(config: KubeConfig, isInCluster: boolean, fallback: URL | undefined) {
    const cluster = config.getCurrentCluster();
    if (!cluster) throw new Error('KUBECONFIG must have a current context');
    this.#config = config;
    this.#cluster = cluster;
    this.#isInCluster = isInCluster;
    this.#configured = [cluster, ...(fallback ? [{ server: fallback.href }] : [])];
    this.#preferred = cluster.server;
  }

  get server(): string {
    return this.#preferred;
  }

  get context(): string {
    return this.#config.getCurrentContext();
  }

  /** The addresses behind the `kubernetes` Service, for the day that it fails. */
  learnEndpoints(endpoints: readonly Endpoint[]): void {
    if (endpoints.length > 0) this.#endpoints = endpoints.map((endpoint) => `https://${formatEndpoint(endpoint)}`);
  }

  async get<Body>(path: string, signal?: AbortSignal): Promise<Body> {
    return (await json(await this.open(path, signal))) as Body;
  }

  /** Only `podpath check` writes. */
  async send<Body>(method: Call['method'], path: string, body?: object, signal?: AbortSignal): Promise<Body> {
    return (await json(await this.#call({ method, path, body }, ANSWER_TIMEOUT_MS, signal))) as Body;
  }

  /** A successful response, still streaming. */
  open(path: string, signal?: AbortSignal, idleTimeoutMs = ANSWER_TIMEOUT_MS): Promise<IncomingMessage> {
    return this.#call({ method: 'GET', path }, idleTimeoutMs, signal);
  }

  async #call(call: Call, idleTimeoutMs: number, signal?: AbortSignal): Promise<IncomingMessage> {
    const failures: string[] = [];
    for (const server of this.#servers()) {
      const response = await this.#request(server, call, idleTimeoutMs, signal).catch((error) => {
        failures.push(`${server.server}: ${messageOf(error)}`);
      });
      if (!response) continue;
      if (server.server !== this.#preferred)
        log.warn('now using another address of the API', { server: server.server });
      this.#preferred = server.server;
      if ([200, 201, 202].includes(response.statusCode ?? 0)) return response;
      const retryAfterMs = parseRetryAfter(response.headers['retry-after']);
      throw new ApiError(response.statusCode ?? 0, await reasonIn(response), retryAfterMs);
    }
    throw new Error(`cannot reach the Kubernetes API (${failures.join('; ')})`);
  }

  #servers(): Server[] {
    const guessed = this.#isInCluster ? [...this.#endpoints, ...LOCAL_SERVERS] : [];
    const all = [...this.#configured, ...guessed.map((server) => ({ server, tlsServerName: SERVICE_NAME }))];
    return all.sort((a, b) => Number(b.server === this.#preferred) - Number(a.server === this.#preferred));
  }

  async #request(
    server: Server,
    { method, path, body }: Call,
    idleTimeoutMs: number,
    signal?: AbortSignal,
  ): Promise<IncomingMessage> {
    signal?.throwIfAborted();
    const url = new URL(server.server);
    const options: RequestOptions = {
      method,
      headers: body && { 'content-type': 'application/json' },
      path: url.pathname.replace(/\/$/, '') + path,
      servername: server.tlsServerName,
    };
    if (server !== this.#cluster && url.protocol !== 'https:') throw new Error('a fallback must be https://');
    await this.#config.applyToHTTPSOptions(options);
    const request = await requestTo(url, { ...options, signal, timeout: CONNECT_TIMEOUT_MS });
    return new Promise((resolve, reject) => {
      // The short timeout holds until the socket connects. Keep-alives then find a watch whose path has died.
      request.setTimeout(idleTimeoutMs, () => request.destroy(new Error('timed out')));
      request.on('socket', (socket) => socket.setKeepAlive(true, KEEPALIVE_MS));
      request
        .on('error', reject)
        .on('response', resolve)
        .end(body && JSON.stringify(body));
    });
  }
}
