import { evaluateOverLimit } from '@podpath/engine';
import type { ClusterState, OverLimit } from '@podpath/snapshot/wire';
import {
  isTooLarge,
  type Judgement,
  type Lease,
  openIncidents,
  prepared,
  REFUSAL_LASTS_MS,
  STORAGE_REFUSAL,
  type StateLoader,
} from '@podpath/store';

export const STORAGE_FULL: OverLimit = { of: 'storage', reason: STORAGE_REFUSAL };

/** The state, ready for the engine; or else one without facts, which says why. */
export async function loadIfItFits({ ctx, cluster }: Lease, states: StateLoader, at?: number): Promise<ClusterState> {
  try {
    return await prepared(cluster, await states.load(ctx, cluster, { at }));
  } catch (error) {
    if (!isTooLarge(error)) throw error;
    return { at: at ?? ctx.now(), nodes: new Map(), overLimit: { of: 'memory', reason: error.message } };
  }
}

/** It looks again soon, since a worker with more memory may have started, and no report need come to say so. */
export async function judgeOverLimit(lease: Lease, at: number, overLimit: OverLimit): Promise<Judgement> {
  return {
    ...evaluateOverLimit(at, overLimit, await openIncidents(lease)),
    at,
    memory: lease.memory ?? {},
    nextDueAt: lease.ctx.now() + REFUSAL_LASTS_MS,
    isConfirming: false,
    ruleFailures: [],
  };
}
