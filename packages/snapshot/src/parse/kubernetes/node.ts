import type { KubeNode } from '../../wire/index.ts';
import { unlessMasked } from '../errors.ts';
import {
  defined,
  type JsonObject,
  marker,
  objectOf,
  objectsOf,
  textOf,
  textsOf,
  tryJson,
  unlessEmpty,
  wordSet,
} from '../json.ts';
import { containsMask, toAddress, toCidr } from '../values.ts';
import { isNetworkVariable, keepNetworkFlags } from './flags.ts';
import { creationTimeOf, keepStrings, metadataOf, nameOf, trimStrings } from './metadata.ts';

const LABELS = wordSet(`
  kubernetes.io/os kubernetes.io/arch kubernetes.io/role beta.kubernetes.io/os node.kubernetes.io/instance-type
  node.kubernetes.io/windows-build topology.kubernetes.io/zone topology.kubernetes.io/region
  failure-domain.beta.kubernetes.io/zone failure-domain.beta.kubernetes.io/region type
  eks.amazonaws.com/nodegroup eks.amazonaws.com/capacityType eks.amazonaws.com/compute-type alpha.eksctl.io/nodegroup-name
  karpenter.sh/nodepool karpenter.sh/provisioner-name karpenter.sh/capacity-type node.kubernetes.io/lifecycle
  cloud.google.com/gke-nodepool cloud.google.com/gke-spot cloud.google.com/gke-preemptible
  agentpool kubernetes.azure.com/agentpool kubernetes.azure.com/scalesetpriority kops.k8s.io/instancegroup
  doks.digitalocean.com/node-pool lke.linode.com/pool-id hcloud/node-group node.kubernetes.io/pool
  microk8s.io/cluster minikube.k8s.io/name node.k0sproject.io/role
  kubernetes.io/hostname node.kubernetes.io/exclude-from-external-load-balancers`);

/** flannel's, whose prefix can be changed. */
const FLANNEL_ANNOTATION =
  /\/(?:kube-subnet-manager|backend-type|backend-(?:v6-)?data|(?:node-)?public-ip(?:v6)?(?:-overwrite)?)$/;
const DISTRIBUTION_ANNOTATION = /^(?:k3s|rke2)\.io\/(?:(?:in|ex)ternal-ip|hostname|node-args|node-env)$/;
const CALICO_ANNOTATION =
  /^projectcalico\.org\/(?:IPv[46]\w*Addr(?:ess)?|VXLANTunnelMACAddr(?:V6)?|WireguardPublicKey(?:V6)?|ASNumber|RouteReflectorClusterID)$/;
const CILIUM_ANNOTATION = /^(?:network\.cilium\.io\/|io\.cilium\.network\.)(?:ipv[46]-[a-z-]+|wg-pub-key)$/;
const OTHER_ANNOTATIONS = wordSet(`
  alpha.kubernetes.io/provided-node-ip kubeadm.alpha.kubernetes.io/cri-socket cluster.x-k8s.io/owner-name
  weave.works/kured-reboot-in-progress kube-router.io/pod-cidr kube-router.io/pod-cidrs`);

export function isNetworkAnnotation(key: string): boolean {
  const patterns = [FLANNEL_ANNOTATION, DISTRIBUTION_ANNOTATION, CALICO_ANNOTATION, CILIUM_ANNOTATION];
  return OTHER_ANNOTATIONS.has(key) || patterns.some((pattern) => pattern.test(key));
}

/** `kubectl describe` cuts a long list short, in the middle of a word. The whole words before the cut still count. */
function argumentsIn(list: string): string[] {
  return textsOf(tryJson(list) ?? tryJson(`${list.slice(0, list.lastIndexOf('","'))}"]`));
}

function trimAnnotation(key: string, value: string): string | undefined {
  if (!isNetworkAnnotation(key)) return undefined;
  if (key.endsWith('/node-args')) {
    const words = argumentsIn(value);
    const role = words.slice(0, 1).filter((word) => word === 'server' || word === 'agent');
    return JSON.stringify([...role, ...keepNetworkFlags(words)]);
  }
  if (key.endsWith('/node-env')) return JSON.stringify(keepStrings(tryJson(value), isNetworkVariable) ?? {});
  return containsMask(value) ? undefined : value;
}

/** k3s itself writes eight asterisks over the secrets among its arguments; that is no masked address. */
function hasMaskedAnnotation(annotations: unknown): boolean {
  const values = Object.values(keepStrings(annotations, isNetworkAnnotation) ?? {});
  return values.some((value) => containsMask(value.replaceAll('"********"', '')));
}

function conditionOf(status: JsonObject, type: string): boolean | undefined {
  const condition = objectsOf(status.conditions).find((candidate) => candidate.type === type);
  return condition && textOf(condition.status)?.toLowerCase() === 'true';
}

export function trimNode(node: unknown): KubeNode {
  const metadata = metadataOf(node);
  const spec = objectOf(objectOf(node).spec);
  const status = objectOf(objectOf(node).status);
  const info = objectOf(status.nodeInfo);
  const infoText = (key: string): string | undefined => textOf(info[key]) || undefined;
  const labels = keepStrings(metadata.labels, (key) => LABELS.has(key) || key.startsWith('node-role.kubernetes.io/'));

  const addressesOf = (type: string): (string | undefined)[] =>
    objectsOf(status.addresses)
      .filter((entry) => entry.type === type)
      .map((entry) => unlessMasked(() => toAddress(entry.address)));
  const internalIps = addressesOf('InternalIP');
  const externalIps = addressesOf('ExternalIP');
  const podCidrs = textsOf(spec.podCIDRs ?? [spec.podCIDR])
    .filter(Boolean)
    .map((cidr) => unlessMasked(() => toCidr(cidr)));
  const known = (values: (string | undefined)[]): string[] => [
    ...new Set(values.filter((value) => value !== undefined)),
  ];

  return defined({
    name: nameOf(node),
    uid: textOf(metadata.uid),
    createdAt: creationTimeOf(node),
    deleting: marker(metadata.deletionTimestamp),
    unschedulable: marker(spec.unschedulable),
    ready: conditionOf(status, 'Ready'),
    networkUnavailable: conditionOf(status, 'NetworkUnavailable'),
    os: infoText('operatingSystem') ?? labels?.['kubernetes.io/os'],
    bootId: infoText('bootID'),
    provider: /^([\w-]+):\/\//.exec(textOf(spec.providerID) ?? '')?.[1],
    internalIps: known(internalIps),
    externalIps: known(externalIps),
    podCidrs: known(podCidrs),
    versions: defined({
      kubelet: infoText('kubeletVersion'),
      kernel: infoText('kernelVersion'),
      os: infoText('osImage'),
      runtime: infoText('containerRuntimeVersion'),
    }),
    taints: unlessEmpty(known(objectsOf(spec.taints).map((taint) => textOf(taint.key))).sort()),
    labels,
    annotations: trimStrings(metadata.annotations, trimAnnotation),
    masked: marker(
      [internalIps, externalIps, podCidrs].flat().includes(undefined) || hasMaskedAnnotation(metadata.annotations),
    ),
  });
}
