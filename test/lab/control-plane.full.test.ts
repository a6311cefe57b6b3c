import { expect, it } from 'vitest';
import { runStep, stepsFor } from './fixes.ts';
import { failingTraffic, oneLan, ref, verdictOf, waitFor } from './index.ts';
import { SCRATCH } from './sandbox/namespace.ts';
import { describeCluster } from './story.ts';

const PORT = 4443;
const [KEY, CERTIFICATE] = [`${SCRATCH}/metrics.key`, `${SCRATCH}/metrics.crt`];
const API = ref('apiregistration.k8s.io/v1', 'APIService', 'v1beta1.metrics.k8s.io');

const SERVER = `https.createServer(
  { key: fs.readFileSync('${KEY}'), cert: fs.readFileSync('${CERTIFICATE}') },
  (request, response) => response.setHeader('content-type', 'application/json').end(
    JSON.stringify({ kind: 'APIResourceList', groupVersion: 'metrics.k8s.io/v1beta1', resources: [] }),
  ),
).listen(${PORT}, () => console.log('ready'))`;

const metricsServer = {
  name: 'metrics-server',
  namespace: 'kube-system',
  kind: 'Deployment',
  labels: { 'k8s-app': 'metrics-server' },
  container: { name: 'metrics-server', image: 'example.test/metrics-server:1' },
  service: { name: 'metrics-server', offset: 150, ports: [{ name: 'https', protocol: 'TCP', port: PORT }] },
  async start(pod) {
    const newKey = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc';
    await pod.sandbox.sh(`openssl req -x509 ${newKey} -subj /CN=metrics -keyout ${KEY} -out ${CERTIFICATE}`);
    await pod.exec([process.execPath, '-e', SERVER], { ready: /ready/ });
  },
};

describeCluster('an aggregated API', oneLan(2), (stage) => {
  it("control-plane-blocked: a security group closes its pods' port to the API server alone", async () => {
    const { cluster, podpath } = stage;
    const { network, ranges, kube } = cluster;
    const isAvailable = async () => (await kube.get(API)).status.conditions?.[0]?.status === 'True';
    // The API server runs on no node. It reaches Services and pods through the first node.
    const { router, uplinkAddress } = network.lan('rack');
    for (const range of [ranges.services[0], ranges.pods[0]]) {
      await network.internet.ip(`route add ${range} via ${uplinkAddress}`);
      await router.ip(`route add ${range} via ${cluster.node('node-1').internalIp}`);
    }
    await cluster.workloads.deploy(metricsServer);
    const pod = cluster.workloads.pod('metrics-server', 'node-1');
    const [address] = pod.addresses;
    // The API server's proxy finds a Service's pods in its Endpoints, which the lab does not otherwise write.
    const subsets = [
      {
        addresses: [{ ip: address, targetRef: { kind: 'Pod', ...pod.ref.metadata } }],
        ports: metricsServer.service.ports,
      },
    ];
    const endpoints = { ...ref('v1', 'Endpoints', 'metrics-server', 'kube-system'), subsets };
    await kube.request('POST', '/api/v1/namespaces/kube-system/endpoints', endpoints);
    const service = { namespace: 'kube-system', name: 'metrics-server', port: PORT };
    const priorities = { groupPriorityMinimum: 100, versionPriority: 100 };
    await kube.apply({
      ...API,
      spec: { group: 'metrics.k8s.io', version: 'v1beta1', service, insecureSkipTLSVerify: true, ...priorities },
    });
    await waitFor('the API to be available', isAvailable);
    await podpath.waitUntilHealthy();

    const openPort = await network.drop('node-1', `-i uplink -p tcp --dport ${PORT}`);
    // The API server checks again when the APIService changes, and otherwise only twice a minute.
    const checkAgain = () => kube.patch(API, { metadata: { labels: { checked: `${Date.now()}` } } });
    await checkAgain();

    const expected = { rule: 'control-plane-blocked', nodes: ['node-1'] };
    const { finding } = await podpath.waitForIncident(expected);
    await cluster.workloads.pod('echo', 'node-2').sandbox.sh(`exec 3<>/dev/tcp/${address}/${PORT}`);
    expect(await failingTraffic(cluster)).toEqual([]);
    expect(finding.fix.map(({ title }) => title)).toContainEqual(expect.stringContaining(`Open TCP ${PORT}`));
    const [test] = stepsFor(finding, 'investigate');
    await expect(runStep(cluster, test)).rejects.toThrow(/deadline exceeded|Timeout|i\/o timeout/);

    await openPort();
    await checkAgain();

    await runStep(cluster, test);
    await podpath.waitUntilHealthy();
    expect((await podpath.incidents()).map((incident) => verdictOf(incident.finding))).toEqual([verdictOf(expected)]);
  }, 360_000);
});
