// kube-proxy picks a backend by a run of rules that each match by chance. A walk goes on with only one backend, so in a
// long run it needs only the first rule and the one for the backend that it wants, however many thousands there are.
import type { BaseChain, Chain } from './ruleset.ts';

const SHORTEST_RUN = 8;
const CHANCE = /^(?:-m comment --comment "[^"]*" )?-m statistic --mode random --probability 0\.\d+ -j (KUBE-SEP-\w+)$/;
const HAIRPIN = /^-s \S+ (?:-m comment --comment "[^"]*" )?-j KUBE-MARK-MASQ$/;
const BACKEND = /^-p (\w+) (?:-m comment --comment "[^"]*" )?-m \1 -j DNAT --to-destination \[?([\da-f.:]+?)\]?:\d+$/;

export interface Balancer {
  /** The run's first rule, and the rule after its last. */
  start: number;
  end: number;
  /** Each backend's rule. */
  indexOf: Map<string, number>;
}

/** Undefined unless the rule and its chain are exactly as kube-proxy writes them. */
function backendOf(rule: string, base: BaseChain): string | undefined {
  const target = CHANCE.exec(rule)?.[1];
  const [hairpin = '', translation = '', ...rest] = (target && base.sibling(target)?.texts) || [];
  return rest.length === 0 && HAIRPIN.test(hairpin) ? BACKEND.exec(translation)?.[2] : undefined;
}

function findBalancer({ texts }: Chain, base: BaseChain): Balancer | undefined {
  const start = texts.findIndex((rule) => CHANCE.test(rule));
  const indexOf = new Map<string, number>();
  let end = start;
  for (; ; end++) {
    const backend = backendOf(texts[end] ?? '', base);
    if (backend === undefined) break;
    if (!indexOf.has(backend)) indexOf.set(backend, end);
  }
  return end - start >= SHORTEST_RUN ? { start, end, indexOf } : undefined;
}

/** A backend's chain is named after its address, so what one node's rules show holds on all that share the run. */
const balancers = new WeakMap<Chain, Balancer | undefined>();

export function balancerIn(chain: Chain, base: BaseChain): Balancer | undefined {
  if (chain.texts.length < SHORTEST_RUN) return undefined;
  if (!balancers.has(chain)) balancers.set(chain, findBalancer(chain, base));
  return balancers.get(chain);
}

/** The first rule from `index` on that is worth running. */
export function nextInBalancer({ start, end, indexOf }: Balancer, index: number, backend = ''): number {
  if (index <= start || index >= end) return index;
  const wanted = indexOf.get(backend) ?? -1;
  return wanted >= index ? wanted : end;
}
