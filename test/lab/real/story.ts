// What the test files on real nodes share.
import type { Grace } from '@podpath/engine';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { describeWith, type Requirements } from '../../support/requirements.ts';
import { Lab, NEEDS_PODPATH, Podpath, waitForTraffic } from '../index.ts';
import { PODPATH_URL } from '../podpath/podpath.ts';
import { complaints } from '../story.ts';
import { RealCluster, type RealClusterSpec } from './cluster.ts';
import { reporterImage } from './images/build.ts';
import { asAdministrator, installReporters } from './manual.ts';

export const NEEDS_REAL_NODES: Requirements = {
  root: true,
  programs: [
    ...(NEEDS_PODPATH.programs ?? []),
    ...['kubelet', 'kube-scheduler', 'kube-controller-manager', 'helm'],
    ...['containerd', 'ctr', 'runc', 'buildah', 'debootstrap', 'busybox', 'pgrep', 'git'],
  ],
};

export interface RealStage {
  readonly cluster: RealCluster;
  readonly podpath: Podpath<RealCluster>;
  /** The token that the reporters were installed with. */
  readonly token: string;
}

export interface RealOptions {
  /** By default, the service's own. */
  grace?: Partial<Grace>;
  /** More flags for `helm upgrade --install`. */
  helmFlags?: string;
}

/** A lab that lasts as long as the suite, and prints what its nodes and containers last said when a case fails. */
export function labOfSuite(cluster: () => RealCluster | undefined): Lab {
  const lab = new Lab();
  const tails = 'tail -n 8 /var/log/containers/*_podpath_* /var/log/containers/*_default_* || true';
  beforeEach(({ onTestFailed }) =>
    onTestFailed(async () => {
      const running = cluster()?.nodes.filter(({ host }) => host.alive) ?? [];
      const ofContainers = await Promise.all(running.map(({ host }) => host.sh(tails)));
      console.error(complaints([lab.logs(/kubelet/, 8), ...ofContainers].join('\n')));
    }),
  );
  afterAll(() => lab.close());
  return lab;
}

/** A suite whose cases share one cluster of real nodes, with the reporters installed by the manual's commands. */
export function describeRealCluster(
  title: string,
  spec: RealClusterSpec,
  cases: (stage: RealStage) => void,
  { grace, helmFlags = '' }: RealOptions = {},
): void {
  describeWith(NEEDS_REAL_NODES, title, () => {
    const stage = {} as { cluster: RealCluster; podpath: Podpath<RealCluster>; token: string };
    const lab = labOfSuite(() => stage.cluster);
    beforeAll(async () => {
      stage.cluster = await RealCluster.start(lab, spec, [reporterImage()]);
      await waitForTraffic(stage.cluster);
      stage.podpath = await Podpath.serve(stage.cluster);
      stage.token = (await stage.podpath.register(grace)).token;
      await asAdministrator(stage.cluster, `${installReporters(PODPATH_URL, stage.token)} ${helmFlags}`);
      await stage.cluster.settle();
    });
    cases(stage);
  });
}
