// Cilium's own state, from its agent's socket. Whoever can open that socket controls the agent, so this file is the only
// one that does, and it can send nothing but a GET for one of four fixed paths.
import { get } from 'node:http';
import { parseAgentStatus, parseDatapathDrops, parseIpcache } from '@podpath/snapshot/parse';
import type { Collected, DatapathDrops, NodeEntries, Route } from '@podpath/snapshot/wire';
import { codeOf } from '../support/log.ts';
import { MINUTE, monotonic, SECOND } from '../support/time.ts';
import { summariseIpcache } from './ipcache-summary.ts';
import { factFrom } from './run.ts';

/** By the name of a capture's file. The first path that the agent knows is used: Cilium 1.18 renamed the map. */
export const CILIUM_PATHS = {
  'cilium-status': ['/v1/healthz'],
  'cilium-ipcache': ['/v1/map/cilium_ipcache_v2', '/v1/map/cilium_ipcache'],
  'cilium-metrics': ['/v1/metrics/'],
} as const;

export type CiliumFile = keyof typeof CILIUM_PATHS;

const TIMEOUT_MS = 5 * SECOND;
/** The ipcache of about 100,000 pods. Parsing more would not fit the reporter's memory limit. */
const MAX_REPLY_BYTES = 16 * 1024 * 1024;
const RECENT_MS = 2 * MINUTE;
const [OK, NOT_FOUND] = [200, 404];

function ask(socketPath: string, path: string): Promise<{ status?: number; text: string }> {
  return new Promise((resolve, reject) => {
    const fail = (error: Error): void => {
      const cause = error.name === 'AbortError' ? `no answer in ${TIMEOUT_MS / SECOND} s` : codeOf(error);
      reject(new Error(`cannot read Cilium's agent at ${socketPath} (${cause})`));
    };
    const request = get({ socketPath, path, agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) }, (response) => {
      const parts: Buffer[] = [];
      let bytes = 0;
      response.on('data', (part: Buffer) => {
        parts.push(part);
        bytes += part.length;
        if (bytes <= MAX_REPLY_BYTES) return;
        reject(new Error(`the reply of Cilium's agent to ${path} is larger than 16 MiB`));
        request.destroy();
      });
      response.on('end', () => resolve({ status: response.statusCode, text: Buffer.concat(parts).toString() }));
      response.on('error', fail);
    });
    request.on('error', fail);
  });
}

export async function readCilium(socketPath: string, file: CiliumFile): Promise<string> {
  for (const path of CILIUM_PATHS[file]) {
    const { status, text } = await ask(socketPath, path);
    if (status === OK) return text;
    if (status !== NOT_FOUND) throw new Error(`Cilium's agent answered ${status} to ${path}`);
  }
  throw new Error(`Cilium's agent does not know ${CILIUM_PATHS[file].join(' or ')}`);
}

export class CiliumAgent {
  /** Undefined while they cannot be read. */
  drops: DatapathDrops[] | undefined;

  readonly #socketPath: string;
  /** Oldest first, back to the last one that is no longer recent. */
  #readings: { at: number; drops: DatapathDrops[] }[] = [];

  constructor(socketPath: string) {
    this.#socketPath = socketPath;
  }

  /** `routes` are the node's own, which show each peer's pod range. */
  async collect(routes: readonly Route[], now = monotonic()): Promise<Collected<NodeEntries>> {
    const read = (file: CiliumFile): Promise<string> => readCilium(this.#socketPath, file);
    const drops = await factFrom(async () => parseDatapathDrops(await read('cilium-metrics')));
    this.drops = Array.isArray(drops) ? this.#withRecent(drops, now) : undefined;
    return {
      agentStatus: await factFrom(async () => [parseAgentStatus(await read('cilium-status'))]),
      ipcache: await factFrom(async () => summariseIpcache(parseIpcache(await read('cilium-ipcache')), routes)),
    };
  }

  #withRecent(drops: DatapathDrops[], now: number): DatapathDrops[] {
    const lastOld = this.#readings.findLastIndex(({ at }) => now - at >= RECENT_MS);
    const kept = this.#readings.slice(Math.max(0, lastOld));
    this.#readings = [...kept, { at: now, drops }];
    const [oldest] = kept;
    if (!oldest) return drops;
    return drops.map((counter) => {
      const { reason, direction, packets } = counter;
      const before = oldest.drops.find((old) => old.reason === reason && old.direction === direction)?.packets ?? 0;
      // A counter that has fallen was reset, and all that it holds is new.
      return { ...counter, recent: packets >= before ? packets - before : packets };
    });
  }
}
