// Short ways to write the Kubernetes objects of the cluster's own programs.
import { type KubeObject, ref } from '../cluster/kube-api.ts';

const RBAC = 'rbac.authorization.k8s.io';

export const NODE_NAME = { name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } };

export const ON_EVERY_HOST = {
  hostNetwork: true,
  priorityClassName: 'system-node-critical',
  tolerations: [{ operator: 'Exists' }],
};

/** No container of the lab is privileged, since that would give it a writable `/proc/sys`. */
export const NETWORK_ADMIN = { capabilities: { add: ['NET_ADMIN', 'NET_RAW'] } };

export interface PodSpec {
  containers: object[];
  initContainers?: object[];
  [field: string]: unknown;
}

/** Mounts each volume in every container. The keys are the paths. */
export function withVolumes(
  pod: PodSpec,
  byPath: Record<string, object & { readOnly?: boolean; [source: string]: unknown }>,
): PodSpec {
  const entries = Object.entries(byPath).map(([mountPath, { readOnly, ...source }], index) => ({
    volume: { name: `volume-${index}`, ...source },
    mount: { name: `volume-${index}`, mountPath, readOnly },
  }));
  const mounted = (container: object): object => ({ ...container, volumeMounts: entries.map(({ mount }) => mount) });
  return {
    ...pod,
    volumes: entries.map(({ volume }) => volume),
    containers: pod.containers.map(mounted),
    initContainers: pod.initContainers?.map(mounted),
  };
}

export function controller(
  kind: 'DaemonSet' | 'Deployment',
  namespace: string,
  name: string,
  labels: Record<string, string>,
  pod: PodSpec,
  more: object = {},
): KubeObject {
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace, labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod }, ...more },
  };
}

/** A service account, with these rights in the whole cluster. */
export function accountWith(namespace: string, name: string, rules: object[]): KubeObject[] {
  return [
    { ...ref('v1', 'ServiceAccount', name, namespace) },
    { ...ref(`${RBAC}/v1`, 'ClusterRole', name), rules },
    {
      ...ref(`${RBAC}/v1`, 'ClusterRoleBinding', name),
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace }],
    },
  ];
}
