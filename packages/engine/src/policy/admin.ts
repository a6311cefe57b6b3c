// The kinds of policy.networking.k8s.io: AdminNetworkPolicy and BaselineAdminNetworkPolicy, and ClusterNetworkPolicy,
// which replaces both.
import type { KubePolicy } from '@podpath/snapshot/wire';
import { opaque } from './doubtful.ts';
import {
  type Action,
  ADMIN_TIER,
  BASELINE_TIER,
  type Direction,
  type PeerTest,
  type Policy,
  type PolicyRule,
  type PortTest,
  refOf,
  type Stance,
} from './model.ts';
import { isSet, itemsOf, shape, specOf, unreadable, wordOf } from './spec.ts';
import { anyPeer, anyPort, inRanges, labelSelector, namedByDomain, onProtocol, podsSelected, portIs } from './tests.ts';

export const ADMIN_GROUP = 'policy.networking.k8s.io';

const ACTIONS = new Map<unknown, Action>([
  ['Allow', 'allow'],
  ['Accept', 'allow'],
  ['Deny', 'deny'],
  ['Pass', 'pass'],
]);

const flawInSpec = shape('tier priority subject{} ingress[] egress[]');
const flawInRule = shape('name action from[] to[] ports[] protocols[]');
const flawInPeer = shape('namespaces{} pods{} nodes{} networks[] domainNames[]');
const flawInPods = shape('namespaceSelector{} podSelector{}');
const flawInPort = shape('portNumber{} portRange{} namedPort tcp{} udp{} sctp{} destinationNamedPort');

function podsOf(peer: unknown): Policy['selects'] {
  const { namespaces, pods } = specOf(peer);
  const flaw = flawInPeer(peer) ?? flawInPods(pods);
  if (flaw || (!isSet(namespaces) && !isSet(pods))) return () => flaw ?? unreadable('a subject or peer that is empty');
  return podsSelected(namespaces ?? specOf(pods).namespaceSelector, specOf(pods).podSelector);
}

function peerTest(peer: unknown): PeerTest {
  const { nodes, networks, domainNames } = specOf(peer);
  if (isSet(networks) && !flawInPeer(peer)) return inRanges(itemsOf(networks));
  if (isSet(domainNames)) return namedByDomain;
  if (!isSet(nodes)) return podsOf(peer);
  const selects = labelSelector(nodes);
  return (end) => end.kind === 'node' && selects(end.labels);
}

function portTest(entry: unknown): PortTest {
  const fields = specOf(entry);
  const flaw = flawInPort(entry);
  if (flaw) return () => flaw;
  const name = fields.namedPort ?? fields.destinationNamedPort;
  if (isSet(name)) return portIs(name);
  const own = ['tcp', 'udp', 'sctp'].find((protocol) => isSet(fields[protocol]));
  if (own) {
    const { number, range } = specOf(specOf(fields[own]).destinationPort);
    return onProtocol(own, portIs(number ?? specOf(range).start, specOf(range).end));
  }
  const { protocol, port, start, end } = specOf(fields.portNumber ?? fields.portRange);
  return isSet(port ?? start) ? onProtocol(protocol, portIs(port ?? start, end)) : () => unreadable('an empty port');
}

function rulesOf(direction: Direction, rule: unknown, index: number): PolicyRule[] {
  const { action: word, from, to, ports, protocols } = specOf(rule);
  const path = `${direction}[${index}]`;
  const action = ACTIONS.get(word);
  const flaw = flawInRule(rule) ?? (action ? undefined : unreadable(`the action ${wordOf(word)}`));
  if (flaw) return (action ? [action] : [...ACTIONS.values()]).map((any) => ({ path, action: any, peer: () => flaw }));
  const portTests = itemsOf(ports ?? protocols).map(portTest);
  const peer = anyPeer(itemsOf(direction === 'ingress' ? from : to).map(peerTest));
  return action ? [{ path, action, peer, port: portTests.length > 0 ? anyPort(portTests) : undefined }] : [];
}

export function readAdminPolicy(source: KubePolicy): Policy[] {
  const { kind, spec } = source;
  const selects = podsOf(spec.subject);
  const tierIsOdd = kind === 'ClusterNetworkPolicy' && spec.tier !== 'Admin' && spec.tier !== 'Baseline';
  const flaw = flawInSpec(spec) ?? (tierIsOdd ? unreadable(`the tier ${wordOf(spec.tier)}`) : undefined);
  if (flaw) return [opaque(source, flaw, selects)];
  const tier = kind === 'BaselineAdminNetworkPolicy' || spec.tier === 'Baseline' ? BASELINE_TIER : ADMIN_TIER;
  const stanceOn = (direction: Direction): Stance => ({
    isolates: false,
    rules: itemsOf(spec[direction]).flatMap((rule, index) => rulesOf(direction, rule, index)),
  });
  const order = Number(spec.priority) || 0;
  return [{ ref: refOf(source), tier, order, selects, ingress: stanceOn('ingress'), egress: stanceOn('egress') }];
}
