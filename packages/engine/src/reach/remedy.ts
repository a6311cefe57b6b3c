// The narrowest policy that would admit a denied connection. Each proposal is tried before it is offered.
import type { KubePolicy, KubeWorkload } from '@podpath/snapshot/wire';
import { stringify } from 'yaml';
import {
  DEFAULT_TIER,
  DIRECTIONS,
  type Direction,
  decide,
  type Opening,
  type Outcome,
  type PolicySet,
  proposeNetworkPolicy,
  specOf,
  type Traffic,
} from '../policy/index.ts';
import { type ClusterView, distinct, familyOf, listOf, networkOf } from '../view/index.ts';
import { type Connection, trafficOf } from './judge.ts';
import { nameOf, type Party } from './parties.ts';

export interface Remedy {
  direction: Direction;
  /** What to do, and what else it would change. */
  text: string;
  /** YAML for `kubectl apply`. Absent where no added policy can admit the traffic. */
  policy?: string;
}

/** A selector on these would stop matching at the next release. */
const RELEASE_LABEL = /version|revision|chart|managed-by|hash|checksum|commit|build/i;
const MAX_NAME_LENGTH = 63;

/** The labels that all of its pods share. */
function labelsOf([first, ...others]: readonly KubeWorkload[]): Record<string, string> {
  const shared = Object.entries(first?.labels ?? {}).filter(([key, value]) =>
    others.every(({ labels }) => labels[key] === value),
  );
  const lasting = shared.filter(([key]) => !RELEASE_LABEL.test(key));
  return Object.fromEntries(lasting.length > 0 ? lasting : shared);
}

function podsOf({ ends: [end], workloads }: Party): Opening['subject'] | undefined {
  return end?.kind === 'pod' ? { namespace: end.identity.namespace, labels: labelsOf(workloads) } : undefined;
}

function policyName(words: (string | number | undefined)[]): string {
  const name = distinct(words)
    .join('-')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-');
  return name.slice(0, MAX_NAME_LENGTH).replace(/-$/, '');
}

/** Applying a policy under a name that is taken would replace the other one. */
function unusedName(wanted: string, namespace: string, { sources }: PolicySet): string {
  const taken = new Set(sources.filter((one) => one.namespace === namespace).map(({ name }) => name.split('.').at(-1)));
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}-${count}`;
  return name;
}

function sourceOf(manifest: object): KubePolicy {
  const { apiVersion, kind, metadata, spec } = specOf(manifest);
  const { name, namespace } = specOf(metadata);
  const [group = ''] = String(apiVersion).split('/');
  return { group, kind: String(kind), namespace: String(namespace), name: String(name), spec: specOf(spec) };
}

/** Other workloads that the same labels select. */
function lookAlikes(view: ClusterView, party: Party): string[] {
  const pods = podsOf(party);
  const own = party.workloads.map(nameOf);
  const wanted = Object.entries(pods?.labels ?? {});
  const isAlike = ({ namespace, labels, hostNetwork }: KubeWorkload): boolean =>
    namespace === pods?.namespace && !hostNetwork && wanted.every(([key, value]) => labels[key] === value);
  return distinct(view.entries('workloads')?.filter(isAlike).map(nameOf) ?? []).filter((name) => !own.includes(name));
}

function openingFor(
  connection: Connection,
  traffic: Traffic,
  direction: Direction,
  denial: Outcome,
  policies: PolicySet,
): Opening | undefined {
  const [own, other] = direction === 'ingress' ? [connection.to, connection.from] : [connection.from, connection.to];
  const subject = podsOf(own);
  const blocker = denial.by === 'rule' ? denial.policy : denial.by === 'isolation' && denial.isolating[0]?.policy;
  if (!subject || !blocker) return undefined;
  const addresses = other.ends
    .flatMap((end) => end.addresses)
    .filter((address) => familyOf(address) === traffic.family);
  const peer = podsOf(other) ?? { ranges: distinct(addresses.map(networkOf)), isNode: other.ends[0]?.kind === 'node' };
  const { protocol, port } = connection;
  const otherName = other.name.replace(`${subject.namespace}/`, '');
  const words = [
    'allow',
    own.workloads[0]?.name,
    port ?? protocol,
    direction === 'ingress' ? 'from' : 'to',
    `${otherName} `,
  ];
  const name = unusedName(policyName(words), subject.namespace, policies);
  return { name, direction, subject, peer, protocol, port, blocker };
}

function remedyFor(view: ClusterView, connection: Connection, direction: Direction, policies: PolicySet): Remedy[] {
  const flows = trafficOf(view, connection);
  const denied = flows
    .map((traffic) => ({ traffic, ...decide(policies, traffic, direction) }))
    .find(({ verdict }) => verdict === 'denied');
  const denial = denied?.outcomes.find(({ doubt }) => !doubt);
  if (!denied || !denial) return [];
  const opening = openingFor(connection, denied.traffic, direction, denial, policies);
  const admits = (manifest: object | undefined): boolean => {
    const after = manifest && policies.with([sourceOf(manifest)]);
    return after !== undefined && flows.every((traffic) => decide(after, traffic, direction).verdict === 'allowed');
  };
  const manifest = opening && [proposeNetworkPolicy(opening), policies.enforcer.propose?.(opening)].find(admits);
  if (!opening || !manifest) {
    const text =
      denial.by === 'rule'
        ? `No added policy can override ${denial.policy.ref}. Narrow its rule ${denial.rule.path}, or remove it.`
        : `Add a rule that admits this ${direction} to ${opening?.blocker.ref ?? 'the policy'}.`;
    return [{ direction, text }];
  }

  const subject = direction === 'ingress' ? denied.traffic.to : denied.traffic.from;
  const isIsolated = policies
    .tiersFor(subject, direction)
    .flat()
    .some(({ policy, stance }) => stance.isolates && policy.tier.order <= DEFAULT_TIER.order);
  const alike = distinct([connection.from, connection.to].flatMap((party) => lookAlikes(view, party)));
  const sentences = [
    `This policy would admit the ${direction}.`,
    denial.by === 'rule' && `It overrides the rule ${denial.rule.path} of ${denial.policy.ref}.`,
    !isIsolated && `It also isolates ${subject.name}: all its other ${direction} would then need a rule.`,
    alike.length > 0 && `Its labels also select ${listOf(alike)}.`,
  ];
  // Kubernetes reads YAML 1.1, in which a label such as `on` needs quotes.
  const policy = stringify(manifest, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 });
  return [{ direction, text: sentences.filter(Boolean).join(' '), policy }];
}

/** One for each direction that denies the connection. */
export function remediesFor(view: ClusterView, connection: Connection, policies: PolicySet): Remedy[] {
  return DIRECTIONS.flatMap((direction) => remedyFor(view, connection, direction, policies));
}
