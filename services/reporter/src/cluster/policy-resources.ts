// What network policies are judged from, besides pods. The chart's ClusterRole grants these unless `policies.enabled` is false.
import { POLICY_KINDS, trimNamespace, trimPolicy, trimWorkloadOfController } from '@podpath/snapshot/parse';
import type { Resource } from './resource.ts';

/** Newest first. Calico's CRDs come before its API server, which many clusters lack. */
const API_VERSIONS: Record<string, string[]> = {
  'networking.k8s.io': ['networking.k8s.io/v1'],
  'cilium.io': ['cilium.io/v2', 'cilium.io/v2alpha1'],
  'projectcalico.org': ['crd.projectcalico.org/v1', 'projectcalico.org/v3'],
  'policy.networking.k8s.io': ['policy.networking.k8s.io/v1alpha2', 'policy.networking.k8s.io/v1alpha1'],
  'crd.antrea.io': ['crd.antrea.io/v1beta1', 'crd.antrea.io/v1alpha1'],
  'networking.k8s.aws': ['networking.k8s.aws/v1alpha1'],
};

const pluralOf = (kind: string): string => `${kind.toLowerCase().replace(/y$/, 'ie')}s`;

/** The items of a list do not say what they are. */
function ofController(apiVersion: string, kind: string): Resource {
  const trim = (object: object): object | undefined => trimWorkloadOfController({ ...object, apiVersion, kind });
  return { fact: 'workloads', paths: [`/apis/${apiVersion}/${pluralOf(kind)}`], optional: true, trim };
}

export const POLICY_RESOURCES: readonly Resource[] = [
  { fact: 'namespaces', paths: ['/api/v1/namespaces'], trim: trimNamespace },
  ...POLICY_KINDS.map(
    ({ group, kind }): Resource => ({
      fact: 'policies',
      paths: (API_VERSIONS[group] ?? []).map((version) => `/apis/${version}/${pluralOf(kind)}`),
      ...(group !== 'networking.k8s.io' && { custom: true }),
      trim: (object) => trimPolicy({ ...object, apiVersion: group, kind }),
    }),
  ),
  // Pods show the workloads that run. These add the ones that have no pod just now.
  ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => ofController('apps/v1', kind)),
  ofController('batch/v1', 'CronJob'),
];
