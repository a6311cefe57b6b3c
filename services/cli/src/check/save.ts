import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ClusterFacts, type ClusterState, entriesOf, type Fact } from '@podpath/snapshot/wire';

/** Run before the check, so that a wrong folder does not cost its result. */
export function prepareFolder(directory: string): void {
  if (existsSync(directory) && readdirSync(directory).length > 0) {
    throw new Error(`--save: ${directory} is not empty; remove it, or choose another folder`);
  }
  mkdirSync(directory, { recursive: true });
}

function write(folder: string, name: string, value: unknown): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), `${JSON.stringify(value, undefined, 2)}\n`);
}

function opened(facts: object): object {
  const pairs = Object.entries(facts) as [string, Fact<unknown>][];
  return Object.fromEntries(pairs.map(([name, fact]) => [name, entriesOf(fact) ?? fact]));
}

/**
 * An event outlives its pod's trouble. A live diagnosis knows that from the list of pods, but a capture's list may lack
 * pods, so there an old event would read as a fault.
 */
function withoutPastEvents(facts: ClusterFacts): object {
  const waiting = entriesOf(facts.pods)?.filter(({ ips }) => ips.length === 0);
  const names = new Set(waiting?.map(({ namespace, name }) => `${namespace}/${name}`));
  const current = entriesOf(facts.sandboxEvents)?.filter(({ namespace, pod }) => names.has(`${namespace}/${pod}`));
  return { ...opened(facts), ...(waiting && current && { sandboxEvents: current }) };
}

/** The facts are those that reporters send, so the capture holds no secret. */
export function saveCapture(directory: string, { cluster, nodes }: ClusterState): void {
  if (cluster) write(join(directory, 'cluster'), 'facts.json', withoutPastEvents(cluster.facts));
  // A name comes from a letter, and goes into a path.
  for (const [name, { facts, gauges }] of [...nodes].filter(([node]) => /^\w[\w.-]*$/.test(node))) {
    write(join(directory, 'nodes', name), 'facts.json', opened(facts));
    if (gauges) write(join(directory, 'nodes', name), 'gauges.json', gauges);
  }
}
