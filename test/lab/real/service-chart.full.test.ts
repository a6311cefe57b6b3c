// The service's own chart. It watches the cluster that it runs in, which the manual advises against, to spare a second one.
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { beforeAll, expect, it } from 'vitest';
import { startPostgres } from '../../support/postgres.ts';
import { startRedis } from '../../support/redis.ts';
import { describeWith } from '../../support/requirements.ts';
import { ADMIN_KEY } from '../../support/service.ts';
import { securityGroupBlocksNodePorts } from '../faults/index.ts';
import { INTERNET_ADDRESS, oneLan, ref, waitFor } from '../index.ts';
import { PodpathClient } from '../podpath/client.ts';
import { play, SHORT_GRACE } from '../story.ts';
import { RealCluster } from './cluster.ts';
import { reporterImage, serviceImage } from './images/build.ts';
import { asAdministrator, fillIn, fromManual, installReporters } from './manual.ts';
import { listPods, restartsOf } from './pods.ts';
import { labOfSuite, NEEDS_REAL_NODES } from './story.ts';

const PORT = 8787;

/** Every object that can be listed, except those that only record the past. */
const LIST_OBJECTS = `kinds=$(kubectl api-resources --verbs=list --output=name | grep -v -e ^events -e ^componentstatuses | paste -sd,)
kubectl get $kinds --all-namespaces --output=name`;

const TRACES_ON_NODE = `{
  iptables-save | grep podpath
  ss --listening --tcp --udp --numeric --no-header | grep ':978[78] '
  ctr --namespace k8s.io containers list | grep podpath
  find /etc /opt/cni /var/lib/cni /var/lib/rancher -newer /run/lab/installed -not -type d -not -name 'last_reserved_ip.*'
  find /var/lib/rancher
} 2>/dev/null || true`;

describeWith(NEEDS_REAL_NODES, "the service's chart, installed by the manual", () => {
  let cluster: RealCluster;
  let podpath: PodpathClient<RealCluster>;
  let objectsBefore: string[];
  const lab = labOfSuite(() => cluster);

  const objects = async () => (await asAdministrator(cluster, LIST_OBJECTS)).trim().split('\n');

  /** Gives a server on this machine's loopback the same port at the lab's internet host. */
  async function publish({ url, port }) {
    const relay = createServer((client) => {
      const server = connect(port, '127.0.0.1');
      pipeline(client, server, client, () => server.destroy());
    });
    await lab.doorway(cluster.network.internet).listen(relay, INTERNET_ADDRESS, port);
    return url.replace('127.0.0.1', INTERNET_ADDRESS);
  }

  beforeAll(async () => {
    cluster = await RealCluster.start(lab, oneLan(2), [reporterImage(), serviceImage()]);
    objectsBefore = await objects();
    for (const { host } of cluster.nodes) await host.write('/run/lab/installed', '');
    const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
    lab.onClose(() => Promise.all([postgres.close(), redis.stop()]));
    const install = fillIn(fromManual('deploying.md', /helm upgrade --install podpath infra\/helm\/podpath /), {
      'postgres://…': await publish(postgres),
      'redis://…': await publish(redis),
      'PODPATH_ADMIN_KEY="$(openssl rand -hex 24)"': `PODPATH_ADMIN_KEY=${ADMIN_KEY}`,
    });
    await asAdministrator(cluster, `${install} --set-string env.PODPATH_ALLOW_PRIVATE_WEBHOOKS=true`);
    await cluster.settle();

    // The lab has no ingress controller, so the test and the reporters call the Service from a node.
    const { clusterIP } = (await cluster.kube.get(ref('v1', 'Service', 'podpath-api', 'default'))).spec;
    podpath = new PodpathClient(cluster, await lab.doorway(cluster.node('node-1').host).forward(clusterIP, PORT));
    await waitFor('the Service to lead to a pod', () => podpath.request('GET', '/readyz'));
    const { token } = await podpath.register({ joiningSeconds: SHORT_GRACE.joiningSeconds });
    await asAdministrator(cluster, installReporters(`http://${clusterIP}:${PORT}`, token));
    await cluster.settle();
  });

  it('migrates once as two API pods and two workers start together, and serves the dashboard', async () => {
    const pods = await listPods(cluster.kube, 'app.kubernetes.io/name=podpath');

    const roles = pods.map((pod) => [pod.metadata.labels['app.kubernetes.io/component'], restartsOf(pod)]);
    expect(roles.map((role) => role.join(' restarted '))).toEqual([
      'api restarted 0',
      'api restarted 0',
      'worker restarted 0',
      'worker restarted 0',
    ]);
    expect(await podpath.request('GET', '/')).toContain('<script type="module"');
  });

  it('takes the reports, and sends each alert once', async () => {
    await podpath.waitUntilHealthy();

    await play({ cluster, podpath }, securityGroupBlocksNodePorts('node-2'));

    const events = () => podpath.receiver.messages('/webhook').map(({ type }) => type);
    await waitFor('the last alert', () => events().includes('incident.resolved'));
    expect(events().filter((type) => type !== 'incident.updated')).toEqual(['incident.opened', 'incident.resolved']);
  });

  it('leaves no object, container, port or rule behind when both charts are uninstalled', async () => {
    const traces = async () => (await Promise.all(cluster.nodes.map(({ host }) => host.sh(TRACES_ON_NODE)))).join('');
    expect(await traces()).toContain('podpath-probe');

    await asAdministrator(cluster, fromManual('connecting.md', /^helm uninstall/));
    await asAdministrator(cluster, 'helm uninstall podpath');

    const added = async () => {
      const counts = new Map();
      for (const name of objectsBefore) counts.set(name, (counts.get(name) ?? 0) + 1);
      return (await objects()).filter((name) => counts.set(name, (counts.get(name) ?? 0) - 1).get(name) < 0).sort();
    };
    const patiently = { timeout: cluster.patienceMs, interval: 3000 };
    // The administrator made the Secret and the namespace, and Kubernetes gives every namespace the other two.
    await expect
      .poll(added, patiently)
      .toEqual(['configmap/kube-root-ca.crt', 'namespace/podpath', 'secret/podpath', 'serviceaccount/default']);
    await expect.poll(traces, patiently).toBe('');
    // Kubernetes never removes a hostPath. This one is in memory, and goes with the next boot.
    expect(await cluster.node('node-1').host.sh('ls -A /run/podpath')).toBe('passed.json\n');
  });
});
