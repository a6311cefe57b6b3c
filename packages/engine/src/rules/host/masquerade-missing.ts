import { CNI_FIREWALLS, cniOf, type PodOnNode } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { NO_DISRUPTION, onNodes, sh } from '../../fixes/index.ts';
import { type ClusterView, familyOf, isPrivate, type NodeView, type Probe } from '../../view/index.ts';
import { podAddressOf } from '../probe-flows.ts';
import { sampleOf, walksOf, withUnwalked } from '../probe-walks.ts';
import type { Rule, Suspect } from '../rule.ts';
import { caseOf, whereOf } from '../suspects.ts';
import { missingOutboundNat } from '../windows/outbound-nat.ts';
import { chainsOf, FIREWALLS, hasNftTable, tenantsOf } from './firewalls.ts';

interface Untranslated extends Suspect {
  probe: Probe;
  pod: PodOnNode;
  /** The node's own rules show it, not only a setting. */
  walked: boolean;
}

/** Whether the rules at hand are those that the cluster wrote, so that a masquerade rule would be among them. */
function showsClusterRules(view: ClusterView, node: NodeView, { family }: Probe): boolean {
  if (cniOf(view).traits.mayMasqueradeInBpf) return false;
  const [usual, legacy] = [tenantsOf(node, 'iptables', family), tenantsOf(node, 'iptables-legacy', family)];
  const hasNat = chainsOf(node, 'iptables', family)?.some(({ table }) => table === 'nat');
  if (usual && legacy && node.has('nftables')) return true;
  return (hasNat && (usual?.cni || usual?.kubeProxy)) || legacy?.cni || hasNftTable(node, CNI_FIREWALLS.nftTables);
}

/** For a pasted firewall without routes. kube-proxy's and Docker's own rules translate no ordinary pod traffic. */
function hasNoNatRule(node: NodeView, { family }: Probe): boolean {
  const chains = [...(chainsOf(node, 'iptables', family) ?? []), ...(chainsOf(node, 'iptables-legacy', family) ?? [])];
  const rules = chains.filter(({ name }) => !name.startsWith('KUBE-')).flatMap((chain) => chain.rules);
  const translates = (rule: string): boolean => /-j (MASQUERADE|SNAT)/.test(rule) && !rule.includes('docker0');
  return !rules.some(translates) && !hasNftTable(node, CNI_FIREWALLS.nftTables) && !hasNftTable(node, /^nat/);
}

function untranslated(view: ClusterView, probe: Probe): Untranslated[] {
  const node = view.node(probe.from);
  if (!node) return [];
  const [path] = walksOf(view, probe);
  if (path?.exit?.translated || (path?.drop && !path.drop.afterUnknown)) return [];
  const pod = { node, family: probe.family, address: podAddressOf(view, probe.from, probe.family) };
  const setting = cniOf(view).traits.masqueradeOff(pod);
  const source = path?.exit?.source;
  const walked = source !== undefined && isPrivate(source) && showsClusterRules(view, node, probe);
  const isBare =
    !path?.exit && !node.has('routes') && showsClusterRules(view, node, probe) && hasNoNatRule(node, probe);
  if (!walked && !setting && !isBare) return [];
  const seen = walked
    ? `leave ${path?.exit?.device} with their own address, such as ${source}`
    : 'keep their own address';
  const emptyChain = chainsOf(node, 'iptables', probe.family)?.find(
    ({ name, rules }) => CNI_FIREWALLS.masqueradeChains.includes(name) && rules.length === 0,
  );
  const reason = setting ?? (emptyChain ? `the chain ${emptyChain.name} is empty` : 'no NAT rule matches them');
  return [
    {
      node: node.name,
      text: `Packets from pods on ${node.name} ${seen}: ${reason}.`,
      explains: [probe],
      probe,
      pod,
      walked,
    },
  ];
}

function masqueradeNow(view: ClusterView, suspects: Untranslated[]): FixStep[] {
  const cni = cniOf(view);
  const work = suspects.flatMap(({ node, probe: { family } }) => {
    const program = `${family === 4 ? 'iptables' : 'ip6tables'}${tenantsOf(view.node(node), 'iptables-legacy', family)?.kubeProxy ? '-legacy' : ''}`;
    const pools = cni.podRanges.filter((range) => familyOf(range) === family);
    // Traffic from one pool to another keeps its addresses, on which network policies depend.
    const rules = pools.flatMap((range) => [
      ...pools.filter((other) => other !== range).map((other) => sh`POSTROUTING -s ${range} -d ${other} -j RETURN`),
      sh`POSTROUTING -s ${range} ! -d ${range} -j MASQUERADE`,
    ]);
    return rules.map((rule) => ({
      node,
      commands: [`${program} -t nat -A ${rule}`],
      undo: [`${program} -t nat -D ${rule}`],
    }));
  });
  return onNodes({ purpose: 'now', title: 'Masquerade what leaves the pod range', disruption: NO_DISRUPTION }, work);
}

export const masqueradeMissing: Rule = {
  id: 'masquerade-missing',
  title: 'Pod traffic leaves the cluster untranslated',
  group: 'host',
  firesWhen:
    "Pods cannot reach an outside address that their host can, and their packets leave with the pod's own address.",
  lookAlikes: [
    'Routable pod addresses, where egress passes.',
    'Egress that is translated, and that a proxy or a cloud filters.',
  ],
  remedy:
    "A masquerade rule for now; then the CNI's own setting: `--ip-masq`, `natOutgoing`, `enableIPv4Masquerade`, or external SNAT.",
  needs: {},
  uses: { node: ['iptables', 'routes'] },
  causedByUpgradeOf: ['cni', 'kubelet', 'os'],
  check({ view, unclaimed }) {
    const egress = unclaimed.filter((probe) => probe.kind === 'egress');
    const failing = egress.filter(({ from }) => view.node(from)?.os !== 'windows');
    const sampled = sampleOf(failing).flatMap((probe) => untranslated(view, probe));
    const onLinux = caseOf(withUnwalked(failing, sampled), (suspects) => ({
      seenIn: FIREWALLS,
      toConfirm:
        !suspects.some(({ walked }) => walked) && 'Collect `ip route`, `iptables-save` and `nft list ruleset` there.',
      summary: `Pod traffic leaves ${whereOf(suspects)} without masquerading, so replies from outside the cluster cannot come back.`,
      fix: [...masqueradeNow(view, suspects), ...cniOf(view).fixes.masquerade(suspects.map(({ pod }) => pod))],
    }));
    return [...onLinux, ...missingOutboundNat(view, egress)];
  },
};
