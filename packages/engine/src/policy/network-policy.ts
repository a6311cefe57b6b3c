// NetworkPolicy of networking.k8s.io.
import type { KubePolicy } from '@podpath/snapshot/wire';
import { opaque } from './doubtful.ts';
import {
  DEFAULT_TIER,
  type Direction,
  type Opening,
  type PeerTest,
  type Policy,
  type PolicyRule,
  type PortTest,
  refOf,
  type Stance,
} from './model.ts';
import { isSet, itemsOf, shape, specOf, unreadable, wordOf } from './spec.ts';
import { anyPeer, anyPort, inRanges, isPodWhere, labelSelector, onProtocol, podsSelected, portIs } from './tests.ts';

/** Calico gives every NetworkPolicy this order. Where nothing else has one, it makes no difference. */
export const NETWORK_POLICY_ORDER = 1_000;

export const NAMESPACE_NAME = 'kubernetes.io/metadata.name';

const PEERS_FIELD = { ingress: 'from', egress: 'to' } as const;
const POLICY_TYPE = { ingress: 'Ingress', egress: 'Egress' } as const;

const flawInSpec = shape('podSelector{} policyTypes[] ingress[] egress[]');
const flawInRule = { ingress: shape('from[] ports[]'), egress: shape('to[] ports[]') };
const flawInPeer = shape('podSelector{} namespaceSelector{} ipBlock{}');
const flawInBlock = shape('cidr except[]');
const flawInPort = shape('protocol port endPort');

/** Kubernetes leaves it to the enforcer which ends an `ipBlock` can match. */
export type RangeTest = typeof inRanges;

function podsOf(namespace: string | undefined, podSelector: unknown): Policy['selects'] {
  const selects = labelSelector(podSelector);
  return isPodWhere((identity) => identity.namespace === namespace && selects(identity.labels));
}

function peerTest(peer: unknown, namespace: string | undefined, inBlock: RangeTest): PeerTest {
  const { podSelector, namespaceSelector, ipBlock } = specOf(peer);
  const flaw = flawInPeer(peer) ?? flawInBlock(ipBlock);
  if (flaw) return () => flaw;
  if (isSet(ipBlock)) return inBlock([specOf(ipBlock).cidr], itemsOf(specOf(ipBlock).except));
  if (isSet(namespaceSelector)) return podsSelected(namespaceSelector, podSelector);
  return isSet(podSelector) ? podsOf(namespace, podSelector) : () => unreadable('a peer that is empty');
}

function portTest(entry: unknown): PortTest {
  const { protocol, port, endPort } = specOf(entry);
  const flaw = flawInPort(entry);
  return flaw ? () => flaw : onProtocol(protocol, portIs(port, endPort));
}

export function readNetworkPolicy(source: KubePolicy, inBlock: RangeTest = inRanges): Policy[] {
  const { spec, namespace } = source;
  const selects = podsOf(namespace, spec.podSelector);
  const declared = itemsOf(spec.policyTypes).map(wordOf);
  const oddType = declared.find((type) => type !== 'Ingress' && type !== 'Egress');
  const flaw = flawInSpec(spec) ?? (oddType === undefined ? undefined : unreadable(`the policy type ${oddType}`));
  if (flaw) return [opaque(source, flaw, selects, DEFAULT_TIER)];

  // The API server fills these in, so only a proposed policy lacks them.
  const usual = itemsOf(spec.egress).length > 0 ? ['Ingress', 'Egress'] : ['Ingress'];
  const types = declared.length > 0 ? declared : usual;
  const ruleOf = (direction: Direction, rule: unknown, index: number): PolicyRule => {
    const doubt = flawInRule[direction](rule);
    const peers = itemsOf(specOf(rule)[PEERS_FIELD[direction]]).map((peer) => peerTest(peer, namespace, inBlock));
    const ports = itemsOf(specOf(rule).ports).map(portTest);
    const peer = peers.length > 0 ? anyPeer(peers) : undefined;
    const port = ports.length > 0 ? anyPort(ports) : undefined;
    return { path: `${direction}[${index}]`, action: 'allow', peer: doubt ? () => doubt : peer, port };
  };
  const stanceOn = (direction: Direction): Stance | undefined =>
    types.includes(POLICY_TYPE[direction])
      ? { isolates: true, rules: itemsOf(spec[direction]).map((rule, index) => ruleOf(direction, rule, index)) }
      : undefined;
  const [ingress, egress] = [stanceOn('ingress'), stanceOn('egress')];
  return [{ ref: refOf(source), namespace, tier: DEFAULT_TIER, order: NETWORK_POLICY_ORDER, selects, ingress, egress }];
}

/** Undefined for ICMP, which a NetworkPolicy cannot name. */
export function proposeNetworkPolicy({ name, direction, subject, peer, protocol, port }: Opening): object | undefined {
  if (protocol === 'icmp') return undefined;
  const elsewhere = (namespace: string): object =>
    namespace === subject.namespace ? {} : { namespaceSelector: { matchLabels: { [NAMESPACE_NAME]: namespace } } };
  const peers =
    'ranges' in peer
      ? peer.ranges.map((cidr) => ({ ipBlock: { cidr } }))
      : [{ ...elsewhere(peer.namespace), podSelector: { matchLabels: peer.labels } }];
  // A rule without peers would admit everyone.
  if (peers.length === 0) return undefined;
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name, namespace: subject.namespace },
    spec: {
      podSelector: { matchLabels: subject.labels },
      policyTypes: [POLICY_TYPE[direction]],
      [direction]: [{ [PEERS_FIELD[direction]]: peers, ports: [{ protocol: protocol.toUpperCase(), port }] }],
    },
  };
}
