// Faults whose cure goes through a DaemonSet or a ConfigMap, or that need programs in containers.
import { ref } from '../cluster/kube-api.ts';
import { type Fault, onNode } from '../faults/fault.ts';
import { pathMtuShrinks } from '../faults/overlay.ts';
import type { RealCluster } from './cluster.ts';
import { FLANNEL } from './flannel.ts';

const FLANNEL_DAEMON_SET = [`--namespace=${FLANNEL.namespace}`, `daemonset/${FLANNEL.name}`];

/** Waits out any rollout, runs shell lines that take away what flannel has made, and has it start again on every node. */
async function startFlannelAfresh(cluster: RealCluster, ...lines: string[]): Promise<void> {
  await cluster.settle();
  for (const { host } of cluster.nodes) await host.sh(...lines);
  await Promise.all(cluster.nodes.map(({ name }) => cluster.restartAgent(name)));
}

async function recreatePods(cluster: RealCluster, namespace: string, selector: string): Promise<void> {
  await cluster.kubectl(['delete', 'pods', `--namespace=${namespace}`, `--selector=${selector}`]);
}

const restartWithoutNatRules = (cluster: RealCluster): Promise<void> =>
  startFlannelAfresh(cluster, 'iptables -t nat -F FLANNEL-POSTRTG');

export const flannelLosesIpMasq = (nodes: string[]): Fault<RealCluster> => ({
  story: "flannel's DaemonSet is applied again without --ip-masq",
  rule: 'masquerade-missing',
  nodes,
  async inject(cluster) {
    const setArgs = async (...value: string[]): Promise<void> => {
      const patch = JSON.stringify([{ op: 'replace', path: '/spec/template/spec/containers/0/args', value }]);
      await cluster.kubectl(['patch', ...FLANNEL_DAEMON_SET, '--type=json', `--patch=${patch}`]);
      await cluster.settle();
    };
    await setArgs('--kube-subnet-mgr');
    await restartWithoutNatRules(cluster);
    return () => setArgs('--ip-masq', '--kube-subnet-mgr');
  },
  restart: restartWithoutNatRules,
});

export const pathMtuShrinksUnderRealNodes = (node: string, peer: string): Fault<RealCluster> => ({
  ...pathMtuShrinks(node),
  // What the node sends is lost. With one peer, nothing shows which end is at fault, and the finding names the receiver.
  nodes: [peer],
  // A device and a pod keep the MTU that they were made with.
  async restart(cluster) {
    await startFlannelAfresh(cluster, 'ip link delete flannel.1');
    await recreatePods(cluster, 'default', 'app=echo');
    await cluster.settle();
  },
});

/** A boot leaves both backends open, and then an old Docker closes the one that the host's `iptables` leads to. */
const BOOT_WITH_DOCKER = [
  'iptables-legacy -F',
  'iptables-legacy -P FORWARD ACCEPT',
  'iptables-nft -P FORWARD ACCEPT',
  'iptables -P FORWARD DROP',
];

/** The cluster's own programs bring their `iptables` in their images, so only real nodes can differ from them. */
export const hostPrefersLegacyIptables = (node: string): Fault<RealCluster> => ({
  story: `the iptables of ${node} is the legacy one, in which an old Docker sets FORWARD to DROP at each boot`,
  rule: 'iptables-backend-split',
  nodes: [node],
  inject: (cluster) =>
    onNode(
      cluster,
      node,
      ['update-alternatives --set iptables /usr/sbin/iptables-legacy', ...BOOT_WITH_DOCKER],
      [...BOOT_WITH_DOCKER.slice(0, -1), 'update-alternatives --auto iptables'],
    ),
  restart: (cluster) => cluster.node(node).host.sh(...BOOT_WITH_DOCKER),
});

const recreateDnsPods = (cluster: RealCluster): Promise<void> =>
  recreatePods(cluster, 'kube-system', 'k8s-app=kube-dns');

export const corefileForwardsToItself = (node: string): Fault<RealCluster> => ({
  story: "CoreDNS's ConfigMap is told to forward to 127.0.0.1",
  rule: 'dns-loop',
  whileRecovering: 'dns-down',
  nodes: [node],
  async inject(cluster) {
    // The finding names the nodes that run CoreDNS, which would otherwise be the scheduler's choice.
    const template = { spec: { nodeSelector: { 'kubernetes.io/hostname': node } } };
    await cluster.kube.patch(ref('apps/v1', 'Deployment', 'coredns', 'kube-system'), { spec: { template } });
    await cluster.settle();
    const forwardTo = async (upstream: string): Promise<void> => {
      const saved = await cluster.kubectl(['get', '--namespace=kube-system', 'configmap/coredns', '--output=json']);
      await cluster.kubectl(['replace', '--filename=-'], saved.replace(/forward \. [^\\]+/, `forward . ${upstream}`));
      await recreateDnsPods(cluster);
    };
    await forwardTo('127.0.0.1');
    return () => forwardTo('/etc/resolv.conf');
  },
  restart: recreateDnsPods,
});
