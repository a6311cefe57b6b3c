import { advanceEpochs, type Diagnosis, diagnose, type Epoch } from '@podpath/engine';
import type { ClusterState } from '@podpath/snapshot/wire';
import {
  type EpochWrites,
  type Lease,
  latestEpochs,
  loadState,
  nextWholeMoment,
  type StateCache,
} from '@podpath/store';

/** Each cluster's latest epochs, for as long as its facts are cached. A warm evaluation reads none. */
const remembered = new WeakMap<StateCache, { version: number; latest: Map<string, Epoch> }>();

export interface EpochStep {
  /** Undefined if nothing has changed. */
  writes?: EpochWrites;
  dueAt?: number;
}

function apply(latest: Map<string, Epoch>, epochs: readonly Epoch[]): void {
  for (const epoch of epochs) {
    if (epoch.gone) latest.delete(epoch.node);
    else latest.set(epoch.node, epoch);
  }
}

async function liveStep(
  lease: Lease,
  state: ClusterState,
  diagnosis: Diagnosis,
  cache: StateCache,
): Promise<EpochStep> {
  const known = remembered.get(cache);
  const latest = known?.version === lease.epochsVersion ? known.latest : await latestEpochs(lease.ctx, lease.cluster);
  const { epochs, dueAt } = advanceEpochs(state, diagnosis, latest);
  apply(latest, epochs);
  // If this evaluation never commits, the stored version never becomes its fence, and they are read again.
  remembered.set(cache, { version: epochs.length > 0 ? lease.fence : lease.epochsVersion, latest });
  return { writes: epochs.length > 0 ? { epochs, replacing: [] } : undefined, dueAt };
}

/** A capture's epochs record how it differs from what came before, so the capture after it is compared afresh too. */
async function captureStep(
  lease: Lease,
  state: ClusterState,
  diagnosis: Diagnosis,
  cache: StateCache,
): Promise<EpochStep> {
  const { ctx, cluster, evaluatedAt } = lease;
  const latest = await latestEpochs(ctx, cluster, state.at);
  const { epochs } = advanceEpochs(state, diagnosis, latest);
  const nextAt = state.at < (evaluatedAt ?? 0) ? await nextWholeMoment(ctx, cluster, state.at) : undefined;
  const next = nextAt === undefined ? undefined : await loadState(ctx, cluster, nextAt, { cache });
  if (!next?.timeless) return { writes: { epochs, replacing: [state.at] } };
  apply(latest, epochs);
  const following = advanceEpochs(next, diagnose(next), latest).epochs;
  return { writes: { epochs: [...epochs, ...following], replacing: [state.at, next.at] } };
}

export function stepEpochs(
  lease: Lease,
  state: ClusterState,
  diagnosis: Diagnosis,
  cache: StateCache,
): Promise<EpochStep> {
  return (state.timeless ? captureStep : liveStep)(lease, state, diagnosis, cache);
}
