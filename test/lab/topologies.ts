import type { ClusterSpec, NodeSpec } from './cluster/spec.ts';

/** The nth node of `oneLan`, counting from 1. */
export function lanNode(number: number): NodeSpec {
  return { name: `node-${number}`, lan: 'rack', address: `10.20.0.${10 + number}` };
}

/** `node-1`, `node-2`… on one private LAN. */
export function oneLan(size = 3, options: Partial<ClusterSpec> = {}): ClusterSpec {
  const nodes = Array.from({ length: size }, (_, index) => lanNode(index + 1));
  return { lans: { rack: { cidr: '10.20.0.0/24' } }, nodes, ...options };
}

/** `zone-a`, `zone-b` and `zone-c`: routed LANs of one site, with two nodes each. */
export function threeZones(options: Partial<ClusterSpec> = {}): ClusterSpec {
  const zones = ['zone-a', 'zone-b', 'zone-c'];
  return {
    lans: Object.fromEntries(zones.map((zone, index) => [zone, { cidr: `10.20.${index}.0/24`, site: 'region' }])),
    nodes: zones.flatMap((zone, index) =>
      [1, 2].map((number) => ({
        name: `node-${2 * index + number}`,
        lan: zone,
        address: `10.20.${index}.${10 + number}`,
        labels: { 'topology.kubernetes.io/zone': zone },
      })),
    ),
    ...options,
  };
}

export function dualStack(size = 3, options: Partial<ClusterSpec> = {}): ClusterSpec {
  return {
    lans: { rack: { cidr: '10.20.0.0/24', cidr6: '2001:db8:20::/64' } },
    nodes: oneLan(size).nodes.map((node, index) => ({ ...node, address6: `2001:db8:20::${11 + index}` })),
    ...options,
  };
}

/** Two nodes behind 1:1 NAT at one provider, and a server elsewhere, on a k3s older than `--flannel-external-ip`. */
export const multicloud: ClusterSpec = {
  distribution: 'k3s',
  versions: { kubelet: 'v1.18.2+k3s1', kernel: '5.4.0-1011-kvm', os: 'Ubuntu 20.04 LTS' },
  lans: { online: { cidr: '203.0.113.0/24' }, vps: { cidr: '10.64.212.0/24' } },
  nodes: [
    { name: 'online-01', lan: 'online', address: '203.0.113.20' },
    {
      name: 'vps-001',
      lan: 'vps',
      address: '10.64.212.31',
      publicAddress: '198.51.100.31',
      externalIp: '198.51.100.31',
    },
    {
      name: 'vps-002',
      lan: 'vps',
      address: '10.64.212.47',
      publicAddress: '198.51.100.47',
      externalIp: '198.51.100.47',
    },
  ],
};

/** k3s on one LAN, whose server also has a public address by 1:1 NAT, given as `--node-external-ip`. */
export function serverBehindNat(size = 3): ClusterSpec {
  const outside = { publicAddress: '198.51.100.11', externalIp: '198.51.100.11' };
  const nodes = oneLan(size).nodes.map((node, index) => (index === 0 ? { ...node, ...outside } : node));
  return oneLan(size, { distribution: 'k3s', nodes, apiServerOnNode: true });
}

/** flannel's VXLAN inside the operator's own WireGuard mesh. */
export function overVpn(size = 3): ClusterSpec {
  const nodes = oneLan(size).nodes.map((node, index) => ({ ...node, vpnAddress: `10.8.0.${index + 1}` }));
  return oneLan(size, { distribution: 'k3s', nodes });
}

/** As Vagrant makes them: every `eth0` is 10.0.2.15 behind a NAT of its own, and the nodes meet on `eth1`. */
export function vagrant(size = 3, options: Partial<ClusterSpec> = {}): ClusterSpec {
  const { lans, nodes } = oneLan(size);
  return {
    lans: { ...lans, ...Object.fromEntries(nodes.map(({ name }) => [name, { cidr: '10.0.2.0/24' }])) },
    nodes: nodes.map(({ name, ...nic }) => ({
      name,
      lan: name,
      address: '10.0.2.15',
      secondNic: nic,
      nodeIp: nic.address,
    })),
    ...options,
  };
}

/** `oneLan`, with a second NIC in each node on a storage network. */
export function twoLans(size = 3, options: Partial<ClusterSpec> = {}): ClusterSpec {
  const { lans, nodes } = oneLan(size);
  return {
    lans: { ...lans, storage: { cidr: '10.30.0.0/24' } },
    nodes: nodes.map((node, index) => ({ ...node, secondNic: { lan: 'storage', address: `10.30.0.${11 + index}` } })),
    ...options,
  };
}
