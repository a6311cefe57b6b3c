// The ends of a connection, as the policy stage needs them.
import { controllerOf, type KubePod, type KubeWorkload } from '@podpath/snapshot/wire';
import { cniOf } from '../cni/index.ts';
import { type End, identityOf, type Labels, labelsFrom } from '../policy/index.ts';
import {
  type ClusterView,
  contains,
  distinct,
  formatIp,
  groupBy,
  memoize,
  type NodeView,
  parseIp,
} from '../view/index.ts';
import { type Placement, runningPod, runningPodAt } from './running-pods.ts';

/** A pod, a workload, a node or an address. It has several ends where a workload's pods differ in their labels. */
export interface Party {
  /** A workload's `NAMESPACE/NAME`, also for one of its pods; a node's name; or an address. */
  name: string;
  ends: readonly End[];
  /** The workload's entry for each end. Empty for a node or an address. */
  workloads: readonly KubeWorkload[];
}

export const nameOf = ({ namespace, name }: { namespace: string; name: string }): string => `${namespace}/${name}`;

const NO_WORKLOADS: readonly KubeWorkload[] = [];
const NO_PODS: readonly KubePod[] = [];

const groupedByName = memoize((workloads: readonly KubeWorkload[]) => groupBy(workloads, nameOf));
const podsByName = memoize((pods: readonly KubePod[]) => new Map(pods.map((pod) => [nameOf(pod), pod])));
const podsByAddress = memoize((pods: readonly KubePod[]) => {
  const live = pods.filter(
    ({ hostNetwork, status }) => !hostNetwork && !['Completed', 'Error', 'Evicted'].includes(status),
  );
  return new Map(live.flatMap((pod) => pod.ips.map((address) => [address, pod] as const)));
});

export function workloadsByName(view: ClusterView): ReadonlyMap<string, KubeWorkload[]> {
  return groupedByName(view.entries('workloads') ?? NO_WORKLOADS);
}

function podNamed(view: ClusterView, name: string): KubePod | undefined {
  return podsByName(view.entries('pods') ?? NO_PODS).get(name);
}

/** Only some of a node's labels are collected, so the absence of one proves nothing. */
function labelsOfNode(node: NodeView | undefined): Labels {
  const known = labelsFrom(node?.kube?.labels);
  return (key) => known(key) ?? { doubt: `podpath does not know the node's label ${key}` };
}

/** Towards pods on other nodes, a host may send from its tunnel's address. */
function addressesOfNode(view: ClusterView, node: NodeView): string[] {
  const cni = cniOf(view);
  const ofTunnel = cni.traits.tunnelHoldsAddress
    ? cni.families.map((family) => cni.attachment(node.name, family)?.tunnel?.address)
    : [];
  return distinct([...(node.kube?.internalIps ?? []), ...ofTunnel]);
}

const addressesOfAnyNode = memoize((view: ClusterView) => view.nodes.flatMap((node) => addressesOfNode(view, node)));

const rangesOfPods = memoize((view: ClusterView): readonly string[] => {
  const { podRanges, attachments } = cniOf(view);
  return podRanges.length > 0 ? podRanges : distinct(attachments.flatMap((attachment) => attachment.podRanges));
});

function hostEnd(view: ClusterView, name: string, { node: nodeName, addresses }: Placement): End {
  const node = view.node(nodeName);
  const usual = node ? addressesOfNode(view, node) : addressesOfAnyNode(view);
  return { kind: 'node', name, node: nodeName, addresses: addresses ?? usual, labels: labelsOfNode(node) };
}

/** `workloads` are entries of one name. Without a placement it stands for any pod of theirs, on any node. */
export function workloadParty(view: ClusterView, workloads: readonly KubeWorkload[], placement?: Placement): Party {
  const name = workloads[0] ? nameOf(workloads[0]) : '';
  const lone = !placement && workloads[0]?.kind === 'Pod' ? podNamed(view, name) : undefined;
  const { node, addresses } = placement ?? { node: lone?.node, addresses: lone?.ips };
  const places = addresses?.length ? addresses : rangesOfPods(view);
  const ends = workloads.map(
    (workload): End =>
      workload.hostNetwork
        ? hostEnd(view, name, { node })
        : { kind: 'pod', name, node, addresses: places, identity: identityOf(view, workload) },
  );
  return { name, ends, workloads };
}

export function podParty(view: ClusterView, pod: KubePod): Party {
  const { namespace, node, ips: addresses } = pod;
  const ofOwner = workloadsByName(view).get(nameOf({ namespace, name: controllerOf(pod.name, pod.owner).name }));
  const entries = ofOwner ?? runningPod(view, nameOf(pod))?.workloads ?? [];
  const fitting = entries.filter(({ labels }) =>
    Object.entries(pod.labels ?? {}).every(([key, value]) => labels[key] === value),
  );
  if (entries.length > 0) return workloadParty(view, fitting.length > 0 ? fitting : entries, { node, addresses });
  const name = nameOf(pod);
  const end: End = pod.hostNetwork ? hostEnd(view, name, { node }) : { kind: 'unseen', name, node, addresses };
  return { name, ends: [end], workloads: [] };
}

/** `path` is `NAMESPACE/POD`. */
export function runningPodParty(view: ClusterView, path: string): Party | undefined {
  const listed = podNamed(view, path);
  if (listed) return podParty(view, listed);
  const pod = runningPod(view, path);
  return pod && workloadParty(view, pod.workloads, pod);
}

/** With `address`, the one that the node sends from or is reached at. */
export function nodeParty(view: ClusterView, node: string, address?: string): Party {
  const addresses = address === undefined ? undefined : [address];
  return { name: node, ends: [hostEnd(view, node, { node, addresses })], workloads: [] };
}

function holderOf(view: ClusterView, address: string): Party | undefined {
  const pod = podsByAddress(view.entries('pods') ?? NO_PODS).get(address);
  if (pod) return podParty(view, pod);
  const holds = (node: NodeView): boolean =>
    addressesOfNode(view, node).includes(address) || node.kube?.externalIps.includes(address) === true;
  const node = view.nodes.find(holds);
  if (node) return nodeParty(view, node.name);
  const serving = runningPodAt(view, address);
  return serving && workloadParty(view, serving.workloads, serving);
}

/** Whatever holds the address: a pod, a node, or something outside. A service's address is not translated here. */
export function addressParty(view: ClusterView, typed: string): Party {
  const ip = parseIp(typed);
  const address = ip ? formatIp(ip) : typed;
  const addresses = [address];
  const holder = holderOf(view, address);
  if (holder) return { ...holder, name: typed, ends: holder.ends.map((end) => ({ ...end, addresses })) };
  const kind = rangesOfPods(view).some((range) => contains(range, address)) ? 'unseen' : 'outside';
  return { name: typed, ends: [{ kind, name: typed, addresses }], workloads: [] };
}

/** As `addressParty`, but a pod is named after its workload. */
export function partyAt(view: ClusterView, address: string): Party {
  const party = addressParty(view, address);
  const [workload] = party.workloads;
  return workload ? { ...party, name: nameOf(workload) } : party;
}
