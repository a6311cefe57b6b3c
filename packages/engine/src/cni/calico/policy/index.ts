import {
  ADMIN_GROUP,
  DEFAULT_TIER,
  type Enforcer,
  isNetworkPolicy,
  NAMESPACE_NAME,
  notItsKind,
  type Opening,
  opaque,
  readAdminPolicy,
  readNetworkPolicy,
} from '../../../policy/index.ts';
import { asText, type ClusterView, plainVersion, resourcesOf } from '../../../view/index.ts';
import { agentVersion, isBefore } from '../../shared/version.ts';
import { readCalicoPolicy } from './rules.ts';

/** The release that began to enforce each admin kind. */
const ADMIN_KINDS_SINCE = new Map([
  ['AdminNetworkPolicy', '3.29.0'],
  ['BaselineAdminNetworkPolicy', '3.30.0'],
  ['ClusterNetworkPolicy', '3.32.0'],
]);

const POLICIES_IN_ETCD = opaque(
  { group: 'projectcalico.org', kind: 'GlobalNetworkPolicy', name: '*', spec: {} },
  { doubt: 'this Calico keeps its own policies in etcd, where podpath cannot read them' },
  ({ kind }) => kind === 'pod',
);

function keepsPoliciesInEtcd(view: ClusterView): boolean {
  const stores = view
    .entries('daemonSets')
    ?.flatMap(({ containers = [] }) => containers.map(({ env }) => env?.DATASTORE_TYPE));
  return stores?.includes('etcdv3') ?? false;
}

function selectorFor(labels: Record<string, string>): string {
  const terms = Object.entries(labels).map(([key, value]) => `${key} == '${value}'`);
  return terms.join(' && ') || 'all()';
}

/** A policy just ahead of the one that denies, in its tier. */
function propose({ name, direction, subject, peer, protocol, port, blocker }: Opening): object | undefined {
  const { tier } = blocker;
  if (tier.tiesAreOpen || ('ranges' in peer && peer.ranges.length === 0)) return undefined;
  const entity =
    'ranges' in peer
      ? { nets: peer.ranges }
      : { namespaceSelector: selectorFor({ [NAMESPACE_NAME]: peer.namespace }), selector: selectorFor(peer.labels) };
  const ports = port === undefined ? {} : { ports: [port] };
  const ends =
    direction === 'ingress' ? { source: entity, destination: ports } : { destination: { ...entity, ...ports } };
  return {
    apiVersion: 'projectcalico.org/v3',
    kind: 'NetworkPolicy',
    metadata: { name: tier === DEFAULT_TIER ? name : `${tier.name}.${name}`, namespace: subject.namespace },
    spec: {
      ...(tier === DEFAULT_TIER ? {} : { tier: tier.name }),
      order: Number.isFinite(blocker.order) ? blocker.order - 1 : DEFAULT_TIER.order,
      selector: selectorFor(subject.labels),
      types: [direction === 'ingress' ? 'Ingress' : 'Egress'],
      [direction]: [{ action: 'Allow', protocol: protocol.toUpperCase(), ...ends }],
    },
  };
}

export function calicoEnforcer(view: ClusterView): Enforcer {
  const recorded = plainVersion(asText(resourcesOf(view, 'ClusterInformation')[0]?.spec.calicoVersion));
  const version = agentVersion(view, /calico[/-]node|hardened-calico/) ?? recorded;
  const read: Enforcer['read'] = (policy, related) => {
    if (policy.group === 'projectcalico.org') return readCalicoPolicy(policy, related);
    if (isNetworkPolicy(policy)) return readNetworkPolicy(policy);
    const since = policy.group === ADMIN_GROUP ? ADMIN_KINDS_SINCE.get(policy.kind) : undefined;
    if (since === undefined) return notItsKind('Calico', policy);
    if (!isBefore(version, since)) return readAdminPolicy(policy);
    return { unenforced: `Calico enforces ${policy.kind} from ${since}, and this is ${version}` };
  };
  const standing = keepsPoliciesInEtcd(view) ? [POLICIES_IN_ETCD] : [];
  return { title: 'Calico', key: `Calico ${version} ${standing.length}`, read, standing, propose };
}
