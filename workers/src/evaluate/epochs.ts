import { advanceEpochs, type Diagnosis, diagnose, type Epoch } from '@podpath/engine';
import type { ClusterState } from '@podpath/snapshot/wire';
import { type EpochWrites, type Lease, latestEpochs, nextWholeMoment, type StateLoader } from '@podpath/store';
import { loadIfItFits } from './over-limit.ts';

export interface EpochStep {
  /** Undefined if nothing has changed. */
  writes?: EpochWrites;
  dueAt?: number;
}

function after(latest: ReadonlyMap<string, Epoch>, epochs: readonly Epoch[]): ReadonlyMap<string, Epoch> {
  if (epochs.length === 0) return latest;
  const next = new Map(latest);
  for (const epoch of epochs) {
    if (epoch.gone) next.delete(epoch.node);
    else next.set(epoch.node, epoch);
  }
  return next;
}

async function liveStep(
  lease: Lease,
  state: ClusterState,
  diagnosis: Diagnosis,
  states: StateLoader,
): Promise<EpochStep> {
  const { ctx, cluster, epochsVersion, fence, serverStartedAt } = lease;
  // After a restore, or a failover that lost commits, fences are used again for other epochs.
  const version = (writtenAt: number): string => `${serverStartedAt} ${writtenAt}`;
  const latest = states.epochs(cluster, version(epochsVersion)) ?? (await latestEpochs(ctx, cluster));
  const { epochs, dueAt } = advanceEpochs(state, diagnosis, latest);
  // If this evaluation never commits, the stored version never becomes its fence, and they are read again.
  states.keepEpochs(cluster, version(epochs.length > 0 ? fence : epochsVersion), after(latest, epochs));
  return { writes: epochs.length > 0 ? { epochs, replacing: [] } : undefined, dueAt };
}

/** A capture's epochs record how it differs from what came before, so the capture after it is compared afresh too. */
async function captureStep(
  lease: Lease,
  state: ClusterState,
  diagnosis: Diagnosis,
  states: StateLoader,
): Promise<EpochStep> {
  const { ctx, cluster, evaluatedAt } = lease;
  const latest = await latestEpochs(ctx, cluster, state.at);
  const { epochs } = advanceEpochs(state, diagnosis, latest);
  const nextAt = state.at < (evaluatedAt ?? 0) ? await nextWholeMoment(ctx, cluster, state.at) : undefined;
  const next = nextAt === undefined ? undefined : await loadIfItFits(lease, states, nextAt);
  if (!next?.timeless) return { writes: { epochs, replacing: [state.at] } };
  const following = advanceEpochs(next, diagnose(next), after(latest, epochs)).epochs;
  return { writes: { epochs: [...epochs, ...following], replacing: [state.at, next.at] } };
}

export function stepEpochs(
  lease: Lease,
  state: ClusterState,
  diagnosis: Diagnosis,
  states: StateLoader,
): Promise<EpochStep> {
  return (state.timeless ? captureStep : liveStep)(lease, state, diagnosis, states);
}
