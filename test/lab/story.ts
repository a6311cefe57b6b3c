// What the lab's test files share: a cluster for each topology, and the plot of a case.
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { describeWith } from '../support/requirements.ts';
import type { AnyCluster } from './cluster/any-cluster.ts';
import type { Fault } from './faults/index.ts';
import { applyFix } from './fixes.ts';
import {
  Cluster,
  type ClusterSpec,
  failingTraffic,
  Lab,
  NEEDS_PODPATH,
  Podpath,
  type PodpathOptions,
  verdictOf,
  waitFor,
  waitForTraffic,
} from './index.ts';
import { expectFixToLast } from './lasting.ts';
import type { PodpathClient } from './podpath/client.ts';

/** Long enough for a node to boot on a busy machine, and short enough to wait out. */
export const SHORT_GRACE = { joiningSeconds: 20, silentSeconds: 30 };

/** The limit of a case that goes on to restart things. */
export const WITH_RESTARTS_MS = 900_000;

export interface Watched<On extends AnyCluster> {
  readonly cluster: On;
  readonly podpath: PodpathClient<On>;
}

export interface Stage {
  readonly cluster: Cluster;
  readonly podpath: Podpath;
}

export function complaints(logs: string): string {
  return logs.replace(/^.*("level":"info"|travel unencrypted|^podpath ).*\n?/gm, '').replace(/^--- .*\n(?=--- )/gm, '');
}

/** A suite whose cases share one cluster, with podpath watching it. */
export function describeCluster(
  title: string,
  spec: ClusterSpec,
  cases: (stage: Stage) => void,
  options: PodpathOptions = {},
): void {
  describeWith(NEEDS_PODPATH, title, () => {
    const lab = new Lab();
    const stage = {} as { cluster: Cluster; podpath: Podpath };
    beforeAll(async () => {
      stage.cluster = await Cluster.start(lab, spec);
      stage.podpath = await Podpath.start(stage.cluster, { grace: SHORT_GRACE, ...options });
    });
    beforeEach(({ onTestFailed }) =>
      onTestFailed(() => console.error(complaints(lab.logs(/podpath/) + stage.podpath.service.logs()))),
    );
    afterAll(() => lab.close());
    cases(stage);
  });
}

/** The fault is made, one incident names it, the finding's own fix is run, traffic returns, and the incident resolves. */
export async function play<On extends AnyCluster>({ cluster, podpath }: Watched<On>, fault: Fault<On>): Promise<void> {
  const earlier = (await podpath.incidents()).length;
  const startedAt = Date.now();
  const undo = await fault.inject(cluster);
  let undone: Promise<unknown> | undefined;
  const undoOnce = (): Promise<unknown> => {
    undone ??= undo();
    return undone;
  };
  try {
    const trafficFails = async (): Promise<boolean> =>
      fault.sparesTraffic ?? (await failingTraffic(cluster)).length > 0;
    const [{ finding }] = await Promise.all([
      podpath.waitForIncident(fault),
      waitFor('traffic to fail', trafficFails, cluster.patienceMs),
    ]);

    await (fault.mendedByHand ? undoOnce() : applyFix(cluster, finding, undoOnce));

    await waitForTraffic(cluster);
    await podpath.waitUntilHealthy();
    const opened = (await podpath.incidents()).slice(earlier);
    const alerts = podpath.alertsSince(startedAt).join('\n');
    const verdicts = opened.map((last) =>
      verdictOf(last.finding.rule === fault.whileRecovering ? finding : last.finding),
    );
    expect(verdicts, alerts).toEqual([verdictOf(fault)]);

    if (fault.restart) await expectFixToLast(cluster, finding, fault.restart);
  } finally {
    await undoOnce();
  }
}

/** A case for each fault, each starting from a healthy cluster. */
export function itNamesAndFixes<On extends AnyCluster>(stage: Watched<On>, ...faults: Fault<On>[]): void {
  for (const fault of faults) {
    it(`${fault.rule}: ${fault.story}`, fault.restart ? { timeout: WITH_RESTARTS_MS } : {}, async () => {
      await stage.podpath.waitUntilHealthy();
      await play(stage, fault);
      if (!fault.restart) return;
      // The fault came back a moment ago, and the next case must not be the one that hears of it.
      await waitForTraffic(stage.cluster);
      await stage.podpath.waitUntilAllIsJudged();
    });
  }
}
