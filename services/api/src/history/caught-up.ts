import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, evaluationProgress, type OrgContext } from '@podpath/store';

const POLL_MS = 100;

/** Waits until all that had been reported at the call has been evaluated. False if that took longer than `patienceMs`. */
export async function catchUp(ctx: OrgContext, cluster: Cluster, patienceMs: number): Promise<boolean> {
  const givesUpAt = performance.now() + patienceMs;
  let progress = await evaluationProgress(ctx, cluster);
  const { revision } = progress;
  while (progress.evaluatedRevision < revision) {
    if (performance.now() > givesUpAt) return false;
    await sleep(POLL_MS);
    progress = await evaluationProgress(ctx, cluster);
  }
  return true;
}
