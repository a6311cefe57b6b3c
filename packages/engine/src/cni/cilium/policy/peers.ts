// Cilium filters by identity, not by address. A pod's identity is its labels with a few added. Nodes and the world
// outside have reserved identities, and a range matches only what has no identity of its own.
import type { KubePolicy } from '@podpath/snapshot/wire';
import {
  anyPeer,
  areOnOneNode,
  both,
  type End,
  either,
  type Identity,
  inRanges,
  isSet,
  itemsOf,
  type Labels,
  labelSelector,
  labelsFrom,
  type Match,
  NO_SERVICES,
  namedByDomain,
  type PeerTest,
  type RangeTest,
  shape,
  some,
  specOf,
  standsBehind,
  type Traffic,
  unreadable,
  wordOf,
} from '../../../policy/index.ts';

export const POD_NAMESPACE = 'io.kubernetes.pod.namespace';
const NAMESPACE_LABELS = 'io.cilium.k8s.namespace.labels.';

/** The agent's settings that change what a policy means. */
export interface CiliumSettings {
  clusterName: string | undefined;
  rangesMatchNodes: boolean;
  hasHostFirewall: boolean;
  /** From 1.17, `toServices` also works for a service with a selector. */
  servicesSelectPods: boolean;
  /** From 1.19, a selector that names no cluster matches only pods of its own. */
  selectsOwnCluster: boolean;
}

/** What the rules of one policy are read with. */
export interface Scope extends CiliumSettings {
  namespace: string | undefined;
  related: readonly KubePolicy[];
}

const withoutSource = (key: string): string => key.replace(/^(?:k8s|any)[:.]/, '');

export function podLabels(identity: Identity, { clusterName }: CiliumSettings): Labels {
  return (written) => {
    const key = withoutSource(written);
    if (key === POD_NAMESPACE) return identity.namespace;
    if (key === 'io.cilium.k8s.policy.serviceaccount') return identity.serviceAccount;
    if (key === 'io.cilium.k8s.policy.cluster') return clusterName ?? { doubt: "Cilium's cluster name is not known" };
    const ofNamespace = key.startsWith(NAMESPACE_LABELS);
    return ofNamespace ? identity.namespaceLabels(key.slice(NAMESPACE_LABELS.length)) : identity.labels(key);
  };
}

export function nodeLabels(labels: Labels): Labels {
  return (key) => labels(key.replace(/^(?:k8s|any|node):/, ''));
}

function isApiServer(peer: End, traffic: Traffic): Match {
  if (peer.kind === 'pod') return false;
  const services = traffic.view.entries('services');
  const service = services?.find(({ namespace, name }) => namespace === 'default' && name === 'kubernetes');
  return service ? standsBehind(service, peer, traffic) : { doubt: "the API server's addresses were not collected" };
}

const isWorld = (peer: End): boolean => peer.kind === 'outside';
const never = (): boolean => false;

const ENTITIES = new Map<string, PeerTest>([
  ['all', () => true],
  ['world', isWorld],
  ['world-ipv4', (peer, { family }) => isWorld(peer) && family === 4],
  ['world-ipv6', (peer, { family }) => isWorld(peer) && family === 6],
  ['cluster', (peer, traffic) => !isWorld(peer) || isApiServer(peer, traffic) === true],
  ['host', (peer, traffic) => peer.kind === 'node' && areOnOneNode(traffic)],
  ['remote-node', (peer, traffic) => peer.kind === 'node' && !areOnOneNode(traffic)],
  ['kube-apiserver', isApiServer],
  ...['none', 'init', 'health', 'ingress', 'unmanaged'].map((name): [string, PeerTest] => [name, never]),
]);

function entity(name: unknown): PeerTest {
  return ENTITIES.get(wordOf(name)) ?? (() => unreadable(`the entity ${wordOf(name)}`));
}

function keysOf(selector: unknown): string[] {
  const { matchLabels, matchExpressions } = specOf(selector);
  const keys = [
    ...Object.keys(specOf(matchLabels)),
    ...itemsOf(matchExpressions).map((one) => wordOf(specOf(one).key)),
  ];
  return keys.map(withoutSource);
}

/** A selector that says nothing of namespaces means the policy's own, or in a cluster-wide policy any. */
export function endpoints(selector: unknown, scope: Scope): PeerTest {
  const keys = keysOf(selector);
  const selects = labelSelector(selector);
  const isReserved = keys.some((key) => key.startsWith('reserved:'));
  const namesNamespaces = keys.some(
    (key) => key === POD_NAMESPACE || (scope.namespace !== undefined && key.startsWith(NAMESPACE_LABELS)),
  );
  return (peer, traffic) => {
    if (peer.kind === 'pod') {
      const isInScope = isReserved || namesNamespaces || [undefined, peer.identity.namespace].includes(scope.namespace);
      return isInScope && selects(podLabels(peer.identity, scope));
    }
    // With only `NotIn` or `DoesNotExist` on the namespace, a selector also matches ends that have no namespace.
    if (!isReserved && (!namesNamespaces || scope.selectsOwnCluster)) return false;
    return selects((key) => {
      const holds = key.startsWith('reserved:') && entity(key.slice('reserved:'.length))(peer, traffic);
      return typeof holds === 'object' ? holds : holds ? '' : undefined;
    });
  };
}

export function rangeTestUnder({ rangesMatchNodes }: CiliumSettings): RangeTest {
  return (ranges, except) => {
    const test = inRanges(ranges, except);
    return (peer, traffic) => (isWorld(peer) || (rangesMatchNodes && peer.kind === 'node')) && test(peer, traffic);
  };
}

const flawInRangeSet = shape('cidr except[] cidrGroupRef cidrGroupSelector{}');

function rangeSet(entry: unknown, scope: Scope): PeerTest {
  const flaw = flawInRangeSet(entry);
  if (flaw) return () => flaw;
  const { cidr, except, cidrGroupRef, cidrGroupSelector } = specOf(entry);
  const inRange = rangeTestUnder(scope);
  if (isSet(cidr)) return inRange([cidr], itemsOf(except));
  const selects = labelSelector(cidrGroupSelector);
  const groups = scope.related
    .filter(({ kind }) => kind === 'CiliumCIDRGroup')
    .filter(({ name, labels }) => (isSet(cidrGroupRef) ? name === cidrGroupRef : selects(labelsFrom(labels)) === true));
  if (groups.length === 0) return (peer) => isWorld(peer) && { doubt: 'its CiliumCIDRGroup was not collected' };
  return inRange(
    groups.flatMap(({ spec }) => itemsOf(spec.externalCIDRs)),
    itemsOf(except),
  );
}

function service(entry: unknown, scope: Scope): PeerTest {
  const { k8sService, k8sServiceSelector } = specOf(entry);
  const { serviceName, namespace } = specOf(k8sService ?? k8sServiceSelector);
  const byLabel: Match = { doubt: 'it selects services by labels, which podpath does not collect' };
  const tooOld: Match = { doubt: 'before Cilium 1.17, toServices is meant for services without a selector' };
  return (peer, traffic) => {
    const services = traffic.view.entries('services');
    if (!services) return NO_SERVICES;
    const named = services.filter(
      (one) => (!namespace || one.namespace === namespace) && (!k8sService || one.name === serviceName),
    );
    const works = either(peer.kind !== 'pod' || scope.servicesSelectPods, tooOld);
    return both(
      some(named, (one) => standsBehind(one, peer, traffic)),
      both(works, isSet(k8sService) || byLabel),
    );
  };
}

function nodes(selector: unknown): PeerTest {
  const selects = labelSelector(selector);
  return (peer, traffic) => peer.kind === 'node' && !areOnOneNode(traffic) && selects(nodeLabels(peer.labels));
}

/** By what follows `from` or `to` in the field's name. */
const PEER_FIELDS: Record<string, (entry: unknown, scope: Scope) => PeerTest> = {
  Endpoints: endpoints,
  Entities: entity,
  CIDR: (range, scope) => rangeTestUnder(scope)([range]),
  CIDRSet: rangeSet,
  Nodes: nodes,
  Services: service,
  FQDNs: () => namedByDomain,
  Groups: () => (peer) => isWorld(peer) && { doubt: "it names a cloud's security groups, which podpath cannot see" },
};

export const PEER_FIELD_NAMES: readonly string[] = Object.keys(PEER_FIELDS);

/** Undefined if the rule has no field for peers. A field with an empty list matches none. */
export function peersOf(rule: unknown, prefix: 'from' | 'to', scope: Scope): PeerTest | undefined {
  const fields = Object.entries(PEER_FIELDS)
    .map(([name, read]) => ({ entries: specOf(rule)[prefix + name], read }))
    .filter(({ entries }) => isSet(entries));
  if (fields.filter(({ entries }) => itemsOf(entries).length > 0).length > 1) {
    return () => ({ doubt: 'it has two kinds of peer in one rule, for which Cilium refuses the whole policy' });
  }
  const tests = fields.flatMap(({ entries, read }) => itemsOf(entries).map((entry) => read(entry, scope)));
  return fields.length > 0 ? anyPeer(tests) : undefined;
}
