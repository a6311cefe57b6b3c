import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, endWait, evaluationProgress, type OrgContext } from '@podpath/store';
import type { Services } from '../services.ts';

const POLL_MS = 100;

/** Waits until all that had been reported at the call has been evaluated. False if that took longer than `patienceMs`. */
export async function catchUp(
  { waker }: Pick<Services, 'waker'>,
  ctx: OrgContext,
  cluster: Cluster,
  patienceMs: number,
): Promise<boolean> {
  const givesUpAt = performance.now() + patienceMs;
  let progress = await evaluationProgress(ctx, cluster);
  const { revision } = progress;
  if (progress.evaluatedRevision < revision) {
    await endWait(ctx, cluster.id);
    waker.wake('evaluate', cluster.id);
  }
  while (progress.evaluatedRevision < revision) {
    if (performance.now() > givesUpAt) return false;
    await sleep(POLL_MS);
    progress = await evaluationProgress(ctx, cluster);
  }
  return true;
}
