// `podpath reach`: the verdicts on many connections, a page at a time.
import type { ClusterState, KubePolicy } from '@podpath/snapshot/wire';
import type { PolicyProtocol, PolicySet, Verdict } from '../policy/index.ts';
import { ClusterView, compareText } from '../view/index.ts';
import { deniedLookUp } from './dns.ts';
import { ReachError } from './error.ts';
import type { Side } from './explain.ts';
import { type Connection, judge, policiesOf, verdictOn, withoutPolicies } from './judge.ts';
import type { Candidate } from './names.ts';
import { type Pairs, pairsOf, type ReachQuestion, type Receiver } from './pairs.ts';
import { type Proposal, propose } from './proposal.ts';
import { type Remedy, remediesFor } from './remedy.ts';

/** For a question that lists every connection, and for one that lists only those that a proposal would change. */
export const MAX_CONNECTIONS = { listed: 250_000, compared: 2_000_000 };
/** A page ends after so many, even if it is empty, so that no request holds the service for long. */
const COMPARED_PER_PAGE = 50_000;

export interface ReachRow {
  from: string;
  to: string;
  /** Null for ICMP. */
  port: number | null;
  protocol: PolicyProtocol;
  verdict: Verdict;
  /** The verdict without the proposed policies. */
  before?: Verdict;
  policies: string[];
  reason: string;
  /** Where a service was asked for: `to` stands behind it, and receives on `targetPort`. */
  service?: string;
  targetPort?: number;
  /** These three only where the question names one sender and one receiver or service. */
  egress?: Side;
  ingress?: Side;
  remedies?: Remedy[];
}

export interface ReachOptions extends ReachQuestion {
  /** Objects to judge as if they were applied. Only the connections that they would change are listed. */
  proposed?: readonly KubePolicy[];
  /** The `next` of the page before. Without `limit`, the whole answer is one page. */
  after?: string;
  limit?: number;
}

export interface ReachPage {
  rows: ReachRow[];
  next?: string;
  /** Sentences on what limits the answer, or bears on it. */
  notes: string[];
}

interface Asking {
  view: ClusterView;
  pairs: Pairs;
  policies: PolicySet;
  proposal: Proposal | undefined;
}

const NOT_COLLECTED =
  'Policies and workloads were not collected, so policies are not checked. A capture needs `kubectl get namespaces,pods,services,endpointslices,networkpolicies -A -o json`, and a cluster the chart value policies.enabled.';

function rowFor({ view, pairs, policies, proposal }: Asking, connection: Connection, receiver: Receiver): ReachRow {
  const inForce = proposal?.after ?? policies;
  const { egress, ingress, ...judgement } = receiver.trouble
    ? withoutPolicies('unknown', receiver.trouble)
    : judge(view, connection, inForce);
  const { port = null, protocol, service } = pairs;
  const row = {
    from: connection.from.name,
    to: receiver.name,
    port,
    protocol,
    ...judgement,
    ...(service && { service, targetPort: receiver.port }),
  };
  if (pairs.hasGroup || receiver.trouble) return row;
  return { ...row, egress, ingress, remedies: remediesFor(view, connection, inForce) };
}

/** The receivers to pair each sender with. Under a proposal, a pair counts only if it touches one of the two. */
function receiversFor({ pairs, proposal }: Asking): (sender: Candidate) => readonly Receiver[] {
  if (!proposal) return () => pairs.receivers;
  const touched = pairs.receivers.filter((receiver) => proposal.touches(receiver.party(), 'ingress'));
  return (sender) => (proposal.touches(sender.party(), 'egress') ? pairs.receivers : touched);
}

function refuseTooMany(count: number, { proposal }: Asking): void {
  const most = proposal ? MAX_CONNECTIONS.compared : MAX_CONNECTIONS.listed;
  if (count <= most) return;
  const [asked, limit] = [count, most].map((number) => number.toLocaleString('en-US'));
  throw new ReachError(
    'invalid',
    `that is ${asked} connections, and one question may cover ${limit}. Name a namespace or a workload as FROM or TO`,
  );
}

/** The cursor holds names, and no position, so workloads that come and go between pages shift nothing. */
function* pairsAfter(asking: Asking, after = ''): Generator<[Candidate, Receiver]> {
  const [lastSender = '', lastReceiver = ''] = after.split(' ');
  const receiversOf = receiversFor(asking);
  const plan = asking.pairs.senders.map((sender) => ({ sender, receivers: receiversOf(sender) }));
  refuseTooMany(
    plan.reduce((sum, { receivers }) => sum + receivers.length, 0),
    asking,
  );
  for (const { sender, receivers } of plan) {
    const place = compareText(sender.name, lastSender);
    if (place < 0) continue;
    for (const receiver of receivers) {
      if (place === 0 && compareText(receiver.name, lastReceiver) <= 0) continue;
      const isLonePodToItself = sender.name === receiver.name && sender.party().workloads[0]?.kind === 'Pod';
      if (!(isLonePodToItself && asking.pairs.hasGroup)) yield [sender, receiver];
    }
  }
}

function pageOf(asking: Asking, { after, limit }: ReachOptions): Omit<ReachPage, 'notes'> {
  const { view, pairs, policies, proposal } = asking;
  const rows: ReachRow[] = [];
  let judged = 0;
  let last: [Candidate, Receiver] | undefined;
  for (const pair of pairsAfter(asking, after)) {
    const isFull = limit !== undefined && (rows.length >= limit || judged >= COMPARED_PER_PAGE);
    if (isFull) return { rows, next: last?.map(({ name }) => name).join(' ') };
    const [sender, receiver] = pair;
    const connection = { from: sender.party(), to: receiver.party(), protocol: pairs.protocol, port: receiver.port };
    const before = proposal && verdictOn(view, connection, policies);
    if (!proposal) rows.push(rowFor(asking, connection, receiver));
    else if (before !== verdictOn(view, connection, proposal.after))
      rows.push({ ...rowFor(asking, connection, receiver), before });
    judged++;
    last = pair;
  }
  return { rows };
}

function notesOn({ view, pairs, policies, proposal }: Asking): string[] {
  const [sender, ...others] = pairs.senders;
  const lacksDns = sender && others.length === 0 && deniedLookUp(view, sender.party(), proposal?.after ?? policies);
  const silentMinutes = Math.round((view.state.at - (view.state.cluster?.lastSeenAt ?? 0)) / 60_000);
  const notes = [
    policies.enforcer.assumption,
    !view.clusterFresh &&
      `The cluster reporter has been silent for ${silentMinutes} min. These are its last policies, and services are not known.`,
    lacksDns && `${sender.name} may not send to the cluster's DNS, so it cannot look up names.`,
    ...(proposal?.notes ?? []),
  ];
  return notes.filter((note) => typeof note === 'string');
}

function notChecked({ from = '*', to = '*', port, protocol = 'tcp', proposed }: ReachOptions): ReachPage {
  if (proposed) throw new ReachError('invalid', `there is nothing to compare with. ${NOT_COLLECTED}`);
  const row: ReachRow = {
    from,
    to,
    port: port ?? null,
    protocol,
    verdict: 'unknown',
    policies: [],
    reason: NOT_COLLECTED,
  };
  return { rows: [row], notes: [] };
}

/** Throws a `ReachError` for a name that matches nothing, or a question that is too wide. */
export function reach(state: ClusterState, options: ReachOptions): ReachPage {
  const view = new ClusterView(state);
  const policies = policiesOf(view);
  if (!policies || !view.entries('workloads')) return notChecked(options);
  const proposal = options.proposed && propose(view, policies, options.proposed);
  const asking = { view, pairs: pairsOf(view, options), policies, proposal };
  return { ...pageOf(asking, options), notes: notesOn(asking) };
}
