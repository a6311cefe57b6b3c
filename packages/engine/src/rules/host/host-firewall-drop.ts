import { acceptChainOf, CNI_FIREWALLS, cniOf, restartAgent } from '../../cni/index.ts';
import type { Evidence, FixStep } from '../../finding.ts';
import { elsewhere, NO_DISRUPTION, onNodes, sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, groupBy, type Probe } from '../../view/index.ts';
import { dropsOf, type ProbeDrop } from '../probe-walks.ts';
import type { Description, Rule, Some } from '../rule.ts';
import { caseOf, evidenceOf, namesOf, whereOf } from '../suspects.ts';
import { allowCommands, OPENS_THE_FIREWALL } from './allow-rules.ts';
import { type Filter, filtersIn, gravityOf } from './firewall-cause.ts';
import { chainsOf, type FirewallDrop, firewallDrops, isInStrayBackend, type Owner, ownerOf } from './firewalls.ts';
import { oldCopyAt } from './writers.ts';

const OWNER_NAMES: Record<Owner, string> = {
  ufw: 'ufw',
  firewalld: 'firewalld',
  docker: "Docker's firewall",
  'network-policy': "The CNI's policy",
  operator: 'The host firewall',
};

const lasting = (title: string, disruption = NO_DISRUPTION): Parameters<typeof elsewhere>[0] => ({
  purpose: 'lasting',
  title,
  disruption,
});

function keepSteps(view: ClusterView, owner: Owner, drops: FirewallDrop[]): FixStep[] {
  // ufw saves a rule as it adds it.
  if (owner === 'ufw') return [];
  if (owner === 'firewalld') {
    // `--runtime-to-permanent` would also keep every other change that was meant to be temporary.
    const permanent = (lines: string[] = []): string[] => lines.map((line) => `${line} --permanent`);
    const work = drops
      .flatMap((drop) => allowCommands(view, drop, owner))
      .map(({ node, commands, undo }) => ({ node, commands: permanent(commands), undo: permanent(undo) }));
    return onNodes(lasting('Keep the rules after a reload'), work);
  }
  if (owner === 'docker') {
    const title =
      'Stop Docker from dropping forwarded traffic: set "ip-forward-no-drop": true in /etc/docker/daemon.json (Docker 28 and later), add the same rules to DOCKER-USER at boot, or remove Docker';
    return [elsewhere(lasting(title, 'Restarting Docker restarts its containers.'))];
  }
  const files = drops.some(({ backend }) => backend === 'nftables')
    ? '/etc/nftables.conf'
    : '/etc/iptables/rules.v4 or /etc/sysconfig/iptables';
  return [elsewhere(lasting(`Add the same rules to what loads this firewall at boot, such as ${files}`))];
}

function policySteps(): FixStep[] {
  const title = 'Find the policy that selects these pods or nodes, and allow the traffic in it';
  const verify = 'A policy that selects a pod refuses all that it does not list.';
  const commands = [
    'kubectl get networkpolicies --all-namespaces',
    sh`kubectl get ${CNI_FIREWALLS.policyResources.join(',')}`,
  ];
  return [withKubectl({ purpose: 'investigate', title, disruption: NO_DISRUPTION, verify }, commands)];
}

/** Whether the chain with which the CNI guards against a DROP policy has been emptied. */
function lostAcceptRules(view: ClusterView, { node, backend, hook, rule, packet }: FirewallDrop): boolean {
  if (backend === 'nftables' || hook !== 'forward' || rule !== undefined) return false;
  const chains = chainsOf(view.node(node), backend, packet.family);
  return chains?.find(({ name }) => name === acceptChainOf(view))?.rules.length === 0;
}

function describe(view: ClusterView, filters: Some<Filter>): Description {
  const drops = filters.map(({ drop }) => drop);
  const [{ drop: first }] = filters;
  const owner = ownerOf(view, first);
  const manager = owner === 'ufw' || owner === 'firewalld' ? owner : undefined;
  const bare = namesOf(drops.filter((drop) => lostAcceptRules(view, drop)));
  const lost = bare.map(
    (node): Evidence => ({ node, text: `${cniOf(view).title}'s chain ${acceptChainOf(view)} is empty on ${node}.` }),
  );
  const port = first.packet.protocol === 'ipip' ? 'IP protocol 4' : `UDP ${first.packet.destinationPort}`;
  const traffic = first.tunnel ? `the tunnel's packets (${port})` : 'pod traffic';
  const allow = onNodes(
    { purpose: 'now', title: `Allow ${traffic}`, disruption: OPENS_THE_FIREWALL },
    drops.flatMap((drop) => allowCommands(view, drop, manager)),
  );
  return {
    ...gravityOf(filters),
    summary: `${OWNER_NAMES[owner]} on ${whereOf(filters)} ${first.action}s ${traffic}, in chain ${first.chain} of table ${first.table}.`,
    evidence: [...evidenceOf(filters), ...lost],
    fix:
      owner === 'network-policy'
        ? policySteps()
        : [...allow, ...restartAgent(view, bare, 'lasting'), ...keepSteps(view, owner, drops)],
  };
}

/** Pod packets that another fault has sent astray may rightly be dropped. The tunnel's own packets may not. */
function tunnelDrops(view: ClusterView, failing: readonly Probe[]): ProbeDrop<'firewall'>[] {
  const toPods = failing.filter(({ kind }) => kind === 'pod' || kind === 'host-pod');
  return dropsOf(view, toPods, 'firewall').filter(({ drop }) => drop.tunnel && !drop.afterUnknown);
}

/** A manager's drops are one cause wherever they are. Hand-made rules are one if they guard the same hook. */
function byCause(view: ClusterView, found: ProbeDrop<'firewall'>[]): ProbeDrop<'firewall'>[][] {
  const firstHook = new Map(found.toReversed().map(({ drop }) => [drop.node, drop.hook]));
  const keyOf = ({ drop }: ProbeDrop<'firewall'>): string => {
    const owner = ownerOf(view, drop);
    return owner === 'operator' ? `${owner} ${firstHook.get(drop.node)}` : owner;
  };
  return [...groupBy(found, keyOf).values()];
}

export const hostFirewallDrop: Rule = {
  id: 'host-firewall-drop',
  title: "A node's firewall drops pod traffic",
  group: 'host',
  firesWhen:
    'Walking a failing probe through iptables (both backends) or native nftables ends in a drop of pod or tunnel traffic.',
  lookAlikes: [
    'A DROP policy with accept rules before it, as Docker and flannel leave it.',
    "A firewall that refuses only podpath's own host port.",
  ],
  remedy:
    "The finding names the table, chain and rule, and gives the allow rule in its owner's syntax: iptables, nft, ufw or firewalld.",
  needs: {},
  uses: { node: ['iptables', 'iptablesLegacy', 'nftables'] },
  causedByUpgradeOf: ['os', 'runtime', 'cni', 'kubelet', 'kube-proxy'],
  check({ view, unclaimed, hidden }) {
    const drops = [...firewallDrops(view, unclaimed), ...tunnelDrops(view, hidden)];
    const found = drops.filter(({ drop }) => !isInStrayBackend(view, drop) && !oldCopyAt(view.node(drop.node), drop));
    return byCause(view, found).flatMap((group) =>
      caseOf(filtersIn(view, unclaimed, group), (filters) => describe(view, filters)),
    );
  },
};
