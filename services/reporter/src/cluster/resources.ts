// What the cluster reporter reads. The chart's ClusterRole grants exactly these.
import {
  isNetworkDaemonSet,
  isNetworkPod,
  NETWORK_CONFIG_MAPS,
  trimApiService,
  trimBalancerResource,
  trimCniResource,
  trimConfigMap,
  trimDaemonSet,
  trimEndpointSlice,
  trimNode,
  trimPod,
  trimSandboxEvent,
  trimService,
  trimWebhookEvent,
} from '@podpath/snapshot/parse';
import type { KubeEndpointSlice } from '@podpath/snapshot/wire';
import { POLICY_RESOURCES } from './policy-resources.ts';
import type { Resource } from './resource.ts';
import { podWorkloadOf } from './workloads.ts';

const CALICO_GROUPS = ['crd.projectcalico.org/v1', 'projectcalico.org/v3'];

function custom(groups: string[], plural: string, kind: string): Resource {
  const paths = groups.map((group) => `/apis/${group}/${plural}`);
  return { fact: 'cniResources', paths, custom: true, trim: (object) => trimCniResource({ ...object, kind }) };
}

function ofMetalLb(version: string, plural: string, kind: string): Resource {
  const trim = (object: object): object => trimBalancerResource({ ...object, kind });
  return { fact: 'balancerResources', paths: [`/apis/metallb.io/${version}/${plural}`], custom: true, trim };
}

const NETWORK_RESOURCES: readonly Resource[] = [
  { fact: 'nodes', paths: ['/api/v1/nodes'], trim: trimNode },
  { fact: 'pods', paths: ['/api/v1/pods'], trim: (pod) => (isNetworkPod(pod) ? trimPod(pod) : undefined) },
  {
    fact: 'daemonSets',
    paths: ['/apis/apps/v1/daemonsets'],
    trim: (daemonSet) => (isNetworkDaemonSet(daemonSet) ? trimDaemonSet(daemonSet) : undefined),
  },
  { fact: 'services', paths: ['/api/v1/services'], trim: trimService },
  {
    fact: 'endpointSlices',
    paths: ['/apis/discovery.k8s.io/v1/endpointslices', '/apis/discovery.k8s.io/v1beta1/endpointslices'],
    trim: trimEndpointSlice,
  },
  {
    fact: 'sandboxEvents',
    paths: ['/api/v1/events'],
    fieldSelector: 'reason=FailedCreatePodSandBox',
    trim: trimSandboxEvent,
  },
  // A workload's controller records this event when an admission webhook keeps it from making a pod.
  { fact: 'webhookFailures', paths: ['/api/v1/events'], fieldSelector: 'reason=FailedCreate', trim: trimWebhookEvent },
  { fact: 'apiServices', paths: ['/apis/apiregistration.k8s.io/v1/apiservices'], trim: trimApiService },
  // One watch for each name, which lets RBAC keep every other ConfigMap closed.
  ...NETWORK_CONFIG_MAPS.map(
    (name): Resource => ({
      fact: 'configMaps',
      paths: ['/api/v1/configmaps'],
      fieldSelector: `metadata.name=${name}`,
      trim: trimConfigMap,
    }),
  ),
  custom(CALICO_GROUPS, 'ippools', 'IPPool'),
  custom(CALICO_GROUPS, 'blockaffinities', 'BlockAffinity'),
  // Calico's two groups have different names for this one.
  {
    ...custom([], 'ipamconfigs', 'IPAMConfig'),
    paths: ['/apis/crd.projectcalico.org/v1/ipamconfigs', '/apis/projectcalico.org/v3/ipamconfigurations'],
    optional: true,
  },
  custom(CALICO_GROUPS, 'felixconfigurations', 'FelixConfiguration'),
  custom(CALICO_GROUPS, 'bgpconfigurations', 'BGPConfiguration'),
  custom(CALICO_GROUPS, 'bgppeers', 'BGPPeer'),
  custom(CALICO_GROUPS, 'clusterinformations', 'ClusterInformation'),
  custom(['operator.tigera.io/v1'], 'installations', 'Installation'),
  custom(['cilium.io/v2'], 'ciliumnodes', 'CiliumNode'),
  custom(['crd.k8s.amazonaws.com/v1alpha1'], 'eniconfigs', 'ENIConfig'),
  ofMetalLb('v1beta1', 'ipaddresspools', 'IPAddressPool'),
  ofMetalLb('v1beta1', 'l2advertisements', 'L2Advertisement'),
  ofMetalLb('v1beta1', 'bgpadvertisements', 'BGPAdvertisement'),
  ofMetalLb('v1beta2', 'bgppeers', 'BGPPeer'),
];

export const RESOURCES: readonly Resource[] = [
  ...NETWORK_RESOURCES.map((own) => (own.fact === 'pods' ? { ...own, workloadOf: podWorkloadOf } : own)),
  ...POLICY_RESOURCES,
];

function trimSliceWithoutPods(object: object): KubeEndpointSlice {
  const slice = trimEndpointSlice(object);
  return { ...slice, endpoints: slice.endpoints.map(({ pod: _, ...endpoint }) => endpoint) };
}

/** With policies turned off, no application's pod or workload is named. */
export const RESOURCES_WITHOUT_POLICIES: readonly Resource[] = NETWORK_RESOURCES.map((own) =>
  own.fact === 'endpointSlices' ? { ...own, trim: trimSliceWithoutPods } : own,
);
