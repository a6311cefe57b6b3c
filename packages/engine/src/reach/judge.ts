// The entry point of the policy stage: what the cluster's policies do with one connection.
import type { IpFamily, KubePolicy } from '@podpath/snapshot/wire';
import { cniOf, enforcerOf } from '../cni/index.ts';
import { type Direction, decide, type PolicyProtocol, PolicySet, type Traffic, type Verdict } from '../policy/index.ts';
import { type ClusterView, distinct, familyOf, memoize } from '../view/index.ts';
import { explain, type Side } from './explain.ts';
import type { Party } from './parties.ts';

export interface Connection {
  from: Party;
  /** What receives it. For a service, that is a pod behind it, on the pod's own port. */
  to: Party;
  protocol: PolicyProtocol;
  /** Absent for ICMP. */
  port?: number;
  /** By default the cluster's first family that both ends have. */
  family?: IpFamily;
}

export interface Judgement {
  verdict: Verdict;
  /** Those that decide, as `KIND NAMESPACE/NAME`. Never empty for `denied`. */
  policies: string[];
  /** Which policy, which direction, and why. */
  reason: string;
  egress: Side;
  ingress: Side;
}

const latestSet = memoize((_policies: readonly KubePolicy[]): { set?: PolicySet } => ({}));

/** Undefined if policies were not collected, or only some. The set is kept until the policies or their enforcer's settings change. */
export function policiesOf(view: ClusterView): PolicySet | undefined {
  const sources = view.whole('policies');
  if (!sources) return undefined;
  const [latest, enforcer] = [latestSet(sources), enforcerOf(view)];
  if (latest.set?.enforcer.key !== enforcer.key) latest.set = new PolicySet(enforcer, sources);
  return latest.set;
}

function familyBetween(view: ClusterView, { from, to }: Connection): IpFamily {
  const { families } = cniOf(view);
  const fits = (family: IpFamily): boolean =>
    [from, to].every(
      ({ ends: [end] }) => !end?.addresses.length || end.addresses.some((one) => familyOf(one) === family),
    );
  const [typed] = [to, from].flatMap(({ ends }) => ends.filter(({ kind }) => kind === 'outside'));
  return typed ? familyOf(typed.addresses[0] ?? '') : (families.find(fits) ?? families[0] ?? 4);
}

/** One for each pair of ends. */
export function trafficOf(view: ClusterView, connection: Connection): Traffic[] {
  const { protocol, port, family = familyBetween(view, connection) } = connection;
  return connection.from.ends.flatMap((from) =>
    connection.to.ends.map((to) => ({ view, from, to, family, protocol, port })),
  );
}

function verdictOfBoth(egress: Verdict, ingress: Verdict): Verdict {
  if (egress === 'denied' || ingress === 'denied') return 'denied';
  return egress === 'allowed' ? ingress : 'unknown';
}

/** No policy can come between a pod and itself. */
function isToItself({ from, to }: Traffic): boolean {
  const isOnePod = from.kind === 'pod' && from.node !== undefined && from.node === to.node;
  return isOnePod && from.addresses.some((address) => !address.includes('/') && to.addresses.includes(address));
}

/** The verdict alone, which costs far less than its reasons. */
export function verdictOn(view: ClusterView, connection: Connection, policies: PolicySet): Verdict {
  const verdicts = trafficOf(view, connection).map((traffic) =>
    isToItself(traffic)
      ? 'allowed'
      : verdictOfBoth(decide(policies, traffic, 'egress').verdict, decide(policies, traffic, 'ingress').verdict),
  );
  return verdicts.every((verdict) => verdict === verdicts[0]) ? (verdicts[0] ?? 'unknown') : 'unknown';
}

/** A judgement in which no policy has a part. */
export function withoutPolicies(verdict: Verdict, reason: string): Judgement {
  const side = (direction: Direction): Side => ({ direction, verdict, policies: [], reason });
  return { verdict, policies: [], reason, egress: side('egress'), ingress: side('ingress') };
}

function judgeTraffic(policies: PolicySet, traffic: Traffic): Judgement {
  if (isToItself(traffic)) return withoutPolicies('allowed', 'A pod may always reach itself.');
  const egress = explain(decide(policies, traffic, 'egress'), traffic);
  const ingress = explain(decide(policies, traffic, 'ingress'), traffic);
  const verdict = verdictOfBoth(egress.verdict, ingress.verdict);
  const deciding = [egress, ingress].filter((side) => side.verdict === verdict);
  const reason = deciding.map((side) => side.reason).join(' ');
  return { verdict, policies: distinct(deciding.flatMap((side) => side.policies)), reason, egress, ingress };
}

function whyNoneApply({ readings, isEmpty }: PolicySet): string | undefined {
  if (!isEmpty) return undefined;
  const ignored = [...readings.values()].flatMap((reading) => (Array.isArray(reading) ? [] : reading.unenforced));
  return ignored[0] && `No policy is in force: ${ignored[0]}.`;
}

/**
 * Where a node is one end and the other's node is not known, it is judged as a connection between two nodes.
 * The verdict is `unknown` if policies were not collected, which `policiesOf` tells apart.
 */
export function judge(view: ClusterView, connection: Connection, policies = policiesOf(view)): Judgement {
  if (!policies) return withoutPolicies('unknown', 'Policies were not collected, so they are not checked.');
  const unenforced = whyNoneApply(policies);
  if (unenforced) return withoutPolicies('allowed', unenforced);
  const judgements = trafficOf(view, connection).map((traffic) => judgeTraffic(policies, traffic));
  const worst =
    judgements.find(({ verdict }) => verdict === 'denied') ??
    judgements.find(({ verdict }) => verdict === 'unknown') ??
    judgements[0] ??
    withoutPolicies('unknown', 'No pod stands behind it.');
  const agreeing = judgements.filter(({ verdict }) => verdict === worst.verdict);
  const named = distinct(agreeing.flatMap((judgement) => judgement.policies));
  if (agreeing.length === judgements.length) return { ...worst, policies: named };
  const reason = `It depends on the pod, because their labels differ. For some: ${worst.reason}`;
  return { ...worst, verdict: 'unknown', policies: named, reason };
}
