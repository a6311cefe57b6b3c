// A cluster's ordinary upkeep, with the default grace periods. It starts on the last release, and never hears an alert.
import { beforeAll, expect, it } from 'vitest';
import { describeWith } from '../../support/requirements.ts';
import { ADMIN_KEY, clientOf, runPodpath } from '../../support/service.ts';
import { lanNode, oneLan, Podpath, waitFor, waitForTraffic } from '../index.ts';
import { CLUSTER_NAME, type Registration } from '../podpath/client.ts';
import { PODPATH_URL } from '../podpath/podpath.ts';
import { RealCluster } from './cluster.ts';
import {
  RELEASED_REPORTER_REPOSITORY,
  REPORTER_REPOSITORY,
  releasedCheckout,
  releasedReporterImage,
  reporterImage,
} from './images/build.ts';
import { asAdministrator, fillIn, installReporters } from './manual.ts';
import { isReady, listPods, REPORTER_PODS } from './pods.ts';
import { labOfSuite, NEEDS_REAL_NODES } from './story.ts';

const OWN_VALUES = { podLabels: { team: 'network' }, service: { nodePort: 30788 } };

describeWith(NEEDS_REAL_NODES, 'no alert', () => {
  let cluster: RealCluster;
  let podpath: Podpath<RealCluster>;
  let registration: Registration;
  const lab = labOfSuite(() => cluster);

  const reporterPods = () => listPods(cluster.kube, REPORTER_PODS);
  const releaseValues = async () =>
    JSON.parse(await asAdministrator(cluster, 'helm get values podpath --namespace podpath --output json'));

  async function expectNoAlert() {
    await cluster.settle();
    await waitForTraffic(cluster);
    await podpath.waitUntilAllIsJudged();
    expect(podpath.alertsSince(0)).toEqual([]);
    await podpath.waitUntilHealthy();
    expect(await podpath.incidents()).toEqual([]);
  }

  beforeAll(async () => {
    cluster = await RealCluster.start(lab, oneLan(2), [releasedReporterImage(), reporterImage()]);
    podpath = await Podpath.serve(cluster);
    registration = await podpath.register();
  });

  it("when the last release's chart and image are installed", async () => {
    const released = await releasedCheckout();
    const install = fillIn(installReporters(PODPATH_URL, registration.token, released), {
      [REPORTER_REPOSITORY]: RELEASED_REPORTER_REPOSITORY,
    });

    await asAdministrator(cluster, `${install} --set-json '${JSON.stringify(OWN_VALUES)}'`, released);

    await expectNoAlert();
  });

  it('when the printed install command upgrades them', async () => {
    const install = fillIn(registration.install.command, { IMAGE: REPORTER_REPOSITORY });

    await asAdministrator(cluster, `${install} --set-json '${JSON.stringify(OWN_VALUES)}'`);

    await expectNoAlert();
    const repositories = (await reporterPods()).map(({ spec }) => spec.containers[0].image.split(':')[0]);
    expect(new Set(repositories)).toEqual(new Set([REPORTER_REPOSITORY]));
    expect(await releaseValues()).toMatchObject(OWN_VALUES);
  });

  it('when a node joins', async () => {
    await cluster.join(lanNode(3));

    await expectNoAlert();
  });

  it.each([
    ['the CNI', 'kube-flannel', 'daemonset/kube-flannel-ds', 'app=flannel'],
    ['kube-proxy', 'kube-system', 'daemonset/kube-proxy', 'k8s-app=kube-proxy'],
    ['CoreDNS', 'kube-system', 'deployment/coredns', 'k8s-app=kube-dns'],
    ['podpath', 'podpath', 'daemonsets,deployments', REPORTER_PODS],
  ])('through a rolling restart of %s', async (_, namespace, controllers, selector) => {
    const running = async () =>
      (await listPods(cluster.kube, selector))
        .filter(({ metadata }) => !metadata.deletionTimestamp)
        .map(({ metadata }) => metadata.uid);
    const before = await running();

    await cluster.kubectl(['--namespace', namespace, 'rollout', 'restart', controllers]);

    await expectNoAlert();
    const after = await running();
    expect(after.filter((uid) => !before.includes(uid))).toHaveLength(before.length);
  });

  it('through a drain of the node that runs the cluster reporter', async () => {
    const nodeOfReporter = async () =>
      (await listPods(cluster.kube, 'app.kubernetes.io/name=podpath-cluster')).find(isReady).spec.nodeName;
    const drained = await nodeOfReporter();

    await cluster.kubectl(['drain', drained, '--ignore-daemonsets', '--timeout=5m']);

    await expectNoAlert();
    expect(await nodeOfReporter()).not.toBe(drained);
    await cluster.kubectl(['uncordon', drained]);
  });

  it("when the printed command replaces the token, which keeps the release's values and restarts nothing", async () => {
    const uids = async () => (await reporterPods()).map(({ metadata }) => metadata.uid);
    const tokens = async () => (await podpath.request('GET', `/v1/clusters/${CLUSTER_NAME}/tokens`)).data;
    const [uidsBefore, valuesBefore, [old]] = await Promise.all([uids(), releaseValues(), tokens()]);
    const env = { PODPATH_URL: podpath.localUrl, PODPATH_KEY: ADMIN_KEY };
    const { output } = await runPodpath(['clusters', 'rotate-token', CLUSTER_NAME], { env });
    const [command, token] = /^ *helm upgrade .* token=(\S+)$/m.exec(output);

    await asAdministrator(cluster, command);

    const mounted = 'cat /var/lib/kubelet/pods/*/volumes/*/credentials/token';
    for (const { host } of cluster.nodes) {
      const hasOnlyTheNew = async () => (await host.sh(mounted)).replaceAll(token, '') === '';
      await waitFor(`the kubelet of ${host.name} to write the token`, hasOnlyTheNew, cluster.patienceMs);
    }
    await podpath.request('DELETE', `/v1/clusters/${CLUSTER_NAME}/tokens/${old.id}`);
    const isRefused = async () =>
      (await clientOf(podpath.localUrl, registration.token)('POST', '/v1/reports', {})).status === 401;
    await waitFor('the old token to be refused', isRefused);
    await expectNoAlert();
    expect(await releaseValues()).toEqual({ ...valuesBefore, ...OWN_VALUES, token });
    expect(await uids()).toEqual(uidsBefore);
  });
});
