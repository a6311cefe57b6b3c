import type { IpFamily } from '@podpath/snapshot/wire';
import { policiesBehindChain } from '../cni/index.ts';
import type { ClusterView, NodeView } from '../view/index.ts';
import { rulesOfChain } from './firewall/ruleset.ts';
import type { FirewallRuleRef } from './types.ts';

/** The network policies from which the CNI made a rule that drops, as `KIND NAMESPACE/NAME`. */
export function policiesBehind(view: ClusterView, node: NodeView, rule: FirewallRuleRef, family: IpFamily): string[] {
  const { chain, position } = rule;
  const rulesOf = (name: string): readonly string[] | undefined => rulesOfChain(node, rule, family, name);
  return policiesBehindChain({ chain, position, rulesOf, policies: view.entries('policies') ?? [] });
}
