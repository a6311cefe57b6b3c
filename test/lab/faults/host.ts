// Faults in a node's own settings.
import { nthAddress } from '../network/addresses.ts';
import { INTERNET_ADDRESS } from '../network/topology.ts';
import { type Fault, onNode, untilAgentRestarts } from './fault.ts';

function switchedOff(node: string, key: string): Fault['inject'] {
  return (cluster) => onNode(cluster, node, [`sysctl -w ${key}=0`], [`sysctl -w ${key}=1`]);
}

export const forwardingSwitchedOff = (node: string): Fault => ({
  story: `a hardening script switches forwarding off on ${node}`,
  rule: 'forwarding-off',
  nodes: [node],
  inject: switchedOff(node, 'net.ipv4.ip_forward'),
});

export const ipv6ForwardingSwitchedOff = (node: string): Fault => ({
  story: `${node} stops forwarding IPv6 in a dual-stack cluster`,
  rule: 'forwarding-off',
  nodes: [node],
  inject: switchedOff(node, 'net.ipv6.conf.all.forwarding'),
});

/** It hurts where a pod calls a service whose backend is on the same node, so choose the node that runs CoreDNS. */
export const bridgeNetfilterSwitchedOff = (node: string): Fault => ({
  story: `bridged packets on ${node} stop passing through iptables`,
  rule: 'bridge-netfilter-off',
  nodes: [node],
  inject: switchedOff(node, 'net.bridge.bridge-nf-call-iptables'),
});

/** For nodes with a second NIC. */
export const strictReversePathFilter = (node: string, peer: string): Fault => ({
  story: `${node} filters reverse paths strictly, and answers ${peer} through its other NIC`,
  rule: 'rp-filter-drop',
  nodes: [node],
  inject(cluster) {
    const { address, secondNic } = cluster.node(peer).spec;
    const route = `${address} via ${secondNic?.address}`;
    const change = [`ip route add ${route}`, 'sysctl -w net.ipv4.conf.all.rp_filter=1'];
    return onNode(cluster, node, change, [`ip route delete ${route}`, 'sysctl -w net.ipv4.conf.all.rp_filter=0']);
  },
});

export const iptablesDropsVxlan = (node: string): Fault => ({
  story: `an iptables rule on ${node} drops incoming VXLAN`,
  rule: 'host-firewall-drop',
  nodes: [node],
  inject(cluster) {
    // The undo also takes out what a fix has let in.
    const undo = ["iptables -S INPUT | grep -e '--dport 8472' | sed 's/^-A/-D/' | xargs -L 1 iptables"];
    return onNode(cluster, node, ['iptables -I INPUT -p udp --dport 8472 -j DROP'], undo);
  },
});

export const nftablesDropsForwarding = (node: string): Fault => ({
  story: `nftables.service on ${node} loads a forward chain whose policy is to drop`,
  rule: 'host-firewall-drop',
  nodes: [node],
  inject(cluster) {
    const table = 'table inet firewall { chain forward { type filter hook forward priority 0; policy drop; }; }';
    return onNode(cluster, node, [`nft '${table}'`], ['nft delete table inet firewall']);
  },
});

export const legacyIptablesDropsForwarding = (node: string): Fault => ({
  story: `an old Docker on ${node} sets FORWARD to DROP in the legacy iptables`,
  rule: 'iptables-backend-split',
  nodes: [node],
  inject: (cluster) =>
    onNode(
      cluster,
      node,
      ['iptables-legacy -P FORWARD DROP'],
      ['iptables-legacy -P FORWARD ACCEPT', 'iptables-legacy -F'],
    ),
});

export const masqueradeChainEmptied = (node: string): Fault => ({
  story: `flannel's masquerade chain on ${node} is emptied`,
  rule: 'masquerade-missing',
  nodes: [node],
  inject: (cluster) => untilAgentRestarts(cluster, node, 'iptables -t nat -F FLANNEL-POSTRTG'),
});

export const defaultRouteLost = (node: string): Fault => ({
  story: `${node} loses its default route, and keeps one to the management network`,
  rule: 'no-default-route',
  nodes: [node],
  sparesTraffic: true,
  inject(cluster) {
    const { spec } = cluster.node(node);
    const management = `${INTERNET_ADDRESS} via ${nthAddress(cluster.network.lan(spec.lan).cidr, 1)}`;
    const restore = cluster.network.defaultRoutes(spec).map((command) => `ip ${command}`);
    const undo = ['ip route flush exact 0/0', ...restore, `ip route delete ${management}`];
    return onNode(cluster, node, [`ip route add ${management}`, 'ip route delete default'], undo);
  },
});
