import { createInterface } from 'node:readline';
import { log, messageOf } from '../support/log.ts';
import { backoffMs, MINUTE, monotonic, SECOND, sleep } from '../support/time.ts';
import { ApiError, type KubeApi } from './api.ts';
import type { Resource } from './resource.ts';
import type { PodWorkload } from './workloads.ts';

interface KubeObject {
  metadata: { name: string; namespace?: string; resourceVersion: string; creationTimestamp?: string };
  firstTimestamp?: string;
  lastTimestamp?: string;
  count?: number;
}

interface Page {
  metadata: { resourceVersion: string; continue?: string };
  items: KubeObject[] | null;
}

type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: KubeObject }
  | { type: 'ERROR'; object: { code: number; message: string } };

export interface Item {
  entry: object;
  /** When an event last happened, or any other object was made. */
  at: number;
  /** Of an event: when it first happened, and how often. */
  repeats?: { since: number; count: number };
}

interface Listing {
  items: Map<string, Item>;
  workloads: Map<string, PodWorkload>;
}

const PAGE_SIZE = 250;
const WATCH_SECONDS = 300;
const LONGEST_BACKOFF_MS = 15 * SECOND;
/** For a missing CRD or a refused verb: an administrator may put either right. */
const ASK_AGAIN_MS = MINUTE;
/** What was last seen stays true enough through a restart of the API server, but not for ever. */
const STALE_AFTER_MS = 5 * MINUTE;
const [FORBIDDEN, NOT_FOUND, GONE, TOO_MANY_REQUESTS] = [403, 404, 410, 429];

function statusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.status : undefined;
}

/** The wait that the server asked for. It is capped, so that a wrong header cannot stop the reports. */
function askedWaitMs(error: unknown): number {
  return Math.min((error instanceof ApiError && error.retryAfterMs) || 0, ASK_AGAIN_MS);
}

function keyOf({ metadata }: KubeObject): string {
  return `${metadata.namespace ?? ''}/${metadata.name}`;
}

/** The trimmed objects of one resource, kept up to date by list and watch. */
export class Mirror {
  readonly resource: Resource;
  items = new Map<string, Item>();
  /** Of a resource with `workloadOf`: what each pod adds to the workloads. */
  workloads = new Map<string, PodWorkload>();
  /** Hears of a pod that has started, changed its labels or ended. `follow` tells only of items. */
  onWorkload: ((pod: PodWorkload) => void) | undefined;
  /** Why `items` cannot be trusted, if they cannot. */
  problem: string | undefined = 'not listed yet';
  readonly #api: Pick<KubeApi, 'get' | 'open'>;
  #position: { path: string; resourceVersion: string } | undefined;
  #outage: { since: number; failures: number } | undefined;
  #lastWarning = '';
  #waitAfterLoadMs = 0;

  constructor(api: Pick<KubeApi, 'get' | 'open'>, resource: Resource) {
    this.#api = api;
    this.resource = resource;
  }

  /** Its CRD is not installed. */
  get isMissing(): boolean {
    return !this.#position && !this.problem;
  }

  /** Lists once. A failure becomes the `problem`. */
  async load(signal?: AbortSignal): Promise<void> {
    try {
      await this.#list(signal);
    } catch (error) {
      this.problem = messageOf(error);
      this.#waitAfterLoadMs = askedWaitMs(error);
    }
  }

  /** Follows the resource, after `load`, until the signal aborts. `onChange` gets the entry, if only one changed. */
  async follow(signal: AbortSignal, onChange: (entry?: object) => void): Promise<void> {
    if (this.isMissing) await sleep(ASK_AGAIN_MS, signal);
    if (this.#waitAfterLoadMs > 0) await sleep(this.#waitAfterLoadMs, signal);
    while (!signal.aborted) {
      try {
        if (!this.#position) {
          await this.#list(signal);
          onChange();
        }
        await this.#watch(signal, onChange);
        // Also keeps a server that ends every watch at once from being hammered.
        await sleep(this.#position ? SECOND : ASK_AGAIN_MS, signal);
      } catch (error) {
        if (!signal.aborted) await sleep(this.#recover(error, onChange), signal);
      }
    }
  }

  /** Decides what an error means for the items, and returns how long to wait. */
  #recover(error: unknown, onChange: () => void): number {
    const status = statusOf(error);
    if (status !== GONE) this.#warn(messageOf(error));
    this.#outage ??= { since: monotonic(), failures: 0 };
    const listWasRefused = status === FORBIDDEN && !this.#position;
    if (listWasRefused || monotonic() - this.#outage.since > STALE_AFTER_MS) {
      this.problem = status === undefined ? 'the Kubernetes API cannot be reached' : messageOf(error);
      onChange();
    }
    // After a broken connection the watch resumes where it left off. So it does after a 429, since a new list would add
    // to the load of a busy server. Any other refusal starts from a new list.
    const canResume = status === undefined || status === TOO_MANY_REQUESTS;
    if (!canResume || this.problem) this.#position = undefined;
    if (status === FORBIDDEN) return ASK_AGAIN_MS;
    return askedWaitMs(error) + backoffMs(++this.#outage.failures, LONGEST_BACKOFF_MS);
  }

  #warn(reason: string): void {
    if (reason !== this.#lastWarning) log.warn('cannot follow a resource', { path: this.resource.paths[0], reason });
    this.#lastWarning = reason;
  }

  #query(parameters: Record<string, string>): string {
    const { fieldSelector } = this.resource;
    return new URLSearchParams({ ...parameters, ...(fieldSelector && { fieldSelector }) }).toString();
  }

  #toItem(object: KubeObject): Item | undefined {
    try {
      const entry = this.resource.trim(object);
      if (!entry) return undefined;
      const { firstTimestamp, lastTimestamp, count = 1, metadata } = object;
      const at = Date.parse(lastTimestamp ?? metadata.creationTimestamp ?? '');
      return firstTimestamp ? { entry, at, repeats: { since: Date.parse(firstTimestamp), count } } : { entry, at };
    } catch (error) {
      this.#warn(`skipped ${keyOf(object)}: ${messageOf(error)}`);
      return undefined;
    }
  }

  #toWorkload(object: KubeObject): PodWorkload | undefined {
    try {
      return this.resource.workloadOf?.(object);
    } catch (error) {
      this.#warn(`skipped the workload of ${keyOf(object)}: ${messageOf(error)}`);
      return undefined;
    }
  }

  async #list(signal?: AbortSignal): Promise<void> {
    const { paths, custom } = this.resource;
    const listing = await this.#listFirstKnown(paths, signal).catch((error): Listing => {
      if (custom && statusOf(error) === NOT_FOUND) return { items: new Map(), workloads: new Map() };
      throw error;
    });
    this.items = listing.items;
    this.workloads = listing.workloads;
    this.problem = undefined;
    // Listing alone keeps the items fresh, but a watch that keeps failing must still back off.
    this.#outage = this.#position && this.#outage && { ...this.#outage, since: monotonic() };
  }

  async #listFirstKnown([path = '', ...others]: string[], signal?: AbortSignal): Promise<Listing> {
    const { items, workloads }: Listing = { items: new Map(), workloads: new Map() };
    let page: Page | undefined;
    try {
      do {
        const query = this.#query({ limit: `${PAGE_SIZE}`, continue: page?.metadata.continue ?? '' });
        page = await this.#api.get<Page>(`${path}?${query}`, signal);
        for (const object of page.items ?? []) {
          const item = this.#toItem(object);
          if (item) items.set(keyOf(object), item);
          const workload = this.#toWorkload(object);
          if (workload) workloads.set(keyOf(object), workload);
        }
      } while (page.metadata.continue);
    } catch (error) {
      if (statusOf(error) === NOT_FOUND && others.length > 0) return this.#listFirstKnown(others, signal);
      throw error;
    }
    this.#position = { path, resourceVersion: page.metadata.resourceVersion };
    return { items, workloads };
  }

  async #watch(signal: AbortSignal, onChange: (entry?: object) => void): Promise<void> {
    const position = this.#position;
    if (!position) return;
    const { path, resourceVersion } = position;
    const query = this.#query({
      watch: 'true',
      allowWatchBookmarks: 'true',
      timeoutSeconds: `${WATCH_SECONDS}`,
      resourceVersion,
    });
    const response = await this.#api.open(`${path}?${query}`, signal, (WATCH_SECONDS + 30) * SECOND);
    const openedAt = monotonic();
    try {
      for await (const line of createInterface({ input: response })) {
        const event: WatchEvent = JSON.parse(line);
        if (event.type === 'ERROR') throw new ApiError(event.object.code, event.object.message);
        position.resourceVersion = event.object.metadata.resourceVersion;
        if (event.type !== 'BOOKMARK') this.#apply(event.object, event.type === 'DELETED', onChange);
      }
    } finally {
      response.destroy();
      if (monotonic() - openedAt > SECOND) this.#outage = undefined;
    }
  }

  #apply(object: KubeObject, deleted: boolean, onChange: (entry?: object) => void): void {
    const key = keyOf(object);
    const [before, after] = [this.items.get(key), deleted ? undefined : this.#toItem(object)];
    if (after) this.items.set(key, after);
    else this.items.delete(key);
    // Most events are heartbeats, or concern fields that were trimmed away.
    if (JSON.stringify(before?.entry) !== JSON.stringify(after?.entry)) onChange((after ?? before)?.entry);
    if (this.resource.workloadOf) this.#applyWorkload(key, deleted ? undefined : this.#toWorkload(object));
  }

  #applyWorkload(key: string, after: PodWorkload | undefined): void {
    const before = this.workloads.get(key);
    if (after) this.workloads.set(key, after);
    else this.workloads.delete(key);
    const pod = after ?? before;
    if (pod && JSON.stringify(before) !== JSON.stringify(after)) this.onWorkload?.(pod);
  }
}
