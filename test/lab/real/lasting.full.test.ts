import { expect, it } from 'vitest';
import { oneLan, ref, waitFor, waitForTraffic } from '../index.ts';
import { itNamesAndFixes, SHORT_GRACE } from '../story.ts';
import * as faults from './lasting-faults.ts';
import { isReady, listPods } from './pods.ts';
import { describeRealCluster } from './story.ts';

const BOTH = ['node-1', 'node-2'];

describeRealCluster(
  'settings that are stored in the cluster',
  oneLan(2),
  (stage) => {
    itNamesAndFixes(
      stage,
      faults.flannelLosesIpMasq(BOTH),
      faults.pathMtuShrinksUnderRealNodes('node-2', 'node-1'),
      faults.hostPrefersLegacyIptables('node-2'),
      faults.corefileForwardsToItself('node-2'),
    );

    // This comes last, since the pods stay on that port.
    it('DNS pods on port 5353 are probed there, and raise no alert', async () => {
      const { cluster, podpath } = stage;
      const [settings, service] = [
        ref('v1', 'ConfigMap', 'coredns', 'kube-system'),
        ref('v1', 'Service', 'kube-dns', 'kube-system'),
      ];
      const { data } = await cluster.kube.get(settings);
      const { spec } = await cluster.kube.get(service);
      const listenOn = async (...ports) => {
        const Corefile = data.Corefile.replace('.:53 ', ports.map((port) => `.:${port} `).join(''));
        await cluster.kube.patch(settings, { data: { Corefile } });
        await cluster.kubectl(['--namespace=kube-system', 'rollout', 'restart', 'deployment/coredns']);
        await cluster.settle();
      };

      await podpath.waitUntilHealthy();
      const earlier = await podpath.incidents();

      await listenOn(53, 5353);
      await cluster.kube.patch(service, { spec: { ports: spec.ports.map((port) => ({ ...port, targetPort: 5353 })) } });
      await listenOn(5353);

      await waitForTraffic(cluster);
      const eachPodAnswers = async () => {
        const pods = (await listPods(cluster.kube, 'k8s-app=kube-dns')).filter(isReady);
        const answered = (await podpath.matrix()).cells.filter(
          ({ kind, result }) => kind === 'dns-direct' && result === 'ok',
        );
        return pods.length > 0 && pods.every(({ status }) => answered.some(({ address }) => address === status.podIP));
      };
      await waitFor('each new DNS pod to answer a probe', eachPodAnswers, cluster.patienceMs);
      await podpath.waitUntilAllIsJudged();
      await podpath.waitUntilHealthy();
      expect(await podpath.incidents()).toEqual(earlier);
    });
  },
  { grace: SHORT_GRACE },
);
