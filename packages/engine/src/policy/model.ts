// Every dialect is read into one model: tiers in order, each of policies in order, each of rules in order.
import type { IpFamily, KubePolicy, WorkloadPort } from '@podpath/snapshot/wire';
import type { ClusterView } from '../view/index.ts';
import type { Doubt, Match } from './match.ts';

export const POLICY_PROTOCOLS = ['tcp', 'udp', 'sctp', 'icmp'] as const;
export type PolicyProtocol = (typeof POLICY_PROTOCOLS)[number];

export const DIRECTIONS = ['egress', 'ingress'] as const;
export type Direction = (typeof DIRECTIONS)[number];

/** A label's value, undefined if it is absent, or a doubt. `exists`: only the value is in doubt. */
export type Labels = (key: string) => string | undefined | (Doubt & { exists?: true });

/** All that a policy can select a pod by. */
export interface Identity {
  namespace: string;
  labels: Labels;
  namespaceLabels: Labels;
  serviceAccount: string;
  ports: readonly WorkloadPort[];
}

interface Located {
  name: string;
  /** The addresses or ranges in which its address lies. Empty if nothing shows them. */
  addresses: readonly string[];
  /** The node that it is, or is on, if that is known. */
  node?: string;
}

/** One end of a connection. A pod on the host's network is a `node`. `unseen` is a pod whose labels were not collected. */
export type End = Located &
  ({ kind: 'pod'; identity: Identity } | { kind: 'node'; labels: Labels } | { kind: 'outside' | 'unseen' });

/** The first packet of a connection, after any service address was translated. ICMP is an echo request. */
export interface Traffic {
  view: ClusterView;
  from: End;
  to: End;
  family: IpFamily;
  protocol: PolicyProtocol;
  port: number | undefined;
}

/** `peer` is the sender for an ingress rule, and the receiver for an egress rule. */
export type PeerTest = (peer: End, traffic: Traffic) => Match;
export type PortTest = (traffic: Traffic) => Match;

export type Action = 'allow' | 'deny' | 'pass';

export interface PolicyRule {
  /** Where it stands in its policy: `ingress[0]`. */
  path: string;
  action: Action;
  /** Each matches everything if it is absent. */
  peer?: PeerTest;
  port?: PortTest;
}

export interface Tier {
  name: string;
  order: number;
  /** Of two policies with the same order, either may come first. */
  tiesAreOpen?: true;
}

export interface Stance {
  /** Traffic that no rule of the tier matches is denied. */
  isolates: boolean;
  rules: readonly PolicyRule[];
}

export interface Policy {
  /** `KIND NAMESPACE/NAME`, or `KIND NAME`. */
  ref: string;
  /** It selects pods of this namespace only. */
  namespace?: string;
  tier: Tier;
  order: number;
  /** For a pod, the answer may depend only on its identity. */
  selects(end: End): Match;
  ingress?: Stance;
  egress?: Stance;
}

/** What an enforcer makes of one object. `unenforced` is a clause that says why it has no effect. */
export type Reading = Policy[] | { unenforced: string };

/** What a policy that admits one connection has to say. Each enforcer words it in its own dialect. */
export interface Opening {
  name: string;
  direction: Direction;
  subject: { namespace: string; labels: Record<string, string> };
  peer: { namespace: string; labels: Record<string, string> } | { ranges: string[]; isNode: boolean };
  protocol: PolicyProtocol;
  port: number | undefined;
  /** The policy that denies it now. */
  blocker: Policy;
}

/** The program that turns policies into filters. */
export interface Enforcer {
  /** For sentences. Absent if nothing enforces policies. */
  title: string | undefined;
  /** Holds every setting that `read` depends on, so that its work can be remembered. */
  key: string;
  /** `related` holds the objects that policies refer to, such as tiers and sets of addresses. */
  read(policy: KubePolicy, related: readonly KubePolicy[]): Reading;
  /** Settings that act as policies. */
  standing?: Policy[];
  /** A node needs a rule to reach its own pods, which Kubernetes otherwise always allows. */
  filtersOwnNode?: boolean;
  /** Nothing shows that it is at work, so each of its policies is in doubt. */
  isUnsure?: true;
  /** A sentence on what was assumed about it. */
  assumption?: string;
  /** An object for an opening that a NetworkPolicy cannot make. */
  propose?(opening: Opening): object | undefined;
}

export const ADMIN_TIER: Tier = { name: 'admin', order: 1_000, tiesAreOpen: true };
export const DEFAULT_TIER: Tier = { name: 'default', order: 1_000_000 };
export const BASELINE_TIER: Tier = { name: 'baseline', order: 10_000_000, tiesAreOpen: true };

export function refOf({ kind, namespace, name }: Pick<KubePolicy, 'kind' | 'namespace' | 'name'>): string {
  return `${kind} ${namespace === undefined ? '' : `${namespace}/`}${name}`;
}

/** Policies refer to it, and it filters nothing by itself. */
export function isRelatedObject({ kind }: KubePolicy): boolean {
  return !kind.endsWith('Policy');
}

export function areOnOneNode({ from, to }: Traffic): boolean {
  return from.node !== undefined && from.node === to.node;
}
