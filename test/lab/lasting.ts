// The second half of a case: whether a fix holds through a restart, and whether its undo takes it back.
import type { Finding } from '@podpath/engine';
import { expect } from 'vitest';
import type { AnyCluster } from './cluster/any-cluster.ts';
import { listDisk } from './cluster/disk.ts';
import { failingTraffic, waitForTraffic } from './cluster/traffic.ts';
import { runStep, stepsFor, undoSteps } from './fixes.ts';
import { waitFor } from './sandbox/wait.ts';

function disksOf({ nodes }: AnyCluster): Promise<string[][]> {
  return Promise.all(nodes.map(({ host }) => listDisk(host)));
}

/** Traffic may fail for a moment after any restart, so one failure does not show that the fault is back. */
async function keepsFailing(cluster: AnyCluster): Promise<boolean> {
  const first = await failingTraffic(cluster);
  return first.length > 0 && (await failingTraffic(cluster)).some((check) => first.includes(check));
}

async function expectToHoldUntilUndone<On extends AnyCluster>(
  cluster: On,
  restart: (cluster: On) => Promise<unknown>,
  undo: () => Promise<void>,
): Promise<void> {
  await restart(cluster);
  await waitForTraffic(cluster);

  await undo();

  await restart(cluster);
  await waitFor('the fault to come back after the undo', () => keepsFailing(cluster), cluster.patienceMs);
}

/** Call it after the `now` steps have run. It leaves the cluster with the fault. */
export async function expectFixToLast<On extends AnyCluster>(
  cluster: On,
  finding: Finding,
  restart: (cluster: On) => Promise<unknown>,
): Promise<void> {
  const now = stepsFor(finding, 'now').filter(({ runOn }) => runOn !== 'elsewhere');
  const lasting = stepsFor(finding, 'lasting').filter(({ runOn }) => runOn !== 'elsewhere');
  // Where the first step changes a stored setting, that step is the one that has to last.
  if (lasting.length === 0) return expectToHoldUntilUndone(cluster, restart, () => undoSteps(cluster, now));

  const disks = await disksOf(cluster);
  // With the stopgap gone, only the lasting steps can be what holds.
  await undoSteps(cluster, now);
  for (const step of lasting) await runStep(cluster, step);
  await expectToHoldUntilUndone(cluster, restart, () => undoSteps(cluster, lasting));
  expect(await disksOf(cluster), "the nodes' files after the undo").toEqual(disks);
}
