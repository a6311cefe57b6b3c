// Which policy stands behind one of Felix's chains. A chain's name is mostly a hash, so it says nothing to a person.
import { createHash } from 'node:crypto';
import type { KubePolicy } from '@podpath/snapshot/wire';
import { distinct } from '../../../view/index.ts';
import type { ChainDrop } from '../../shared/signs.ts';

const POLICY_CHAIN = /^(?:filter-)?cali-p[io]-(.+)$/;
/** Policies with the same selector share one chain, which jumps to each of theirs. */
const GROUP_CHAIN = /^(?:filter-)?cali-g[io]-/;
const TARGET = /(?:-[jg]|jump|goto) (\S+)/;
const START_OF_TIER = /Start of (?:policies|tier)/;
const END_OF_TIER = /no policies passed|End of tier/;
/** Felix puts this on a policy's first rule. Later releases give the kind in place of `Policy`. */
const COMMENT = /"(?:cali:\S+ )?(\w*Policy) (\S+) (?:ingress|egress)"/;
const KUBERNETES_PREFIX = 'knp.default.';

/** As Felix names it: `shop/knp.default.deny`, `shop/default.deny`, or `default.deny` for a global one. */
function felixNamesOf({ group, namespace, name, spec }: KubePolicy): string[] {
  const scope = namespace === undefined ? '' : `${namespace}/`;
  if (group === 'networking.k8s.io') return [`${scope}${KUBERNETES_PREFIX}${name}`];
  return [`${scope}${name}`, `${scope}${typeof spec.tier === 'string' ? spec.tier : 'default'}.${name}`];
}

function refOfFelixName(id: string, kind = 'Policy'): string {
  if (kind !== 'Policy') return `${kind.replace(/^Kubernetes/, '')} ${id}`;
  return `${id.includes('/') ? 'NetworkPolicy' : 'GlobalNetworkPolicy'} ${id.replace(KUBERNETES_PREFIX, '')}`;
}

function policyOfChain(chain: string, { rulesOf, policies }: ChainDrop): string | undefined {
  const [, suffix] = POLICY_CHAIN.exec(chain) ?? [];
  if (suffix === undefined) return undefined;
  const [, kind, id] = COMMENT.exec(rulesOf(chain)?.[0] ?? '') ?? [];
  if (id) return refOfFelixName(id, kind);
  if (!suffix.startsWith('_')) return refOfFelixName(suffix);
  // A name that does not fit is replaced by `_` and the start of its hash.
  const hashed = policies
    .flatMap(felixNamesOf)
    .find((name) => createHash('sha256').update(name).digest('base64url').startsWith(suffix.slice(1)));
  return hashed && refOfFelixName(hashed);
}

/** The policy whose rule drops; or, at the end of a tier, those that select the pod and did not admit the packet. */
export function policiesBehind(drop: ChainDrop): string[] {
  const { chain, position, rulesOf } = drop;
  const own = policyOfChain(chain, drop);
  const rules = rulesOf(chain)?.slice(0, position) ?? [];
  if (own || !END_OF_TIER.test(rules.at(-1) ?? '')) return distinct([own]);
  const targetsOf = (some: readonly string[]): string[] => some.flatMap((rule) => TARGET.exec(rule)?.[1] ?? []);
  const ofTier = rules.slice(rules.findLastIndex((rule) => START_OF_TIER.test(rule)) + 1);
  const chains = targetsOf(ofTier).flatMap((name) => (GROUP_CHAIN.test(name) ? targetsOf(rulesOf(name) ?? []) : name));
  return distinct(chains.map((name) => policyOfChain(name, drop)));
}
