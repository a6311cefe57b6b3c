// Policy rules without which a node cannot work. A node that has lost one may be too broken to report a failure, so
// its peers' probes and its kubelet's silence count as much as its own probes.
import type { IpFamily, PolicyRule } from '@podpath/snapshot/wire';
import { type Attachment, cniOf } from '../../cni/index.ts';
import { sh } from '../../fixes/index.ts';
import { stableEntries } from '../../view/entries.ts';
import { type ClusterView, commonest, memoize, type NodeView, noted, type Probe } from '../../view/index.ts';
import type { Clue } from '../rule.ts';
import { crossesNodes, touching } from '../suspects.ts';
import { type Override, rulesFact, rulesOf } from './overrides.ts';

export const KERNEL_TABLES = {
  local: { id: '255', priority: 0, without: 'it takes no packet for any of its own addresses' },
  main: { id: '254', priority: 32_766, without: 'it uses none of its ordinary routes' },
};
type KernelTable = keyof typeof KERNEL_TABLES;

const NAMES = Object.keys(KERNEL_TABLES) as KernelTable[];
const OWNER = 'systemd-networkd';

/** A rule for some packets only, such as AWS's `to POD lookup main`, does not stand in for the kernel's. */
function ruleFor(rules: readonly PolicyRule[], name: KernelTable): PolicyRule | undefined {
  const isForAll = (rule: PolicyRule): boolean => rule.not === true || (!rule.from && !rule.to && !rule.mark);
  return rules.find((rule) => (rule.table === name || rule.table === KERNEL_TABLES[name].id) && isForAll(rule));
}

/** A listing with neither of the kernel's rules is only an excerpt, and shows no loss. */
function lostTables(rules: readonly PolicyRule[]): KernelTable[] {
  const lost = NAMES.filter((name) => !ruleFor(rules, name));
  return lost.length === NAMES.length ? [] : lost;
}

/** A CNI may move the rule behind its own, so the other nodes show where it belongs. */
const usualPriorities = memoize((view: ClusterView) => {
  const usual = (family: IpFamily, name: KernelTable): number =>
    commonest(view.nodes.map((node) => ruleFor(rulesOf(node, family), name)?.priority)) ?? KERNEL_TABLES[name].priority;
  const inFamily = (family: IpFamily): Record<KernelTable, number> => ({
    local: usual(family, 'local'),
    main: usual(family, 'main'),
  });
  return { 4: inFamily(4), 6: inFamily(6) };
});

/** Undefined where a probe passes that could not without the rule, so that the listing must be partial or old. */
function harmAt(view: ClusterView, node: NodeView, family: IpFamily, failing: readonly Probe[]): Clue | undefined {
  const explains = touching(failing, node.name).filter((probe) => probe.family === family);
  const all = [...view.probes.from(node.name), ...view.probes.passingTo(node.name)];
  const isTelling = (probe: Probe): boolean => probe.family === family && crossesNodes(probe);
  const failsToPods = explains.some((probe) => probe.kind === 'pod' && isTelling(probe));
  const hostAnswers = all.some((probe) => probe.ok && probe.kind === 'host' && isTelling(probe));
  if (hostAnswers && !failsToPods) return undefined;
  if (explains.length > 0) return { explains };
  if (node.kube?.ready === false) return { explains, effect: 'shown' };
  return all.some((probe) => probe.ok && isTelling(probe)) ? undefined : { explains, effect: 'untested' };
}

function lostKernelRules(view: ClusterView, node: NodeView, family: IpFamily, failing: readonly Probe[]): Override[] {
  const lost = lostTables(rulesOf(node, family));
  const harm = lost.length > 0 && harmAt(view, node, family, failing);
  if (!harm) return [];
  return lost.map((name) => {
    const rule = sh`priority ${usualPriorities(view)[family][name]} lookup ${name}`;
    const state = node.kube?.ready === false ? ' It is NotReady.' : '';
    return {
      ...harm,
      node: node.name,
      text: `${node.name} has no IPv${family} policy rule that looks up table ${name}, so ${KERNEL_TABLES[name].without}.${state}`,
      owner: OWNER,
      isMissing: true,
      needsConsole: family === 4,
      commands: [`ip -${family} rule add ${rule}`],
      undo: [`ip -${family} rule del ${rule}`],
    };
  });
}

/** A CNI's WireGuard may keep its routes in a table of their own. Only the agent knows the rule that leads there. */
function lostEncryptionRule(
  view: ClusterView,
  node: NodeView,
  family: IpFamily,
  failing: readonly Probe[],
): Override[] {
  const device = cniOf(view).attachment(node.name, family)?.encryption?.device;
  const rules = rulesOf(node, family);
  if (!device || !ruleFor(rules, 'main')) return [];
  const explains = touching(failing, node.name).filter((probe) => probe.family === family);
  const path = explains.find((probe) => probe.kind === 'pod' && crossesNodes(probe));
  const peers = path?.from === node.name ? [path.address] : (view.node(path?.from)?.podAddresses ?? []);
  const table = peers
    .flatMap((peer) => node.routesTo(peer ?? '') ?? [])
    .find((route) => route.device === device)?.table;
  if (table === undefined || rules.some((rule) => rule.table === table)) return [];
  const text = `${node.name} has no policy rule that looks up table ${table}, which leads into ${device}.`;
  return [{ node: node.name, text, explains, owner: OWNER, isMissing: true, commands: [], undo: [] }];
}

const mayHaveLostRules = noted(
  ({ node, family, encryption }: Attachment) =>
    encryption !== undefined || lostTables(rulesOf(node, family)).length > 0,
);

export function lostRules(view: ClusterView, failing: readonly Probe[]): Override[] {
  return cniOf(view)
    .attachments.filter(mayHaveLostRules)
    .flatMap(({ node, family }) => [
      ...lostKernelRules(view, node, family, failing),
      ...lostEncryptionRule(view, node, family, failing),
    ]);
}

/** What a silent node's last report shows, which is too old to prove anything. */
export function lostBeforeSilence(view: ClusterView, node: NodeView): { text: string; repair: string }[] {
  return lostTables(stableEntries(node.source?.facts[rulesFact(4)]) ?? []).map((name) => ({
    text: `In its last report, ${node.name} had no policy rule that looks up table ${name}. That is the likely reason: without one, ${KERNEL_TABLES[name].without}.`,
    repair: sh`ip -4 rule add priority ${usualPriorities(view)[4][name]} lookup ${name}`,
  }));
}
