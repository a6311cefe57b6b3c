import { type Cluster, type Pod, ref, type Workload } from '../lab/index.ts';
import { writeFile } from '../lab/sandbox/shell.ts';
import { containerOf, objectsIn, startContainer } from './chart.ts';
import { PROBE_SERVICE, TOKEN, workload } from './fleet.ts';

const ACCOUNT = '/run/secrets/kubernetes.io/serviceaccount';
const IN_CLUSTER = { KUBERNETES_SERVICE_HOST: '10.96.0.1', KUBERNETES_SERVICE_PORT: '443' };

/** What `helm install` and the kubelets would do with the rendered chart, in a light cluster. `dist` stands in for the image. */
export async function install(cluster: Cluster, manifest: string, env = {}): Promise<void> {
  const { kube, workloads } = cluster;
  await kube.apply({ ...ref('v1', 'Namespace', 'podpath') });
  await cluster.kubectl(['apply', '--dry-run=server', '--validate=strict', '-f', '-'], manifest);
  // The lab's controllers make workloads of their own, so only the chart's account is really created.
  const account = manifest.split(/^---$/m).filter((part) => part.includes('rbac.yaml'));
  await cluster.kubectl(['apply', '-f', '-'], account.join('---'));

  const files = {
    '/etc/podpath/token': TOKEN,
    '/etc/podpath/ca.pem': objectsIn(manifest).find(({ kind }) => kind === 'ConfigMap')?.data['ca.pem'] ?? '',
    [`${ACCOUNT}/token`]: await kube.serviceAccountToken('podpath', 'podpath-cluster'),
    [`${ACCOUNT}/ca.crt`]: kube.ca,
  };
  for (const { host } of cluster.nodes)
    await host.sh(...Object.entries(files).map(([path, text]) => writeFile(path, text)));

  const deploy = (name: string, more: Partial<Workload>) => {
    const container = containerOf(manifest, name);
    return workloads.deploy(
      workload(name, (pod: Pod) => startContainer(pod, container, { ...IN_CLUSTER, ...env }), more),
    );
  };
  await deploy('podpath-cluster', { hostNetwork: true, kind: 'Deployment' });
  await deploy('podpath-node', { hostNetwork: true });
  await deploy('podpath-probe', { service: PROBE_SERVICE });
}
