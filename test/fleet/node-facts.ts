// The facts of a node that do not depend on its peers.
import { chunkFacts, type NodeEntries, type NodeFacts, type Route, type Setting } from '@podpath/snapshot/wire';
import { type Machine, macOf, POD_RANGE, PORTS } from './machine.ts';
import { DNS_ADDRESS } from './services.ts';

const LOOPBACK = { name: 'lo', up: true, state: 'UNKNOWN', mtu: 65_536, mac: '00:00:00:00:00:00' };
const CHECKSUMS = { 'rx-checksumming': true, 'tx-checksumming': true, 'tx-checksum-ip-generic': true };

export const COMMON_FACTS: NodeFacts = chunkFacts<NodeEntries>({
  rules: ['local', 'main', 'default'].map((table, index) => ({
    priority: index && 32_765 + index,
    action: 'lookup',
    table,
  })),
  routes6: [],
  rules6: [],
  ip6tables: [],
  iptablesLegacy: [],
  ip6tablesLegacy: [],
  nftables: [],
  ipsets: [],
  ipvs: [],
  wireguardDevices: [],
  wireguardPeers: [],
  heard: [],
  offloads: ['ens3', 'flannel.1'].map((device) => ({ device, features: CHECKSUMS })),
  drivers: [{ device: 'ens3', driver: 'virtio_net', version: '1.0.0' }],
  sockets: [
    { protocol: 'udp', address: '0.0.0.0', port: PORTS.tunnel },
    ...[22, PORTS.host, 10_250, 10_256].map((port) => ({ protocol: 'tcp' as const, address: '*', port })),
  ],
  cniFiles: [
    {
      name: '10-flannel.conflist',
      config: {
        name: 'cbr0',
        plugins: [{ type: 'flannel', delegate: { isDefaultGateway: true } }, { type: 'portmap' }],
      },
    },
  ],
  resolver: [{ nameservers: ['10.0.0.2'], search: [] }],
  podResolver: [{ nameservers: [DNS_ADDRESS], search: ['podpath.svc.cluster.local', 'svc.cluster.local'] }],
});

function settings(values: Record<string, string | number>): Setting[] {
  return Object.entries(values).map(([key, value]) => ({ key, value: String(value) }));
}

export function ownRoutes(machine: Machine): Route[] {
  const { address, zone } = machine;
  const connected = { protocol: 'kernel', scope: 'link' };
  const local = (device: string, source: string): Route => ({
    destination: `${source}/32`,
    device,
    table: 'local',
    type: 'local',
    source,
    protocol: 'kernel',
    scope: 'host',
  });
  return [
    { destination: '0.0.0.0/0', gateway: `10.${zone}.0.1`, device: 'ens3', source: address, protocol: 'dhcp' },
    { destination: `10.${zone}.0.0/16`, device: 'ens3', source: address, ...connected },
    { destination: machine.podRange, device: 'cni0', source: machine.podAddress(1), ...connected },
    local('lo', '127.0.0.1'),
    local('ens3', address),
    local('flannel.1', machine.podAddress(0)),
    local('cni0', machine.podAddress(1)),
  ];
}

export function ownFacts(machine: Machine): NodeFacts {
  const { name, address, versions } = machine;
  const forwarding = machine.fault === 'forwarding-off' ? 0 : 1;
  const up = { up: true, state: 'UP', mtu: 1450 };
  const tunnel = { vni: 1, port: PORTS.tunnel, local: address, device: 'ens3' };
  return chunkFacts<NodeEntries>({
    host: [{ os: 'linux', kernel: versions.kernel, osImage: versions.os, bootId: machine.bootId }],
    links: [
      LOOPBACK,
      { name: 'ens3', ...up, mtu: 1500, mac: macOf(address) },
      { name: 'flannel.1', ...up, state: 'UNKNOWN', mac: machine.vtepMac, kind: 'vxlan', tunnel },
      { name: 'cni0', ...up, mac: macOf(`bridge ${name}`), kind: 'bridge' },
      ...machine.podDevices.map((device) => ({
        name: device,
        ...up,
        mac: macOf(device),
        master: 'cni0',
        kind: 'veth',
      })),
    ],
    addresses: [
      { device: 'lo', address: '127.0.0.1', prefixLength: 8, scope: 'host' },
      { device: 'ens3', address, prefixLength: 16, scope: 'global' },
      { device: 'flannel.1', address: machine.podAddress(0), prefixLength: 32, scope: 'global' },
      { device: 'cni0', address: machine.podAddress(1), prefixLength: 24, scope: 'global' },
    ],
    sysctls: settings({
      'net.bridge.bridge-nf-call-iptables': 1,
      'net.ipv4.ip_forward': forwarding,
      ...Object.fromEntries(
        ['all', 'default', 'cni0', 'ens3', 'flannel/1'].flatMap((device) => [
          [`net.ipv4.conf.${device}.forwarding`, forwarding],
          [`net.ipv4.conf.${device}.rp_filter`, 2],
        ]),
      ),
      'net.netfilter.nf_conntrack_max': machine.conntrackMax,
    }),
    subnetEnv: settings({
      FLANNEL_IPMASQ: 'true',
      FLANNEL_MTU: 1450,
      FLANNEL_NETWORK: POD_RANGE,
      FLANNEL_SUBNET: `${machine.podAddress(1)}/24`,
    }),
    podLinks: [LOOPBACK, { name: 'eth0', ...up, mac: macOf(`probe ${name}`) }],
    podAddresses: [{ device: 'eth0', address: machine.podAddress(2), prefixLength: 24, scope: 'global' }],
    probe: [{ running: true, podAddresses: [machine.podAddress(2)], podPort: PORTS.pod, hostPort: PORTS.host }],
  });
}
