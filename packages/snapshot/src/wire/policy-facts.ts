// What network policies are judged from: the policies, and the namespaces and workloads that they select.

export interface KubeNamespace {
  name: string;
  labels?: Record<string, string>;
}

/** A network policy of any dialect, or an object that policies refer to, such as a Calico Tier or a CiliumCIDRGroup. */
export interface KubePolicy {
  /** The API group. Both of Calico's read `projectcalico.org`. */
  group: string;
  kind: string;
  /** Absent for a cluster-wide kind. */
  namespace?: string;
  name: string;
  /** Only for the kinds that policies select by label: sets of addresses. */
  labels?: Record<string, string>;
  /** Whole, with fields that podpath does not know, since those make a verdict unknown. Cilium's `specs` is a key of it. */
  spec: Record<string, unknown>;
}

export interface WorkloadPort {
  name?: string;
  /** Lower case. */
  protocol: string;
  port: number;
}

/**
 * Pods that policies cannot tell apart, named after their controller. It holds nothing that changes when a pod is replaced.
 * A workload whose pods differ, as a database's primary and replicas do, has an entry for each sort.
 */
export interface KubeWorkload {
  namespace: string;
  name: string;
  /** `Deployment`, `CronJob` and the like, or `Pod` for a pod with no owner. */
  kind: string;
  labels: Record<string, string>;
  /** Labels that its pods carry with values of their own, such as `pod-template-hash`. */
  varyingLabels?: string[];
  ports?: WorkloadPort[];
  serviceAccount: string;
  hostNetwork?: true;
}
