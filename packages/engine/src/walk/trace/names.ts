// What people type for an end of a trace, looked up in the cluster.
import type { KubePod, KubeService, KubeWorkload, ServicePort } from '@podpath/snapshot/wire';
import { type Party, type Placement, podParty, runningPod, workloadParty, workloadsByName } from '../../reach/index.ts';
import {
  type ClusterView,
  contains,
  distinct,
  formatIp,
  isProbePod,
  listOf,
  type NodeView,
  parseIp,
} from '../../view/index.ts';
import { hostAddresses, hostOwner, podOwner } from '../owners.ts';
import { podAddressOn } from '../pods.ts';
import { TraceError } from './error.ts';
import { placeOf, standInAddresses } from './workloads.ts';

/** An end before its IP family is chosen. `port` is as typed: a number, or the name of a service's port. */
export type Named = {
  addresses: string[];
  port?: string;
  /** Who it is to policies, where its address would not say. */
  party?: Party;
  /** The ports that it says it serves. */
  declared?: readonly ServicePort[];
  /** A sentence on what was assumed. */
  note?: string;
} & (
  | { kind: 'pod'; node: string; defaultPort?: number }
  /** With `isAnyAddress`, a sender's route chooses its address. */
  | { kind: 'host'; node: string; isAnyAddress: boolean }
  | { kind: 'service'; service?: KubeService }
  | { kind: 'outside' }
);

/** The longest namespace, name and port, with a prefix. */
const MAX_LENGTH = 400;
const FORMS =
  'NODE, host:NODE, NAMESPACE/NAME[:PORT] (a service, pod or workload), a DNS name of the cluster, or ADDRESS[:PORT]';
const END = /^(?:(host|pod|service|workload):(?!\d+$))?(?:\[([^\]]+)\]|([^:@]+))(?:@([^:@]+))?(?::([\w-]+))?$/;
const POD_DNS_NAME = /^([\da-f-]+)\.[a-z\d-]+\.pod(?:\.|$)/;

/** What stands around a name. */
interface Ask {
  isSource: boolean;
  prefix?: string;
  node?: string;
}

function byAddress(view: ClusterView, address: string): Named {
  const addresses = [address];
  const host = hostOwner(view, address);
  if (host) return { kind: 'host', node: host.name, addresses, isAnyAddress: false };
  const service = view
    .entries('services')
    ?.find(({ clusterIps, externalIps = [] }) => [...clusterIps, ...externalIps].includes(address));
  const isInServiceRange = view.entries('info')?.[0]?.serviceCidrs?.some((range) => contains(range, address));
  if (service || isInServiceRange) return { kind: 'service', service, addresses };
  const node = podOwner(view, address);
  return node ? { kind: 'pod', node: node.name, addresses } : { kind: 'outside', addresses };
}

function hostOf(node: NodeView): Named {
  return { kind: 'host', node: node.name, addresses: hostAddresses(node), isAnyAddress: true };
}

function probePodOf(view: ClusterView, node: NodeView): Named {
  const pods = view.podsOn(node.name)?.filter(({ hostNetwork }) => !hostNetwork) ?? [];
  const probe = pods.find(isProbePod);
  const others = [...(probe ? [probe] : []), ...pods].flatMap(({ ips }) => ips);
  const addresses = distinct([podAddressOn(node, 4, others), podAddressOn(node, 6, others)]);
  if (addresses.length === 0) {
    throw new TraceError(
      'not-found',
      `no pod or pod range is known on ${node.name}; name a pod's address, or host:${node.name}`,
    );
  }
  const declared = probe && podParty(view, probe).workloads[0]?.ports;
  return { kind: 'pod', node: node.name, addresses, declared, defaultPort: node.entries('probe')?.[0]?.podPort };
}

function nodeNamed(view: ClusterView, name: string): NodeView {
  const node = view.node(name);
  if (node) return node;
  const known =
    view.nodes.length > 0
      ? `the cluster has ${listOf(
          view.nodes.map((node) => node.name),
          5,
        )}`
      : 'no node has reported';
  throw new TraceError('not-found', `there is no node "${name}": ${known}. An end is ${FORMS}`);
}

/** With no `place`, an address of the node's pod range stands in for a pod's. */
function podOfWorkload(
  view: ClusterView,
  workloads: readonly KubeWorkload[],
  place: Placement | undefined,
  ask: Ask,
): Named {
  const [first] = workloads;
  const usual = view.nodes.filter((node) => node.os === 'linux' && node.fresh);
  const node = nodeNamed(
    view,
    place?.node ?? ask.node ?? ((ask.isSource ? usual[0] : usual.at(-1)) ?? view.nodes[0])?.name ?? '',
  );
  const party = workloadParty(view, workloads, { node: node.name, addresses: place?.addresses });
  const isPlaced = place?.node !== undefined && Boolean(place.addresses?.length);
  const note = isPlaced
    ? undefined
    : `No address of a pod of ${party.name} is known, so one on ${node.name} stands in${ask.node ? '' : '; add @NODE to choose the node'}.`;
  if (first?.hostNetwork) return { ...hostOf(node), party, note };
  const addresses = isPlaced ? [...(place.addresses ?? [])] : standInAddresses(view, node);
  if (addresses.length === 0) throw new TraceError('not-found', `no pod of ${party.name} is known; name its address`);
  return { kind: 'pod', node: node.name, addresses, party, note, declared: first?.ports };
}

function listedPod(view: ClusterView, pod: KubePod): Named {
  const path = `${pod.namespace}/${pod.name}`;
  if (!pod.node || pod.ips.length === 0) throw new TraceError('invalid', `pod ${path} has no address (${pod.status})`);
  if (pod.hostNetwork) return hostOf(nodeNamed(view, pod.node));
  const party = podParty(view, pod);
  return { kind: 'pod', node: pod.node, addresses: pod.ips, party, declared: party.workloads[0]?.ports };
}

/** A headless service's name resolves to its pods. `host` is the name of one of them. */
function podBehind(view: ClusterView, service: KubeService, host?: string): Named {
  const path = `${service.namespace}/${service.name}`;
  if (service.type === 'ExternalName')
    throw new TraceError(
      'invalid',
      `service ${path} is an alias for an outside name; give the address that it resolves to`,
    );
  const endpoints = view
    .entries('endpointSlices')
    ?.flatMap((slice) =>
      slice.namespace === service.namespace && slice.service === service.name ? slice.endpoints : [],
    );
  const found = endpoints?.find(({ ready, pod }) => ready && (host === undefined || pod === host));
  if (found) return { ...byAddress(view, found.address), declared: service.ports };
  if (!endpoints) throw new TraceError('invalid', `service ${path} has no cluster address; name one of its pods`);
  throw new TraceError(
    'not-found',
    `service ${path} has no ready pod${host ? ` called ${host}` : ''}, so its name does not resolve`,
  );
}

function byObjectName(view: ClusterView, path: string, ask: Ask): Named {
  const { prefix, isSource } = ask;
  const wants = (kind: string): boolean => prefix === undefined || prefix === kind;
  const isNamed = ({ namespace, name }: { namespace: string; name: string }): boolean =>
    `${namespace}/${name}` === path;
  const pod = wants('pod') ? view.entries('pods')?.find(isNamed) : undefined;
  const workloads = wants('workload') ? workloadsByName(view).get(path) : undefined;
  // A service cannot send, so as a source its name means the pod or workload that shares it.
  const service =
    wants('service') && !(isSource && (pod || workloads)) ? view.entries('services')?.find(isNamed) : undefined;
  if (pod && service && !workloads)
    throw new TraceError('invalid', `${path} is both a pod and a service; write pod:${path} or service:${path}`);
  if (service?.clusterIps.length === 0) return podBehind(view, service);
  if (service) return { kind: 'service', service, addresses: service.clusterIps };
  if (pod) return listedPod(view, pod);
  if (workloads) return podOfWorkload(view, workloads, placeOf(view, workloads, ask.node), ask);
  const running = wants('pod') ? runningPod(view, path) : undefined;
  if (running) return podOfWorkload(view, running.workloads, running, ask);
  const hint =
    prefix === 'service' || view.entries('workloads')
      ? ''
      : '. Workloads were not collected: name a pod by its address';
  throw new TraceError('not-found', `no ${prefix ?? 'pod or service'} ${path} is known${hint}`);
}

/** `SERVICE.NAMESPACE`, with or without `.svc` and the cluster's domain, or `POD.SERVICE.NAMESPACE.svc…`. */
function byDnsName(view: ClusterView, name: string): Named | undefined {
  const [, dashed] = POD_DNS_NAME.exec(name) ?? [];
  const ip =
    dashed === undefined ? undefined : (parseIp(dashed.replaceAll('-', '.')) ?? parseIp(dashed.replaceAll('-', ':')));
  if (ip) return byAddress(view, formatIp(ip));
  const [labels = '', domain] = name.toLowerCase().split(/\.svc(?=\.|$)/);
  const [namespace, own, host, ...more] = labels.split('.').reverse();
  const service = view.entries('services')?.find((one) => one.namespace === namespace && one.name === own);
  if (service && more.length === 0) {
    const isOfPods = host !== undefined || service.clusterIps.length === 0;
    return isOfPods ? podBehind(view, service, host) : { kind: 'service', service, addresses: service.clusterIps };
  }
  if (domain === undefined) return undefined;
  throw new TraceError('not-found', `no service ${namespace}/${own} is known, so ${name} does not resolve`);
}

function byName(view: ClusterView, name: string, ask: Ask): Named {
  if (ask.prefix === 'host') return hostOf(nodeNamed(view, name));
  if (ask.prefix || name.includes('/')) return byObjectName(view, name, ask);
  if (ask.node !== undefined) throw new TraceError('invalid', '@NODE belongs after a workload or a pod');
  if (view.node(name)) return probePodOf(view, nodeNamed(view, name));
  const ip = parseIp(name);
  return ip ? byAddress(view, formatIp(ip)) : (byDnsName(view, name) ?? probePodOf(view, nodeNamed(view, name)));
}

export function lookUpEnd(view: ClusterView, typed: string, isSource: boolean): Named {
  const text = typed.trim();
  if (text.length > MAX_LENGTH)
    throw new TraceError('invalid', `an end of a trace has at most ${MAX_LENGTH} characters`);
  if (parseIp(text)) return byName(view, text, { isSource });
  const [, prefix, bracketed, name = bracketed, node, port] = END.exec(text) ?? [];
  if (name === undefined) throw new TraceError('invalid', `"${text}" is not one of ${FORMS}`);
  return { ...byName(view, name, { prefix, node, isSource }), port };
}
