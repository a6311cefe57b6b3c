import { diagnose, evaluate } from '@podpath/engine';
import { type ClusterState, entriesOf } from '@podpath/snapshot/wire';
import {
  exceptionsFor,
  heardIn,
  type Judgement,
  type Lease,
  nextWholeMoment,
  noteUnwatched,
  type Outcome,
  oldestPendingCapture,
  openIncidents,
  type PendingCapture,
  type StateLoader,
} from '@podpath/store';
import { endDeletedNodes } from './deleted-nodes.ts';
import { withHistory } from './history.ts';
import { judgeOverLimit, loadIfItFits, STORAGE_FULL } from './over-limit.ts';

/** Every evaluation that can open an incident passes through here, live or captured. */
async function judge(lease: Lease, state: ClusterState): Promise<Judgement> {
  const open = await openIncidents(lease);
  const evaluation = evaluate({
    state,
    open,
    memory: lease.memory ?? undefined,
    grace: lease.cluster.grace,
    regressions: lease.regressions,
    exceptions: await exceptionsFor(lease.ctx, lease.cluster),
  });
  const nodeCount = entriesOf(state.cluster?.facts.nodes)?.length || state.nodes.size;
  return { ...evaluation, at: state.at, nodeCount, heard: heardIn(state) };
}

/** A capture from before what was already judged fills in the timeline, and leaves incidents and alerts alone. */
async function evaluateCapture(lease: Lease, capture: PendingCapture, states: StateLoader): Promise<Outcome> {
  const { ctx, cluster, evaluatedAt } = lease;
  const isOvertaken =
    capture.at < (evaluatedAt ?? 0) && (await nextWholeMoment(ctx, cluster, capture.at)) !== undefined;
  const state = await loadIfItFits(lease, states, capture.at);
  if (state.overLimit) {
    const judgement = await judgeOverLimit(lease, state.at, state.overLimit);
    const settled = { capture: { ...capture, diagnosis: judgement.diagnosis } };
    return isOvertaken ? settled : { ...settled, judgement };
  }
  if (isOvertaken) return withHistory(lease, state, states, { capture: { ...capture, diagnosis: diagnose(state) } });
  const judgement = await judge(lease, state);
  return withHistory(lease, state, states, { judgement, capture: { ...capture, diagnosis: judgement.diagnosis } });
}

/** One step: the oldest capture that is waiting, or else the present. */
export async function evaluateNext(lease: Lease, states: StateLoader): Promise<Outcome> {
  if (lease.cluster.archivedAt !== null) return {};
  await noteUnwatched(lease.ctx, lease.cluster, lease.dueAt);
  const capture = lease.hasPendingCapture && (await oldestPendingCapture(lease));
  if (capture) return evaluateCapture(lease, capture, states);
  const state = await loadIfItFits(lease, states);
  if (state.overLimit) return { judgement: await judgeOverLimit(lease, state.at, state.overLimit) };
  // A capture is judged only at its own time; and a cluster that has never reported has nothing to judge.
  const neverReported = lease.evaluatedAt === null && !state.cluster && state.nodes.size === 0;
  if (state.timeless || neverReported) return {};
  if (lease.cluster.isStorageFull) return { judgement: await judgeOverLimit(lease, state.at, STORAGE_FULL) };
  await endDeletedNodes(lease, state);
  return withHistory(lease, state, states, { judgement: await judge(lease, state) });
}
