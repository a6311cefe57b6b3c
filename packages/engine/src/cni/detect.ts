// Which CNI runs here. An earlier one leaves annotations, devices and ConfigMaps behind, so each sign is weighed.
import type { KubeDaemonSet, KubePod } from '@podpath/snapshot/wire';
import { type ClusterView, memoize, type NodeView } from '../view/index.ts';
import { deviceNames, sampleRoutes } from './node-tables.ts';
import { configMap, resourcesOf, serverFlag } from './settings.ts';
import type { CniName, Distribution } from './types.ts';

interface Signs {
  /** The names of its DaemonSets and their pods. */
  agent: RegExp;
  device?: RegExp;
  annotation?: string;
  configMap?: string;
  resource?: string;
}

const SIGNS: Record<CniName, Signs> = {
  flannel: {
    agent: /^(kube-flannel|flannel|canal|rke2-canal)(-|$)/,
    device: /^flannel[.-]/,
    annotation: 'flannel.alpha.coreos.com/public-ip',
    configMap: 'kube-flannel-cfg',
  },
  'aws-vpc': { agent: /^aws-node(-[a-z0-9]{5})?$/, device: /^eni[0-9a-f]{11}$/ },
  calico: {
    agent: /^calico-node(-|$)/,
    device: /^(vxlan(-v6)?\.calico|wireguard\.cali|cali[0-9a-f]{11})$/,
    annotation: 'projectcalico.org/IPv4Address',
    configMap: 'calico-config',
    resource: 'IPPool',
  },
  cilium: {
    agent: /^cilium(-[a-z0-9]{5})?$/,
    device: /^cilium_/,
    configMap: 'cilium-config',
    resource: 'CiliumNode',
  },
  other: { agent: /^(weave-net|kube-router|antrea-agent|ovnkube-node|kube-ovn-cni|kindnet)(-|$)/ },
};

const WEIGHTS = { agent: 10, embedded: 6, routes: 4, annotation: 2, devices: 1, settings: 1, usual: 0.1 };
/** Calico beside flannel or the AWS VPC CNI only enforces policy, though it leaves all its own signs. */
const POLICY_ONLY_PENALTY = 8;
const SAMPLED_NODES = 24;

const agentsIn = memoize((workloads: readonly { name: string }[]) =>
  Object.values(SIGNS).filter(({ agent }) => workloads.some(({ name }) => agent.test(name))),
);

export function isAgentOf(cni: CniName, workload: KubePod | KubeDaemonSet): boolean {
  return SIGNS[cni].agent.test(workload.name);
}

/** The CNI that makes devices of this name. */
export function cniOfDevice(device: string): CniName | undefined {
  return (Object.keys(SIGNS) as CniName[]).find((name) => SIGNS[name].device?.test(device));
}

/** Enough nodes to tell what the cluster does, those with tables first. */
export const sampledNodes = memoize((view: ClusterView): NodeView[] => {
  const reporting = view.nodes.filter((node) => node.has('routes')).slice(0, SAMPLED_NODES);
  return [...new Set([...reporting, ...view.nodes.slice(0, SAMPLED_NODES)])];
});

function share(nodes: readonly NodeView[], test: (node: NodeView) => boolean): number {
  return nodes.length === 0 ? 0 : nodes.filter(test).length / nodes.length;
}

function runsAgent(view: ClusterView, name: CniName): boolean {
  const lists = [view.entries('daemonSets'), view.entries('pods')];
  return lists.some((workloads) => workloads && agentsIn(workloads).includes(SIGNS[name]));
}

/** Whether routes lead over its devices. Calico's pod links do not count, since Canal has them too. */
function routesFor(name: CniName, node: NodeView): boolean {
  return [...sampleRoutes(node, 4), ...sampleRoutes(node, 6)].some(({ device = '', protocol }) =>
    name === 'calico'
      ? device.endsWith('.calico') || device === 'tunl0' || protocol === 'bird' || protocol === '80'
      : cniOfDevice(device) === name,
  );
}

function weigh(view: ClusterView, name: CniName, distribution: Distribution): number {
  const signs = SIGNS[name];
  const nodes = sampledNodes(view);
  const withTables = nodes.filter((node) => node.has('routes') || node.has('links'));
  const routing = share(withTables, (node) => routesFor(name, node));
  const hasDevices = (node: NodeView): boolean =>
    deviceNames(node).some((device) => signs.device?.test(device)) || (name === 'flannel' && node.has('subnetEnv'));
  const hasSettings = configMap(view, signs.configMap ?? '') ?? resourcesOf(view, signs.resource ?? '')[0];
  const embedded =
    name === 'flannel' && distribution.name === 'k3s' && serverFlag(view, '--flannel-backend') !== 'none';
  const policyOnly = name === 'calico' && routing === 0 && (runsAgent(view, 'flannel') || runsAgent(view, 'aws-vpc'));
  // k3s's version alone does not say that its flannel is on, so that yields to any other CNI's routes.
  const published = share(nodes, (node) => node.annotation(signs.annotation ?? '') !== undefined);
  return (
    WEIGHTS.agent * Number(runsAgent(view, name)) +
    (embedded ? WEIGHTS.embedded * Math.max(published, 0.1) : 0) +
    WEIGHTS.usual * Number(name === 'flannel' && distribution.name === 'rke2') +
    WEIGHTS.routes * routing +
    WEIGHTS.annotation * published +
    WEIGHTS.devices * share(withTables, hasDevices) +
    WEIGHTS.settings * Number(hasSettings !== undefined) -
    POLICY_ONLY_PENALTY * Number(policyOnly)
  );
}

export function detectCni(view: ClusterView, distribution: Distribution): CniName {
  if (configMap(view, 'cilium-config')?.data['cni-chaining-mode'] === 'aws-cni') return 'aws-vpc';
  const [best] = (Object.keys(SIGNS) as CniName[])
    .map((name) => ({ name, weight: weigh(view, name, distribution) }))
    .sort((a, b) => b.weight - a.weight);
  return best && best.weight > 0 ? best.name : 'other';
}
