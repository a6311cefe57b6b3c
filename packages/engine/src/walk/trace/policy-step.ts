// Adds to a walk what the cluster's policy objects do with its request.
import { type Judgement, judge, nodeParty, type Party, partyAt, policiesOf, type Side } from '../../reach/index.ts';
import { type ClusterView, distinct, familyOf } from '../../view/index.ts';
import { hostOwner, podOwner } from '../owners.ts';
import type { Destination, Flow, Hop, Origin, Walk } from '../types.ts';
import { firstPacket } from '../walk.ts';

export interface JudgedWalk extends Walk {
  /** Absent where policies were not collected, or no pod is known to stand behind a service. */
  policy?: Judgement;
}

/** What the names in the question stood for, where an address alone would not say. */
export interface NamedParties {
  from?: Party;
  to?: Party;
}

const HOP_VERDICTS = { allowed: 'passed', denied: 'dropped', unknown: 'unknown' } as const;

function partyOf(view: ClusterView, end: Origin | Destination): Party {
  return end.kind === 'host' ? nodeParty(view, end.node, end.address) : partyAt(view, end.address);
}

/** The request's last hop, if it is the one that hands the packet over. */
function arrivalIn({ hops }: Walk): number | undefined {
  const last = hops.findLastIndex(({ direction }) => direction === 'request');
  return hops[last]?.stage === 'deliver' ? last : undefined;
}

function judgeRequest(view: ClusterView, flow: Flow, walk: Walk, named: NamedParties): Judgement | undefined {
  const { to: asked, protocol = 'tcp' } = flow;
  const pinned = asked.kind === 'service' ? { backend: asked.backend, port: asked.backendPort } : undefined;
  const { backend, port = flow.port } = walk.service ?? pinned ?? {};
  if (pinned && backend === undefined) return undefined;
  const from = named.from ?? partyOf(view, flow.from);
  const to = backend === undefined ? (named.to ?? partyOf(view, asked)) : partyAt(view, backend);
  const connection = {
    from,
    to,
    protocol,
    port: protocol === 'icmp' ? undefined : port,
    family: familyOf(asked.address),
  };
  const sent = judge(view, connection);
  // After masquerading, as behind a node port, the receiver's policies see a node as the sender.
  const source = walk.hops[arrivalIn(walk) ?? -1]?.packet.source;
  const masquerader = source === undefined || source === flow.from.address ? undefined : hostOwner(view, source);
  if (!masquerader || sent.egress.verdict === 'denied') return sent;
  const { ingress } = judge(view, { ...connection, from: nodeParty(view, masquerader.name, source) });
  const verdict = ingress.verdict === 'allowed' ? sent.egress.verdict : ingress.verdict;
  const deciding = [sent.egress, ingress].filter((side) => side.verdict === verdict);
  const policies = distinct(deciding.flatMap((side) => side.policies));
  return { verdict, policies, reason: deciding.map(({ reason }) => reason).join(' '), egress: sent.egress, ingress };
}

/** Policies see the packet once its sender's node has translated a service's address. */
function departureIn({ hops }: Walk): number {
  const leaving = hops.findIndex((hop) => hop.direction === 'reply' || hop.node !== hops[0]?.node);
  const translated = hops.slice(0, leaving < 0 ? undefined : leaving).findIndex(({ stage }) => stage === 'service');
  return translated >= 0 ? translated + 1 : Number(hops[0]?.stage === 'pod');
}

function withSide(walk: Walk, flow: Flow, side: Side, node: string, index: number): Walk {
  const near = walk.hops[side.direction === 'egress' ? index - 1 : index];
  const { direction: _, mark: __, ...sent } = firstPacket(flow);
  const packet = near && !near.tunnel && near.direction === 'request' ? near.packet : sent;
  const text = side.reason.replace(/\.$/, '');
  const hop: Hop = { node, direction: 'request', stage: 'policy', verdict: HOP_VERDICTS[side.verdict], text, packet };
  if (side.verdict !== 'denied') {
    const outcome = side.verdict === 'unknown' && !walk.drop ? 'unknown' : walk.outcome;
    return { ...walk, outcome, hops: walk.hops.toSpliced(index, 0, hop) };
  }
  const hasLeft = side.direction === 'ingress';
  return {
    ...walk,
    outcome: 'dropped',
    completed: false,
    hops: [...walk.hops.slice(0, index), hop],
    // Whatever an earlier step would have done, the connection does not open.
    drop: { reason: 'policy', policies: side.policies, node, direction: 'request', packet, afterUnknown: false, text },
    crossings: walk.crossings.filter(({ direction }) => hasLeft && direction === 'request'),
    exit: hasLeft ? walk.exit : undefined,
  };
}

function receivingNode(view: ClusterView, { to }: Flow, { service }: Walk): string | undefined {
  const backend = service?.backend ?? (to.kind === 'service' ? to.backend : undefined);
  if (backend !== undefined) return (podOwner(view, backend) ?? hostOwner(view, backend))?.name;
  return 'node' in to ? to.node : undefined;
}

export function withPolicies(view: ClusterView, flow: Flow, walk: Walk, named: NamedParties): JudgedWalk {
  const sender = 'node' in flow.from ? flow.from.node : undefined;
  const receiver = receivingNode(view, flow, walk);
  if (!policiesOf(view)) {
    return { ...walk, notChecked: [...walk.notChecked, { node: sender ?? receiver ?? '', fact: 'policies' }] };
  }
  const policy = judgeRequest(view, flow, walk, named);
  // A table's drop says more than a policy's: where the packet dies, and by which rule.
  if (!policy || walk.drop?.direction === 'request') return { ...walk, policy };
  const left = sender === undefined ? walk : withSide(walk, flow, policy.egress, sender, departureIn(walk));
  if (receiver === undefined || left.drop?.reason === 'policy') return { ...left, policy };
  const end = arrivalIn(left) ?? left.hops.findLastIndex(({ direction }) => direction === 'request') + 1;
  return { ...withSide(left, flow, policy.ingress, receiver, end), policy };
}
