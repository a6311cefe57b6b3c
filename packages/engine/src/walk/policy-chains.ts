import type { IpFamily } from '@podpath/snapshot/wire';
import { policiesBehindChain } from '../cni/index.ts';
import type { ClusterView, NodeView } from '../view/index.ts';
import type { FirewallRuleRef } from './types.ts';

const IPTABLES_FACTS = {
  iptables: { 4: 'iptables', 6: 'ip6tables' },
  'iptables-legacy': { 4: 'iptablesLegacy', 6: 'ip6tablesLegacy' },
} as const;

/** The network policies from which the CNI made a rule that drops, as `KIND NAMESPACE/NAME`. */
export function policiesBehind(view: ClusterView, node: NodeView, rule: FirewallRuleRef, family: IpFamily): string[] {
  const { backend, table, chain, position } = rule;
  const rulesOf = (name: string): readonly string[] | undefined => {
    const isIt = (one: { table: string; name: string }): boolean => one.table === table && one.name === name;
    if (backend !== 'nftables') return node.entries(IPTABLES_FACTS[backend][family])?.find(isIt)?.rules;
    const found = node.entries('nftables')?.find((one) => one.family === rule.family && isIt(one));
    return found?.kind === 'chain' ? found.rules : undefined;
  };
  return policiesBehindChain({ chain, position, rulesOf, policies: view.entries('policies') ?? [] });
}
