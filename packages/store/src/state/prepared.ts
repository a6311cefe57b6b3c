import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { studyRules } from '@podpath/engine';
import type { ClusterState } from '@podpath/snapshot/wire';

const LONGEST_TURN_MS = 25;

/**
 * The engine runs without a pause, and its first look at 1,000 busy nodes' rules takes seconds. This has it take that
 * look a node at a time, so that other clusters are served in between. It costs nothing for nodes that it has seen.
 */
export async function prepared(state: ClusterState): Promise<ClusterState> {
  let turnStartedAt = performance.now();
  for (const { facts } of state.nodes.values()) {
    studyRules(facts);
    if (performance.now() - turnStartedAt < LONGEST_TURN_MS) continue;
    await yieldToOthers();
    turnStartedAt = performance.now();
  }
  return state;
}
