import type { IpFamily, PolicyRule, Route } from '@podpath/snapshot/wire';
import { type Cni, cniOf, restartAgent } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, MOST_STEPS, NO_DISRUPTION, onEach, onNodes, sh, writeFile } from '../../fixes/index.ts';
import { type ClusterView, contains, distinct, groupBy, listOf, type Probe } from '../../view/index.ts';
import { describePolicyRule, describeRoute } from '../../walk/index.ts';
import { intendedRoute, judgeLegs, type Leg, routeOf, routeWords } from '../pod-routes.ts';
import { dropsOf } from '../probe-walks.ts';
import type { Description, Rule, Some } from '../rule.ts';
import { caseOf, namesOf, whereOf } from '../suspects.ts';
import { KERNEL_TABLES, lostRules } from './lost-rules.ts';
import { type Override, type Repair, rulesOf } from './overrides.ts';
import { lostPodRules } from './pod-rules.ts';
import { likelyOwner } from './route-owners.ts';

const NETWORKD_FILE = '/etc/systemd/networkd.conf.d/keep-foreign-routes.conf';

/** An exception just before the rule leaves the rest of its owner's traffic alone. */
function ruleException(view: ClusterView, leg: Leg, rule: PolicyRule, intended: Route): Repair {
  const range = cniOf(view).podRanges.find((pool) => contains(pool, leg.destination)) ?? intended.destination;
  const exception = sh`priority ${Math.max(rule.priority - 1, 0)} to ${range} lookup main`;
  const ip = `ip -${leg.probe.family} rule`;
  return { commands: [`${ip} add ${exception}`], undo: [`${ip} del ${exception}`] };
}

function routeRemoval(family: IpFamily, route: Route): Repair {
  const words = sh`${routeWords(route)}`;
  return { commands: [`ip -${family} route del ${words}`], undo: [`ip -${family} route add ${words}`] };
}

/** Several rules may share a priority, so the command names the whole rule, which `ip rule` takes as it prints it. */
function ruleRemoval(family: IpFamily, rule: PolicyRule): Repair {
  const [, ...selectors] = describePolicyRule(rule).split(' ');
  const words = sh`priority ${rule.priority} ${selectors}`;
  return { commands: [`ip -${family} rule del ${words}`], undo: [`ip -${family} rule add ${words}`] };
}

function isForeignRule(rule: PolicyRule | undefined): rule is PolicyRule {
  return rule !== undefined && !['main', '254', 'local', '255'].includes(rule.table ?? '');
}

/** A rule that names the pods' addresses, and whose table the capture does not show. */
function unseenTableRule(cni: Cni, { node, source = '', destination, result, probe }: Leg): PolicyRule | undefined {
  if (!result.doubt?.missing?.startsWith('routes')) return undefined;
  return rulesOf(node, probe.family).find((rule) => {
    const names = rule.to ? contains(rule.to, destination) : contains(rule.from ?? '', source);
    return (
      isForeignRule(rule) &&
      !cni.owns.routeTable(rule.table) &&
      rule.priority < KERNEL_TABLES.main.priority &&
      !rule.not &&
      rule.mark === undefined &&
      names
    );
  });
}

function overrideOf(view: ClusterView, leg: Leg): Override[] {
  const { node, result, probe, destination } = leg;
  const cni = cniOf(view);
  const intended = intendedRoute(view, leg);
  if (!intended || result.kind === 'unknown' || result.kind === 'none') return [];
  const unseen = unseenTableRule(cni, leg);
  const route = unseen ? undefined : routeOf(leg);
  const winner = unseen ?? (result.kind === 'route' ? result.choice.rule : result.rule);
  const rule = isForeignRule(winner) ? winner : undefined;
  const leadsAlike = route?.device === intended.device && route?.gateway === intended.gateway && !route?.type;
  // Calico's WireGuard has a table of its own.
  const isCnisTable = route?.table !== undefined && cni.owns.device(route.device ?? '');
  if (leadsAlike || isCnisTable || route?.type === 'local') return [];
  const repair = rule ? ruleException(view, leg, rule, intended) : route && routeRemoval(probe.family, route);
  if (!repair) return [];
  const taker = distinct([
    rule && `the rule \`${describePolicyRule(rule)}\``,
    route && `the route \`${describeRoute(route)}\``,
  ]);
  const text = `On ${node.name}, packets for pod ${destination} follow ${listOf(taker)} instead of \`${describeRoute(intended)}\`.`;
  const doubt = unseen && `See what the table holds: ip route show table ${unseen.table}`;
  return [{ node: node.name, text, explains: [probe], owner: likelyOwner(rule, route), doubt, ...repair }];
}

/** A blackhole, or a rule that refuses, in the way of anything else that a probe needs: a service, a tunnel's end. */
function refusals(view: ClusterView, failing: readonly Probe[]): Override[] {
  return dropsOf(view, failing, 'route-rejects').flatMap(({ probe, drop: { node, rule, route, packet, tunnel } }) => {
    const isForPod =
      !tunnel &&
      (probe.kind.includes('pod') || cniOf(view).podRanges.some((range) => contains(range, packet.destination)));
    // A wide blackhole only catches what has lost its own route.
    if (isForPod || route?.destination.endsWith('/0')) return [];
    const entry = route ? describeRoute(route) : rule && describePolicyRule(rule);
    const repair = route ? routeRemoval(packet.family, route) : rule && ruleRemoval(packet.family, rule);
    if (!repair) return [];
    const text = `On ${node}, \`${entry}\` refuses packets for ${packet.destination}.`;
    return [{ node, text, explains: [probe], owner: likelyOwner(rule, route), ...repair }];
  });
}

function keepRules(view: ClusterView, overrides: Override[]): FixStep[] {
  const nodes = namesOf(overrides);
  const settings = ['[Network]', 'ManageForeignRoutingPolicyRules=no', 'ManageForeignRoutes=no'];
  const title = "Stop systemd-networkd from removing the CNI's rules; on RHEL, disable nm-cloud-setup instead";
  return [
    ...restartAgent(view, namesOf(overrides.filter(({ commands }) => commands.length === 0))),
    ...overrides.slice(0, MOST_STEPS).flatMap(({ nextSteps = [] }) => nextSteps),
    ...onEach({ purpose: 'lasting', title, disruption: NO_DISRUPTION }, nodes, writeFile(NETWORKD_FILE, settings), [
      sh`rm ${NETWORKD_FILE}`,
    ]),
  ];
}

function describe(view: ClusterView, overrides: Some<Override>): Description {
  const [{ owner, isMissing }] = overrides;
  const where = whereOf(overrides);
  const atConsole = overrides.some(({ needsConsole }) => needsConsole)
    ? ', at the console if the node does not answer'
    : '';
  const now = isMissing
    ? { title: `Put the rules back${atConsole}`, disruption: NO_DISRUPTION }
    : {
        title: "Give pod traffic back to the CNI's routes",
        disruption: 'Anything else at these addresses leaves that route too, and so loses the encryption of a VPN.',
      };
  const keepAway = `Have ${owner} leave the cluster's ranges alone, or the entry will come back`;
  return {
    seenIn: { node: ['routes', 'routes6', 'rules', 'rules6'] },
    summary: isMissing
      ? `Policy routing that pod traffic needs is gone from ${where}, probably removed by ${owner}.`
      : `On ${where}, a route or policy rule that is not the CNI's takes pod traffic. It probably comes from ${owner}.`,
    fix: [
      ...onNodes({ purpose: 'now', ...now }, overrides),
      ...(isMissing
        ? keepRules(view, overrides)
        : [elsewhere({ purpose: 'lasting', title: keepAway, disruption: NO_DISRUPTION })]),
    ],
  };
}

export const routeOverridden: Rule = {
  id: 'route-overridden',
  title: "Another route or rule takes the pods' traffic",
  group: 'overlay',
  firesWhen:
    "Pod probes fail, and a policy rule, another table or a narrower route wins over the CNI's route; or a policy rule that the node or the CNI needs is gone, whoever reports the failure.",
  lookAlikes: [
    "A VPN's rules whose table holds no route for the pods.",
    "Calico's blackhole for its own block and its WireGuard table; Cilium's `lookup local` at priority 100.",
    'AWS pods of the primary interface, which have no rule at 1536.',
  ],
  remedy:
    'The finding names the entry and its likely owner, and gives the command that removes it, gets round it or puts it back.',
  needs: {},
  uses: { node: ['routes', 'rules'] },
  causedByUpgradeOf: ['os', 'cni', 'runtime'],
  check({ view, unexplained, unclaimed }) {
    const { podRules } = cniOf(view).traits;
    const lost = [
      ...(podRules ? view.nodes.flatMap((node) => lostPodRules(view, podRules, node, unexplained)) : []),
      ...lostRules(view, unclaimed),
    ];
    const bereft = new Set(namesOf(lost));
    const taken = [...judgeLegs(view, unexplained, (leg) => overrideOf(view, leg)), ...refusals(view, unexplained)];
    const all = [...lost, ...taken.filter(({ node }) => !bereft.has(node))];
    const byOwner = groupBy(all, ({ owner, isMissing }) => `${isMissing} ${owner}`);
    return [...byOwner.values()].flatMap((group) => caseOf(group, (overrides) => describe(view, overrides)));
  },
};
