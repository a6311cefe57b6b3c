import { cniOf, configMap, isServer, resourcesOf } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import {
  agentEnvSetting,
  ciliumSetting,
  elsewhere,
  kubespraySetting,
  NO_DISRUPTION,
  onNodes,
  rancherSetting,
  restartAgent,
  sh,
  specSetting,
} from '../../fixes/index.ts';
import {
  type ClusterView,
  contains,
  distinct,
  familyOf,
  isPrivate,
  type NodeView,
  type Probe,
} from '../../view/index.ts';
import { podAddressOf } from '../probe-flows.ts';
import { beyondSample, sampleOf, walksOf } from '../probe-walks.ts';
import type { Cause, Rule } from '../rule.ts';
import { blaming, namesOf, oneCause, type Some, type Suspect, sureUnless, whereOf } from '../suspects.ts';
import { missingOutboundNat } from '../windows/outbound-nat.ts';
import { chainsOf, hasNftTable, tenantsOf } from './firewalls.ts';

const EXTERNAL_SNAT = 'AWS_VPC_K8S_CNI_EXTERNALSNAT';

interface Untranslated extends Suspect {
  probe: Probe;
  /** The node's own rules show it, not only a setting. */
  walked: boolean;
}

function poolsWithoutNat(view: ClusterView, probe: Probe): string[] {
  const address = podAddressOf(view, probe.from, probe.family) ?? '';
  return resourcesOf(view, 'IPPool')
    .filter(({ spec }) => spec.natOutgoing !== true && contains(String(spec.cidr), address))
    .map(({ name }) => name);
}

/** The CNI's setting that turns masquerading off, if one does. */
function settingAgainst(view: ClusterView, node: NodeView, probe: Probe): string | undefined {
  const { name } = cniOf(view);
  if (name === 'flannel' && node.subnetEnv('FLANNEL_IPMASQ') === 'false') return 'flanneld runs without --ip-masq';
  const [pool] = name === 'calico' ? poolsWithoutNat(view, probe) : [];
  if (pool) return `the IPPool ${pool} has natOutgoing off`;
  const key = `enable-ipv${probe.family}-masquerade`;
  if (name === 'cilium' && configMap(view, 'cilium-config')?.data[key] === 'false') return `Cilium has ${key}: false`;
  const containers = name === 'aws-vpc' ? view.entries('daemonSets')?.flatMap((set) => set.containers) : [];
  return containers?.some(({ env }) => env?.[EXTERNAL_SNAT] === 'true')
    ? `aws-node has ${EXTERNAL_SNAT}=true`
    : undefined;
}

/** Whether the rules at hand are those that the cluster wrote, so that a masquerade rule would be among them. */
function showsClusterRules(view: ClusterView, node: NodeView, { family }: Probe): boolean {
  // Cilium may masquerade in BPF, where no table shows it.
  const config = configMap(view, 'cilium-config')?.data;
  if (cniOf(view).name === 'cilium' && (!config || config['enable-bpf-masquerade'] === 'true')) return false;
  const [usual, legacy] = [tenantsOf(node, 'iptables', family), tenantsOf(node, 'iptables-legacy', family)];
  const hasNat = chainsOf(node, 'iptables', family)?.some(({ table }) => table === 'nat');
  if (usual && legacy && node.has('nftables')) return true;
  return (hasNat && (usual?.cni || usual?.kubeProxy)) || legacy?.cni || hasNftTable(node, /^(flannel|calico)/);
}

/** For a pasted firewall without routes. kube-proxy's and Docker's own rules translate no ordinary pod traffic. */
function hasNoNatRule(node: NodeView, { family }: Probe): boolean {
  const chains = [...(chainsOf(node, 'iptables', family) ?? []), ...(chainsOf(node, 'iptables-legacy', family) ?? [])];
  const rules = chains.filter(({ name }) => !name.startsWith('KUBE-')).flatMap((chain) => chain.rules);
  const translates = (rule: string): boolean => /-j (MASQUERADE|SNAT)/.test(rule) && !rule.includes('docker0');
  return !rules.some(translates) && !hasNftTable(node, /^(flannel|calico|nat)/);
}

function untranslated(view: ClusterView, probe: Probe): Untranslated[] {
  const node = view.node(probe.from);
  if (!node) return [];
  const [path] = walksOf(view, probe);
  if (path?.exit?.translated || (path?.drop && !path.drop.afterUnknown)) return [];
  const setting = settingAgainst(view, node, probe);
  const source = path?.exit?.source;
  const walked = source !== undefined && isPrivate(source) && showsClusterRules(view, node, probe);
  const isBare =
    !path?.exit && !node.has('routes') && showsClusterRules(view, node, probe) && hasNoNatRule(node, probe);
  if (!walked && !setting && !isBare) return [];
  const seen = walked
    ? `leave ${path?.exit?.device} with their own address, such as ${source}`
    : 'keep their own address';
  const emptyChain = chainsOf(node, 'iptables', probe.family)?.find(
    ({ name, rules }) => /^(FLANNEL-POSTRTG|cali-nat-outgoing)$/.test(name) && rules.length === 0,
  );
  const reason = setting ?? (emptyChain ? `the chain ${emptyChain.name} is empty` : 'no NAT rule matches them');
  return [
    {
      node: node.name,
      text: `Packets from pods on ${node.name} ${seen}: ${reason}.`,
      explains: [probe],
      probe,
      walked,
    },
  ];
}

function masqueradeNow(view: ClusterView, suspects: Untranslated[]): FixStep[] {
  const cni = cniOf(view);
  const work = suspects.flatMap(({ node, probe: { family } }) => {
    const program = `${family === 4 ? 'iptables' : 'ip6tables'}${tenantsOf(view.node(node), 'iptables-legacy', family)?.kubeProxy ? '-legacy' : ''}`;
    const pools = cni.podRanges.filter((range) => familyOf(range) === family);
    return pools.map((range) => {
      const rule = sh`POSTROUTING -s ${range} ! -d ${range} -j MASQUERADE`;
      return { node, commands: [`${program} -t nat -A ${rule}`], undo: [`${program} -t nat -D ${rule}`] };
    });
  });
  return onNodes({ purpose: 'now', title: 'Masquerade what leaves the pod range', disruption: NO_DISRUPTION }, work);
}

function flannelSteps(view: ClusterView, suspects: Some<Untranslated>): FixStep[] {
  const nodes = namesOf(suspects);
  const { install, distribution } = cniOf(view);
  if (install === 'embedded') {
    const forIpv6 = suspects.every(({ probe }) => probe.family === 6);
    const [key, title] = forIpv6
      ? ['flannel-ipv6-masq', 'Turn on --flannel-ipv6-masq']
      : [
          'prefer-bundled-bin',
          `Have ${distribution.name} write flannel's --ip-masq rules again, with its own iptables`,
        ];
    const targets = forIpv6 ? view.nodes.filter(isServer).map(({ name }) => name) : nodes;
    return rancherSetting(
      view,
      { title },
      key,
      targets.map((node) => ({ node, value: true })),
    );
  }
  const isOn = nodes.every((node) => view.node(node)?.subnetEnv('FLANNEL_IPMASQ') === 'true');
  if (isOn) return restartAgent(view, nodes, 'lasting');
  return agentEnvSetting(view, { title: 'Run flanneld with --ip-masq' }, { FLANNELD_IP_MASQ: true });
}

function calicoSteps(view: ClusterView, suspects: Some<Untranslated>): FixStep[] {
  const pools = distinct(suspects.flatMap(({ probe }) => poolsWithoutNat(view, probe)));
  if (pools.length === 0) return restartAgent(view, namesOf(suspects), 'lasting');
  const text = {
    title: 'Turn on natOutgoing',
    disruption: 'Servers outside the cluster see node addresses in place of pod addresses.',
  };
  return [
    ...pools.map((pool) => specSetting(text, `ippool/${pool}`, { natOutgoing: true }, { natOutgoing: false })),
    ...kubespraySetting(view, { nat_outgoing: true }),
  ];
}

function lastingSteps(view: ClusterView, suspects: Some<Untranslated>): FixStep[] {
  const title = 'Have the CNI masquerade traffic that leaves the cluster';
  switch (cniOf(view).name) {
    case 'flannel':
      return flannelSteps(view, suspects);
    case 'calico':
      return calicoSteps(view, suspects);
    case 'cilium':
      return [ciliumSetting(view, { title }, { [`enableIPv${suspects[0].probe.family}Masquerade`]: true })];
    case 'aws-vpc':
      return agentEnvSetting(
        view,
        { title: `${title}, or give the pods' subnets a NAT gateway` },
        { [EXTERNAL_SNAT]: false },
      );
    default:
      return [
        elsewhere({ purpose: 'lasting', title: `${title} (ipMasq, or ip-masq-agent)`, disruption: NO_DISRUPTION }),
      ];
  }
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
  needs: { node: ['iptables', 'routes'] },
  causedByUpgradeOf: ['cni', 'kubelet', 'os'],
  check({ view, unclaimed }): Cause[] {
    const egress = unclaimed.filter((probe) => probe.kind === 'egress');
    const failing = egress.filter(({ from }) => view.node(from)?.os !== 'windows');
    const sampled = sampleOf(failing).flatMap((probe) => untranslated(view, probe));
    const onLinux = oneCause(sampled, (suspects) => ({
      ...blaming(suspects),
      // Only a sample is walked. If all of it shows the fault, so would the rest.
      ...beyondSample(failing, suspects, () => suspects.length === sampleOf(failing).length),
      ...sureUnless(
        !suspects.some(({ walked }) => walked) && 'Collect `ip route`, `iptables-save` and `nft list ruleset` there.',
      ),
      severity: 'critical',
      summary: `Pod traffic leaves ${whereOf(suspects)} without masquerading, so replies from outside the cluster cannot come back.`,
      fix: [...masqueradeNow(view, suspects), ...lastingSteps(view, suspects)],
    }));
    return [...onLinux, ...missingOutboundNat(view, egress)];
  },
};
