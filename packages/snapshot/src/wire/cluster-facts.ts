// What the Kubernetes API says, cut down by allowlist. A field is absent when its source did not show it, as in a
// pasted table. Heartbeats and other values that change by themselves are left out.
import type { KubeNamespace, KubePolicy, KubeWorkload } from './policy-facts.ts';

export interface ClusterInfo {
  /** The UID of the `kube-system` namespace. */
  uid?: string;
  serverVersion?: string;
  serviceCidrs?: string[];
}

export interface NodeVersions {
  kubelet?: string;
  kernel?: string;
  os?: string;
  runtime?: string;
}

export interface KubeNode {
  name: string;
  uid?: string;
  createdAt?: string;
  deleting?: true;
  unschedulable?: true;
  ready?: boolean;
  networkUnavailable?: boolean;
  os?: string;
  bootId?: string;
  /** Only the scheme of `spec.providerID`, such as `aws`. */
  provider?: string;
  internalIps: string[];
  externalIps: string[];
  podCidrs: string[];
  versions: NodeVersions;
  /** Taint keys. */
  taints?: string[];
  /** Role, topology, pool and capacity-type labels. */
  labels?: Record<string, string>;
  /** The CNI's and the distribution's; `node-args` holds only its network flags. */
  annotations?: Record<string, string>;
  /** Someone masked an address in a capture. It is left out, so this node's lists and annotations may be incomplete. */
  masked?: true;
}

export interface Container {
  name: string;
  image?: string;
  /** The network flags among its command and arguments. */
  args?: string[];
  /** The network settings among its environment. */
  env?: Record<string, string>;
}

/** Why a container is not ready: its last exit, or what keeps it from starting. */
export interface PodFailure {
  container: string;
  init?: true;
  /** Such as `Error`, `OOMKilled` or `ImagePullBackOff`. */
  reason?: string;
  exitCode?: number;
  /** One line of the termination message, without timestamps and secrets. */
  message?: string;
}

/** Live reporters send the network's own pods, and any pod that is stuck without an address. */
export interface KubePod {
  namespace: string;
  name: string;
  node?: string;
  createdAt?: string;
  deleting?: true;
  hostNetwork?: boolean;
  ips: string[];
  /** As the STATUS column of `kubectl get pods`: `Running`, `CrashLoopBackOff`, `ContainerCreating`… */
  status: string;
  ready?: boolean;
  restarts?: number;
  /** Only for the network's own pods. */
  failure?: PodFailure;
  /** Only from a pasted table, which shows an age in place of `createdAt`. */
  ageSeconds?: number;
  owner?: { kind: string; name: string };
  labels?: Record<string, string>;
  containers?: Container[];
}

export interface KubeDaemonSet {
  namespace: string;
  name: string;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  containers: Container[];
}

export interface ServicePort {
  name?: string;
  /** Lower case. */
  protocol: string;
  port: number;
  nodePort?: number;
  /** Of a service: a number, or the name of a container's port. */
  targetPort?: number | string;
}

export interface KubeService {
  namespace: string;
  name: string;
  type: string;
  /** Empty for a headless service. */
  clusterIps: string[];
  /** External addresses and those of its load balancer. */
  externalIps?: string[];
  ports: ServicePort[];
  selector?: Record<string, string>;
  internalTrafficPolicy?: string;
  externalTrafficPolicy?: string;
  labels?: Record<string, string>;
  /** Of a LoadBalancer whose status was seen. `ips` is empty while it waits for one, or if it has only a host name. */
  balancer?: { ips: string[]; hasHostname?: true; class?: string };
}

export interface KubeEndpointSlice {
  namespace: string;
  name: string;
  service: string;
  ports: ServicePort[];
  /** `pod` is a name in the slice's namespace. */
  endpoints: { address: string; ready: boolean; node?: string; pod?: string }[];
}

/** The CNI's, kube-proxy's, DNS's and kubeadm's, each with only its network keys. */
export interface KubeConfigMap {
  namespace: string;
  name: string;
  data: Record<string, string>;
}

/** IPPool, BlockAffinity, FelixConfiguration, Installation, CiliumNode and the like. */
export interface CniResource {
  kind: string;
  name: string;
  spec: Record<string, unknown>;
  annotations?: Record<string, string>;
}

/** A recent `FailedCreatePodSandBox` event. */
export interface SandboxEvent {
  namespace: string;
  pod: string;
  node?: string;
  message: string;
}

/** MetalLB's IPAddressPool, L2Advertisement, BGPAdvertisement or BGPPeer. */
export interface BalancerResource {
  kind: string;
  namespace: string;
  name: string;
  spec: Record<string, unknown>;
}

/** How a call from the API server failed. `proxy`: in its tunnel to the nodes, such as Konnectivity. */
export const CALL_FAILURES = ['timeout', 'unreachable', 'proxy', 'refused', 'other'] as const;
export type CallFailure = (typeof CALL_FAILURES)[number];

/** A port of a Service that the API server calls. */
export interface CalledService {
  namespace: string;
  service: string;
  port: number;
}

/** An aggregated API, such as `v1beta1.metrics.k8s.io`. */
export interface KubeApiService extends CalledService {
  name: string;
  available?: boolean;
  /** Absent if the API server did not get as far as calling, as when the Service has no endpoints. */
  failure?: CallFailure;
}

/** A recent event told of a failed call to this admission webhook. */
export interface WebhookFailure extends CalledService {
  webhook: string;
  failure: CallFailure;
  /** It has recurred for minutes and, if a reporter says so, has not stopped. Times and counts would change at every repeat. */
  persists?: boolean;
}

/** Each fact is a list of entries of the given type. `info` has exactly one. */
export interface ClusterEntries {
  info: ClusterInfo;
  nodes: KubeNode;
  pods: KubePod;
  daemonSets: KubeDaemonSet;
  services: KubeService;
  endpointSlices: KubeEndpointSlice;
  configMaps: KubeConfigMap;
  cniResources: CniResource;
  sandboxEvents: SandboxEvent;
  balancerResources: BalancerResource;
  apiServices: KubeApiService;
  webhookFailures: WebhookFailure;
  namespaces: KubeNamespace;
  policies: KubePolicy;
  workloads: KubeWorkload;
}
