// Where pods hold addresses of a VPC, policy rules send each pod's packets out by the interface that holds its
// address. The VPC drops those that leave by another.

import type { PolicyRule } from '@podpath/snapshot/wire';
import { cniOf, localAddresses, ownRoutes, type PodRules } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, NO_DISRUPTION, sh } from '../../fixes/index.ts';
import { type ClusterView, contains, distinct, type NodeView, type Probe, TO_PODS } from '../../view/index.ts';
import { podAddressOf } from '../probe-flows.ts';
import { dropsOf } from '../probe-walks.ts';
import { crossesNodes, podsReachPeers, touching } from '../suspects.ts';
import type { Override, Repair } from './overrides.ts';

/** The tables of the secondary interfaces, each with a default route. */
function interfaceTables(node: NodeView): { table: string; device?: string }[] {
  return (node.defaultRoutes(4) ?? []).flatMap(({ table = '', device }) =>
    /^\d\d?$/.test(table) ? [{ table, device }] : [],
  );
}

function hasRuleTo(node: NodeView, pod: string, toPod: number): boolean {
  return node.entries('rules')?.some(({ priority, to = '' }) => priority === toPod && contains(to, pod)) ?? false;
}

function addRule(priority: number, selector: string, address: string, table: string): Repair {
  const rule = sh`priority ${priority} ${selector} ${address} lookup ${table}`;
  return { commands: [`ip rule add ${rule}`], undo: [`ip rule del ${rule}`] };
}

/** The node's tables do not show which interface holds a pod's address, so the cloud is asked. No pod restarts. */
function rulesForOtherPods(node: NodeView, rules: PodRules, pods: readonly string[]): FixStep[] {
  if (pods.length === 0) return [];
  const add = `ip rule add priority ${rules.fromPod} from ADDRESS lookup TABLE`;
  const title = `Find each other pod's interface. Where its device index is above 0, run \`${add}\` on ${node.name}, with that index plus 1 as the table (\`ip rule del\` undoes it)`;
  const addresses = pods.map((pod) => pod.replace('/32', ''));
  return [elsewhere({ purpose: 'now', title, disruption: NO_DISRUPTION }, [rules.findInterface(addresses)])];
}

function lostTable(node: NodeView, address: string, { priority, table }: PolicyRule): string | undefined {
  const isWholeDump = node.entries('routes')?.some((route) => route.table === 'local');
  if (!isWholeDump || interfaceTables(node).some((other) => other.table === table)) return undefined;
  return `On ${node.name}, rule ${priority} sends pod ${address} to table ${table}, which has lost its default route.`;
}

function isStoppedByHost(view: ClusterView, node: NodeView, failing: readonly Probe[]): boolean {
  const drops = [...dropsOf(view, failing, 'firewall'), ...dropsOf(view, failing, 'forwarding-off')];
  return drops.some(({ drop }) => drop.node === node.name);
}

export function lostPodRules(
  view: ClusterView,
  rules: PodRules,
  node: NodeView,
  failing: readonly Probe[],
): Override[] {
  const { toPod, fromPod } = rules;
  const explains = touching(failing, node.name, TO_PODS).filter(crossesNodes);
  const address = explains.length > 0 ? podAddressOf(view, node.name, 4) : undefined;
  const podRules = node.entries('rules')?.filter(({ priority }) => priority === fromPod);
  if (!address || !podRules || podsReachPeers(view, node.name, 4)) return [];
  const base = { node: node.name, explains, owner: 'systemd-networkd or nm-cloud-setup', isMissing: true } as const;
  const own = podRules.find(({ from = '' }) => contains(from, address));
  if (own) {
    const text = lostTable(node, address, own);
    return text ? [{ ...base, text, commands: [], undo: [] }] : [];
  }
  const fitting = interfaceTables(node).filter(({ device }) =>
    localAddresses(node).every((local) => local.device !== device || contains(local.subnet ?? address, address)),
  );
  // Every pod has a rule for packets to it. With that one in place, this may simply be a pod of the primary interface.
  const wasWiped = !hasRuleTo(node, address, toPod);
  const failsBothWays = explains.some(({ from }) => from === node.name) && explains.some(({ to }) => to === node.name);
  const hostsMeet = touching(view.probes.failing, node.name, ['host']).length === 0;
  const hasSecondary = fitting.length > 0 || podRules.length > 0;
  if (!hasSecondary || !(wasWiped || (failsBothWays && hostsMeet))) return [];
  if (!wasWiped && isStoppedByHost(view, node, explains)) return [];
  const table = fitting.length === 1 ? fitting[0]?.table : undefined;
  const pods = ownRoutes(node, 4).filter(({ device = '' }) => cniOf(view).owns.device(device));
  const bare = pods
    .map(({ destination }) => destination)
    .filter((pod) => !hasRuleTo(node, pod, toPod))
    .sort();
  const repairs = [
    ...bare.map((pod) => addRule(toPod, 'to', pod, 'main')),
    ...(table ? [addRule(fromPod, 'from', address, table)] : []),
  ];
  const hasRuleFrom = (pod: string): boolean => podRules.some(({ from = '' }) => contains(from, pod));
  const unplaced = distinct([...(table ? [] : [`${address}/32`]), ...bare]).filter(
    (pod) => !hasRuleFrom(pod) && !(table && contains(pod, address)),
  );
  const also = wasWiped ? `, and ${bare.length} of the node's ${pods.length} pods lack their rule at ${toPod}` : '';
  return [
    {
      ...base,
      text: `On ${node.name}, pod ${address} has no rule \`${fromPod}: from ${address} lookup ${table ?? 'N'}\`${also}. Pods of a secondary interface then send by the primary one, and the VPC drops their packets.`,
      commands: repairs.flatMap(({ commands }) => commands),
      undo: repairs.flatMap(({ undo }) => undo),
      nextSteps: rulesForOtherPods(node, rules, unplaced),
      doubt: `See that ${address} belongs to a secondary interface: ${rules.findInterface([address])}`,
    },
  ];
}
