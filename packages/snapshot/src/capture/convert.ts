import { defined } from '../parse/json.ts';
import {
  AS_CAPTURED,
  type Chunk,
  type ClusterState,
  type Collected,
  chunkFacts,
  type Fact,
  type Facts,
  isCollected,
  type NodeSource,
} from '../wire/index.ts';
import type { Capture } from './read.ts';

/** Equal chunks become one object, as they are in the service, so that the engine works on each only once. */
function sharedFacts<Entries>(collected: Collected<Entries>, seen: Map<string, Chunk<unknown>>): Facts<Entries> {
  const share = (chunk: Chunk<unknown>): Chunk<unknown> => {
    if (!seen.has(chunk.hash)) seen.set(chunk.hash, chunk);
    return seen.get(chunk.hash) ?? chunk;
  };
  const facts = Object.entries(chunkFacts(collected)) as [string, Fact<unknown>][];
  const shared = facts.map(([name, fact]) => [name, isCollected(fact) ? { chunks: fact.chunks.map(share) } : fact]);
  return Object.fromEntries(shared);
}

export function stateOfCapture(capture: Capture, at: number): ClusterState {
  const seen = new Map<string, Chunk<unknown>>();
  const nodes = new Map<string, NodeSource>();
  for (const [name, { facts, gauges }] of capture.nodes) {
    nodes.set(name, defined({ facts: sharedFacts(facts, seen), lastSeenAt: at, gauges }));
  }
  const hasCluster = Object.keys(capture.cluster).length > 0;
  const cluster = hasCluster ? { facts: sharedFacts(capture.cluster, seen), lastSeenAt: at } : undefined;
  return defined({ at, ...AS_CAPTURED, partial: capture.partial, cluster, nodes });
}
