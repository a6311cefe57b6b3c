import { parseIpsets, parseIptablesSave, parseNftRuleset } from '@podpath/snapshot/parse';
import { capture, type Scenario } from '../../testing/index.ts';
import { ClusterView } from '../../view/index.ts';
import { podAddressOn } from '../pods.ts';
import type { Flow, Walk } from '../types.ts';
import { walk } from '../walk.ts';

/** From the pod on one node to port 80 of the pod on another. */
export function podToPod(cluster: Scenario | ClusterView, from: string, to: string, flow: Partial<Flow> = {}): Walk {
  const view = cluster instanceof ClusterView ? cluster : cluster.view();
  const podOn = (node: string) => ({ kind: 'pod', node, address: podAddressOn(view.node(node), 4) }) as const;
  return walk(view, { from: podOn(from), to: podOn(to), port: 80, ...flow });
}

/** Three healthy nodes, `kube-1` to `kube-3`, under flannel's VXLAN. */
export const flannel = (): Scenario => capture('docker-forward-policy-harmless');

export function across(scenario: Scenario, flow?: Partial<Flow>): Walk {
  return podToPod(scenario, 'kube-1', 'kube-2', flow);
}

export function toService(address: string, backend?: string): Partial<Flow> {
  return { to: { kind: 'service', address, backend }, port: 7799 };
}

/** A capture whose node has only these rules, each written as its tool prints it. */
export function withRules(
  name: string,
  node: string,
  rules: { iptables?: string; nft?: string; ipsets?: string },
): Scenario {
  const unindented = (text = '') => text.replace(/^ +/gm, '').trim();
  return capture(name)
    .set(node, 'iptables', parseIptablesSave(unindented(rules.iptables)))
    .set(node, 'nftables', parseNftRuleset(unindented(rules.nft)))
    .set(node, 'ipsets', parseIpsets(unindented(rules.ipsets)));
}

/** A table of `iptables-save`. It declares each chain that has a rule, and built-in ones accept unless `policies` says. */
export function table(name: string, rules: string, policies: Record<string, string> = {}): string {
  const chains = new Set([...Object.keys(policies), ...[...rules.matchAll(/-A (\S+)/g)].map(([, chain]) => chain)]);
  const isBuiltIn = (chain: string) => /^(PREROUTING|INPUT|FORWARD|OUTPUT|POSTROUTING)$/.test(chain);
  const declarations = [...chains].map(
    (chain) => `:${chain} ${policies[chain] ?? (isBuiltIn(chain) ? 'ACCEPT' : '-')} [0:0]`,
  );
  return [`*${name}`, ...declarations, rules.trim(), 'COMMIT', ''].join('\n');
}
