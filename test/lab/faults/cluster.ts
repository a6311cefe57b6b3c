// Faults of addresses, agents, services and DNS. Those that crash a pod are for kubeadm, where the agents have pods.
import { coreDnsConfigMap } from '../cluster/addons.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { nthAddress, nthSubnet } from '../network/addresses.ts';
import type { Undo } from '../network/network.ts';
import { INTERNET_ADDRESS } from '../network/topology.ts';
import { NODE_REPORTER } from '../podpath/reporters.ts';
import { type Fault, inTurn, onNode } from './fault.ts';

function restartOf({ workloads }: Cluster, workload: string, node: string): Undo {
  return () => workloads.restart(workloads.pod(workload, node));
}

async function crash(cluster: Cluster, workload: string, node: string): Promise<Undo> {
  await cluster.workloads.halt(cluster.workloads.pod(workload, node), 'CrashLoopBackOff');
  return restartOf(cluster, workload, node);
}

async function forwardDnsTo(cluster: Cluster, node: string, upstream: string): Promise<Undo> {
  const configure = async (address?: string): Promise<void> => {
    await cluster.kube.apply(coreDnsConfigMap(cluster, address));
    await restartOf(cluster, 'coredns', node)();
  };
  await configure(upstream);
  return () => configure();
}

export const resolverInPodRange = (node: string, peer: string): Fault<Cluster> => ({
  story: `CoreDNS on ${node} is pointed at a company resolver whose address lies in the pod range of ${peer}`,
  rule: 'cidr-overlap',
  nodes: [node],
  async inject(cluster) {
    const resolver = nthAddress(cluster.node(peer).podCidrs[0], 253);
    const { router } = cluster.network.lan(cluster.node(node).spec.lan);
    const rule = `PREROUTING -d ${resolver} -j DNAT --to-destination ${INTERNET_ADDRESS}`;
    await router.sh(`iptables -t nat -A ${rule}`);
    return inTurn(
      await forwardDnsTo(cluster, node, resolver),
      () => router.sh(`iptables -t nat -D ${rule}`),
      await onNode(
        cluster,
        node,
        [],
        [`ip route delete ${resolver}`, `iptables -t nat -D POSTROUTING -d ${resolver} -j MASQUERADE`],
      ),
    );
  },
});

export const bridgeKeepsAnOldRange = (node: string): Fault => ({
  story: `cni0 on ${node} has the range that the node had before it joined again`,
  rule: 'pod-cidr-mismatch',
  nodes: [node],
  inject(cluster) {
    const assign = (subnet: string): string[] => [
      'ip -4 address flush dev cni0',
      `ip address add ${nthAddress(subnet, 1)}/24 dev cni0`,
    ];
    return onNode(
      cluster,
      node,
      assign(nthSubnet(cluster.ranges.pods[0], 24, 77)),
      assign(cluster.node(node).podCidrs[0]),
    );
  },
});

export const coreDnsForwardsToItself = (node: string): Fault<Cluster> => ({
  story: `CoreDNS on ${node} is told to forward to 127.0.0.1, and its loop plugin ends it`,
  rule: 'dns-loop',
  nodes: [node],
  async inject(cluster) {
    const undo = await forwardDnsTo(cluster, node, '127.0.0.1');
    await cluster.workloads.pod('coredns', node).processes[0]?.exited;
    await crash(cluster, 'coredns', node);
    return undo;
  },
});

export const calicoLeftARoute = (node: string, peer: string): Fault => ({
  story: `an earlier Calico left its device on ${node}, with a route that covers the pods of ${peer}`,
  rule: 'cni-leftover',
  nodes: [node],
  inject(cluster) {
    const block = nthSubnet(cluster.node(peer).podCidrs[0], 26, 0);
    const change = [
      'ip link add vxlan.calico up type vxlan id 4096 dev eth0 dstport 4789 nolearning',
      `ip route add ${block} via ${nthAddress(block, 0)} dev vxlan.calico onlink`,
    ];
    return onNode(cluster, node, change, ['ip link delete vxlan.calico']);
  },
});

export const agentCrashesAfterLosingItsDevice = (node: string): Fault<Cluster> => ({
  story: `flannel crashes on ${node}, so nothing makes its tunnel again`,
  rule: 'cni-agent-down',
  nodes: [node],
  async inject(cluster) {
    const undo = await crash(cluster, cluster.cni.agent.name, node);
    await cluster.node(node).host.ip('link delete flannel.1');
    return undo;
  },
});

export const kubeProxyCrashes = (node: string): Fault<Cluster> => ({
  story: `kube-proxy crashes on ${node}, and its rules are gone`,
  rule: 'kube-proxy-down',
  nodes: [node],
  async inject(cluster) {
    const undo = await crash(cluster, 'kube-proxy', node);
    await cluster.node(node).host.sh('iptables -t nat -F KUBE-SERVICES');
    return undo;
  },
});

export const serviceRulesFlushed = (node: string): Fault<Cluster> => ({
  story: `a script flushes the service rules on ${node}, and kube-proxy does not notice`,
  rule: 'service-rules-missing',
  nodes: [node],
  async inject(cluster) {
    // kube-proxy rewrites only the chains of services that changed, until its hourly full sync.
    const chains = "iptables -t nat -S | grep -o '^-N KUBE-SVC-.*' | cut -d ' ' -f 2";
    await cluster.node(node).host.sh(`${chains} | xargs -n 1 iptables -t nat -F`);
    return restartOf(cluster, 'kube-proxy', node);
  },
});

export const apiServerAdvertisesItsNatInterface = (node: string): Fault<Cluster> => ({
  story: `kubeadm has the API server on ${node} advertise its NAT interface, whose address every node shares`,
  rule: 'api-endpoint-unreachable',
  nodes: [node],
  async inject(cluster) {
    const { spec, internalIp } = cluster.node(node);
    await cluster.apiServer?.writeManifest(spec.address);
    return async () => cluster.apiServer?.writeManifest(internalIp);
  },
});

export const natStopsHairpinning = (node: string): Fault => ({
  story: `k3s on ${node} advertises its public address, and the router stops serving that to its own LAN`,
  rule: 'api-endpoint-unreachable',
  nodes: [node],
  inject: (cluster) => cluster.network.drop(node, `-m conntrack --ctorigdst ${cluster.node(node).spec.publicAddress}`),
});

export const securityGroupBlocksNodePorts = (node: string): Fault => ({
  story: `a security group closes the node ports of ${node}`,
  rule: 'external-service-broken',
  nodes: [node],
  sparesTraffic: true,
  inject: (cluster) => cluster.network.drop(node, `-d ${cluster.node(node).internalIp} -p tcp --dport 30000:32767`),
});

export const coreDnsCrashes = (node: string): Fault<Cluster> => ({
  story: `the only CoreDNS pod, on ${node}, crashes`,
  rule: 'dns-down',
  nodes: [node],
  inject: (cluster) => crash(cluster, 'coredns', node),
});

export const reporterCrashes = (node: string): Fault<Cluster> => ({
  story: `podpath's own reporter crashes on ${node}`,
  rule: 'reporter-silent',
  nodes: [node],
  mendedByHand: true,
  sparesTraffic: true,
  inject: (cluster) => crash(cluster, NODE_REPORTER, node),
});

export const machineDies = (node: string): Fault<Cluster> => ({
  story: `${node} dies, and stays dead`,
  rule: 'node-down',
  nodes: [node],
  sparesTraffic: true,
  async inject(cluster) {
    await cluster.powerOff(node);
    await cluster.markNotReady(node);
    return async () => cluster.node(node).host.alive || cluster.powerOn(node);
  },
});
