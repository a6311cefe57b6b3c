// Faults of the overlay and of the fabric under it. Unless one says otherwise, it is for flannel's VXLAN.
import type { Cluster } from '../cluster/cluster.ts';
import { flannelConfigMap } from '../cni/flannel-settings.ts';
import { nthAddress } from '../network/addresses.ts';
import { keysOf } from '../network/wireguard.ts';
import { type Fault, inTurn, onNode, untilAgentRestarts } from './fault.ts';

export const securityGroupBlocksVxlan = (node: string): Fault => ({
  story: `a security group stops VXLAN on its way to ${node}`,
  rule: 'tunnel-blocked',
  nodes: [node],
  inject: (cluster) => cluster.network.drop(node, `-d ${cluster.node(node).internalIp} -p udp --dport 8472`),
});

export const routeLost = (node: string, peer: string): Fault => ({
  story: `${node} loses its route to the pods of ${peer}`,
  rule: 'peer-entry-missing',
  nodes: [node],
  inject: (cluster) => untilAgentRestarts(cluster, node, `ip route delete ${cluster.node(peer).podCidrs[0]}`),
});

export const fdbEntryLost = (node: string, peer: string): Fault => ({
  story: `${node} loses the FDB entry for ${peer}`,
  rule: 'peer-entry-missing',
  nodes: [node],
  inject(cluster) {
    const mac = `$(bridge fdb show dev flannel.1 | grep -w ${cluster.node(peer).internalIp} | cut -d ' ' -f 1)`;
    return untilAgentRestarts(cluster, node, `bridge fdb delete ${mac} dev flannel.1`);
  },
});

export const tunnelDeviceDown = (node: string): Fault => ({
  story: `a network manager takes flannel.1 down on ${node}`,
  rule: 'tunnel-device-down',
  nodes: [node],
  inject: (cluster) => untilAgentRestarts(cluster, node, 'ip link set flannel.1 down'),
});

/** Under kubeadm. */
export const startedWithAnotherPort = (node: string): Fault => ({
  story: `flannel on ${node} restarted while its ConfigMap briefly named another port`,
  rule: 'tunnel-settings-differ',
  nodes: [node],
  async inject(cluster) {
    const original = flannelConfigMap(cluster);
    await cluster.kube.apply(flannelConfigMap(cluster, { Port: 4789 }));
    await cluster.restartAgent(node);
    await cluster.kube.apply(original);
    return () => cluster.restartAgent(node);
  },
});

export const pathMtuShrinks = (node: string): Fault => ({
  story: `the path to ${node} silently loses frames over 1400 bytes`,
  rule: 'mtu-mismatch',
  nodes: [node],
  inject: (cluster) => cluster.network.limitPathMtu(node, 1400),
});

export const cutOffFromPeers = (node: string): Fault => ({
  story: `the fabric passes nothing between ${node} and the other nodes`,
  rule: 'underlay-down',
  nodes: [node],
  async inject(cluster) {
    const { internalIp, spec } = cluster.node(node);
    const { cidr } = cluster.network.lan(spec.lan);
    return inTurn(
      await cluster.network.drop(node, `-s ${internalIp} -d ${cidr}`),
      await cluster.network.drop(node, `-s ${cidr} -d ${internalIp}`),
    );
  },
});

export const vpnClientTakesPodRange = (node: string): Fault => ({
  story: `a VPN client on ${node} adds a policy rule that takes the pod range`,
  rule: 'route-overridden',
  nodes: [node],
  inject(cluster) {
    const gateway = nthAddress(cluster.network.lan(cluster.node(node).spec.lan).cidr, 1);
    const routes = [`${cluster.ranges.pods[0]} via ${gateway}`, `throw ${cluster.node(node).podCidrs[0]}`];
    const change = [...routes.map((route) => `ip route add ${route} table 52`), 'ip rule add priority 5270 lookup 52'];
    return onNode(cluster, node, change, ['ip rule delete priority 5270', 'ip route flush table 52']);
  },
});

/** Where pod packets travel bare. */
export const sourceCheckTurnedOn = (nodes: [string, ...string[]]): Fault => ({
  story: 'the cloud starts to drop packets whose addresses are not those of its machines',
  rule: 'direct-route-dropped',
  nodes,
  async inject({ network, ranges }) {
    const [pods] = ranges.pods;
    return inTurn(await network.drop(nodes[0], `-s ${pods}`), await network.drop(nodes[0], `-d ${pods}`));
  },
});

/** Under Calico with BGP. */
export const securityGroupBlocksBgp = (node: string): Fault => ({
  story: `a security group stops BGP to and from ${node}`,
  rule: 'bgp-session-down',
  nodes: [node],
  async inject(cluster) {
    const bgp = `${cluster.node(node).internalIp} -p tcp -m multiport --ports 179`;
    return inTurn(await cluster.network.drop(node, `-s ${bgp}`), await cluster.network.drop(node, `-d ${bgp}`));
  },
});

/** Over the operator's own WireGuard. */
export const allowedIpsMistyped = (node: string, peer: string): Fault => ({
  story: `wg0 on ${node} allows the wrong address for ${peer}`,
  rule: 'wireguard-peer-broken',
  nodes: [node],
  inject(cluster) {
    const allow = (address: string): string[] => [
      `wg set wg0 peer ${keysOf(peer).publicKey} allowed-ips ${address}/32`,
    ];
    return onNode(cluster, node, allow('10.8.0.200'), allow(cluster.node(peer).internalIp));
  },
});

export const tunnelPortTaken = (node: string): Fault => ({
  story: `another program on ${node} gets the VXLAN port first`,
  rule: 'tunnel-port-conflict',
  nodes: [node],
  async inject(cluster) {
    const { host } = cluster.node(node);
    const squat = `const socket = dgram.createSocket('udp4');
      child_process.execSync('ip link set flannel.1 down');
      socket.bind(8472, () => console.log('ready'));`;
    const squatter = await host.start('squatter', [process.execPath, '-e', squat], { ready: /ready/ });
    return inTurn(
      () => squatter.stop(),
      () => cluster.restartAgent(node),
    );
  },
});

/** Where pod packets travel bare. */
export const statefulFilterInFabric = (node: string): Fault => ({
  story: `a stateful filter in the fabric refuses new connections to the pods of ${node}`,
  rule: 'one-way-block',
  nodes: [node],
  mendedByHand: true,
  inject: (cluster) => cluster.network.drop(node, `-d ${cluster.node(node).podCidrs[0]} -m conntrack --ctstate NEW`),
});

export const dropThatNoTableShows = (node: string): Fault<Cluster> => ({
  story: `something inside the pods of ${node}, where no reporter looks, drops what other nodes' pods send`,
  rule: 'unexplained-loss',
  nodes: [node],
  mendedByHand: true,
  async inject(cluster) {
    const target = cluster.node(node);
    const pods = cluster.workloads.podsOn(target).filter((pod) => !pod.workload.hostNetwork);
    const inEach = (...lines: string[]): Promise<unknown> => Promise.all(pods.map((pod) => pod.sandbox.sh(...lines)));
    await inEach(
      `iptables -A INPUT -s ${target.podCidrs[0]} -j ACCEPT`,
      `iptables -A INPUT -s ${cluster.ranges.pods[0]} -j DROP`,
    );
    return () => inEach('iptables -F INPUT');
  },
});

/** For the `vagrant` topology, which is born with this fault. */
export const everyNodePicksItsNatInterface = (nodes: string[]): Fault => ({
  story: 'the CNI picks the NAT interface, whose address every node shares',
  rule: 'endpoint-wrong-interface',
  nodes,
  inject: async () => async () => {},
});
