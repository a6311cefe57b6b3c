import type { ClusterState } from '@podpath/snapshot/wire';
import type { Lease, Outcome, StateLoader } from '@podpath/store';
import { assignBlame } from './blame.ts';
import { stepEpochs } from './epochs.ts';

/** Adds epochs, upgrades and blame to an evaluation. They commit with it, so the alert that opens an incident already has its blame. */
export async function withHistory(
  lease: Lease,
  state: ClusterState,
  states: StateLoader,
  outcome: Outcome,
): Promise<Outcome> {
  const { judgement, capture } = outcome;
  const diagnosis = (judgement ?? capture)?.diagnosis;
  if (!diagnosis) return outcome;
  const { writes, dueAt } = await stepEpochs(lease, state, diagnosis, states);
  const { transitions, revisedBlame, upgrades } = await assignBlame(
    lease,
    state.at,
    judgement?.transitions ?? [],
    writes,
  );
  const upgradesDueAt = upgrades ? upgrades.dueAt : (lease.upgradesDueAt ?? undefined);
  const dueTimes = [judgement?.nextDueAt, dueAt, state.timeless ? undefined : upgradesDueAt].filter(
    (time) => time !== undefined,
  );
  const nextDueAt = dueTimes.length > 0 ? Math.min(...dueTimes) : undefined;
  return {
    capture,
    judgement: judgement && { ...judgement, transitions, nextDueAt },
    epochs: writes,
    upgrades,
    revisedBlame,
  };
}
