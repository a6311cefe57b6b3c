// The real reporters from `dist/`, deployed as the chart deploys them.
import { join } from 'node:path';
import type { Cluster } from '../cluster/cluster.ts';
import { type KubeObject, ref } from '../cluster/kube-api.ts';
import type { Pod, Workload } from '../cluster/workload.ts';
import { SCRATCH } from '../sandbox/namespace.ts';

const REPORTER = join(import.meta.dirname, '../../../dist/reporter.js');

export const NODE_REPORTER = 'podpath-node';
export const PROBE = 'podpath-probe';
export const CLUSTER_REPORTER = 'podpath-cluster';

const NAMESPACE = 'podpath';
const PODPATH_RUN_DIR = '/run/podpath';
const PROBE_PORT = 9788;

export interface ReporterOptions {
  /** More settings for the reporters on a node. Asked for at each start. */
  env?: (node: string) => Record<string, string>;
  /** Flags for Node.js itself, for the node reporter and the probe. */
  nodeFlags?: string[];
}

function readOnlyAccount(): KubeObject[] {
  const rbac = 'rbac.authorization.k8s.io';
  return [
    { ...ref('v1', 'ServiceAccount', CLUSTER_REPORTER, NAMESPACE) },
    {
      ...ref(`${rbac}/v1`, 'ClusterRole', CLUSTER_REPORTER),
      rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] }],
    },
    {
      ...ref(`${rbac}/v1`, 'ClusterRoleBinding', CLUSTER_REPORTER),
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: CLUSTER_REPORTER },
      subjects: [{ kind: 'ServiceAccount', name: CLUSTER_REPORTER, namespace: NAMESPACE }],
    },
  ];
}

function describe(name: string): Pick<Workload, 'name' | 'namespace' | 'labels' | 'container'> {
  const container = { name, image: 'example.test/podpath-reporter:lab' };
  return { name, namespace: NAMESPACE, labels: { 'app.kubernetes.io/name': name }, container };
}

export function reporterWorkloads(
  { kube }: Cluster,
  service: { PODPATH_URL: string; PODPATH_TOKEN: string },
  { env, nodeFlags = [] }: ReporterOptions,
): Workload[] {
  const run = (pod: Pod, role: string, settings: Record<string, string>): Promise<unknown> => {
    const command = [process.execPath, ...(role === 'cluster' ? [] : nodeFlags), REPORTER, role];
    return pod.exec(command, { env: { ...settings, ...env?.(pod.node.name) } });
  };
  return [
    {
      ...describe(CLUSTER_REPORTER),
      kind: 'Deployment',
      hostNetwork: true,
      objects: readOnlyAccount(),
      async start(pod) {
        const file = `${SCRATCH}/reporter.kubeconfig`;
        await pod.sandbox.write(file, kube.kubeconfig(await kube.serviceAccountToken(NAMESPACE, CLUSTER_REPORTER)));
        await run(pod, 'cluster', { ...service, KUBECONFIG: file });
      },
    },
    {
      ...describe(NODE_REPORTER),
      hostNetwork: true,
      async start(pod) {
        await pod.sandbox.run(['mkdir', '-p', PODPATH_RUN_DIR]);
        await run(pod, 'node', { ...service, NODE_NAME: pod.node.name, PODPATH_RUN_DIR });
      },
    },
    {
      ...describe(PROBE),
      service: {
        name: PROBE,
        offset: 200,
        ports: [{ name: 'probe', protocol: 'TCP', port: PROBE_PORT, nodePort: 30788 }],
      },
      start: (pod) => run(pod, 'probe', { PODPATH_RUN_DIR }),
    },
  ];
}
