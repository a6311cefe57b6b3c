// What people type for an end of a trace, looked up in the cluster.
import type { KubeService } from '@podpath/snapshot/wire';
import { type ClusterView, contains, distinct, formatIp, listOf, type NodeView, parseIp } from '../../view/index.ts';
import { hostAddresses, hostOwner, podOwner } from '../owners.ts';
import { podAddressOn } from '../pods.ts';
import { TraceError } from './error.ts';

/** An end before its IP family is chosen. `port` is as typed: a number, or the name of a service's port. */
export type Named = { addresses: string[]; port?: string } & (
  | { kind: 'pod'; node: string; defaultPort?: number }
  /** With `isAnyAddress`, a sender's route chooses its address. */
  | { kind: 'host'; node: string; isAnyAddress: boolean }
  | { kind: 'service'; service?: KubeService }
  | { kind: 'outside' }
);

/** The longest namespace, name and port, with a prefix. */
const MAX_LENGTH = 400;
const FORMS = 'NODE, host:NODE, NAMESPACE/POD, NAMESPACE/SERVICE[:PORT] or ADDRESS[:PORT]';
const END = /^(?:(host|pod|service):(?!\d+$))?(?:\[([^\]]+)\]|([^:]+))(?::([\w-]+))?$/;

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
  const others = view.podsOn(node.name)?.flatMap(({ hostNetwork, ips }) => (hostNetwork ? [] : ips));
  const addresses = distinct([podAddressOn(node, 4, others), podAddressOn(node, 6, others)]);
  if (addresses.length === 0) {
    throw new TraceError(
      'not-found',
      `no pod or pod range is known on ${node.name}; name a pod's address, or host:${node.name}`,
    );
  }
  return { kind: 'pod', node: node.name, addresses, defaultPort: node.entries('probe')?.[0]?.podPort };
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

function byObjectName(view: ClusterView, path: string, prefix: string | undefined): Named {
  const isNamed = ({ namespace, name }: { namespace: string; name: string }): boolean =>
    `${namespace}/${name}` === path;
  const pod = prefix === 'service' ? undefined : view.entries('pods')?.find(isNamed);
  const service = prefix === 'pod' ? undefined : view.entries('services')?.find(isNamed);
  if (pod && service)
    throw new TraceError('invalid', `${path} is both a pod and a service; write pod:${path} or service:${path}`);
  if (service?.clusterIps.length === 0)
    throw new TraceError('invalid', `service ${path} has no cluster address; name one of its pods`);
  if (service) return { kind: 'service', service, addresses: service.clusterIps };
  if (!pod) {
    const hint =
      prefix === 'service' ? '' : ". Reporters send only the network's own pods: name any other by its address";
    throw new TraceError('not-found', `no ${prefix ?? 'pod or service'} ${path} is known${hint}`);
  }
  if (!pod.node || pod.ips.length === 0) throw new TraceError('invalid', `pod ${path} has no address (${pod.status})`);
  return pod.hostNetwork ? hostOf(nodeNamed(view, pod.node)) : { kind: 'pod', node: pod.node, addresses: pod.ips };
}

function byName(view: ClusterView, name: string, prefix: string | undefined): Named {
  if (prefix === 'host') return hostOf(nodeNamed(view, name));
  if (prefix || name.includes('/')) return byObjectName(view, name, prefix);
  const ip = view.node(name) ? undefined : parseIp(name);
  return ip ? byAddress(view, formatIp(ip)) : probePodOf(view, nodeNamed(view, name));
}

export function lookUpEnd(view: ClusterView, typed: string): Named {
  const text = typed.trim();
  if (text.length > MAX_LENGTH)
    throw new TraceError('invalid', `an end of a trace has at most ${MAX_LENGTH} characters`);
  if (parseIp(text)) return byName(view, text, undefined);
  const [, prefix, bracketed, name = bracketed, port] = END.exec(text) ?? [];
  if (name === undefined) throw new TraceError('invalid', `"${text}" is not one of ${FORMS}`);
  return { ...byName(view, name, prefix), port };
}
