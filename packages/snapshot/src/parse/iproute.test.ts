import { describe, expect, it } from 'vitest';
import { lines } from '../testing/captures.ts';
import {
  IncompleteError,
  parseAddresses,
  parseFdb,
  parseLinks,
  parseNeighbours,
  parsePolicyRules,
  parseRoutes,
} from './index.ts';

describe('links and addresses', () => {
  const devices = lines(
    'Message truncated',
    '2: eno1: <BROADCAST,SLAVE,UP> mtu 9000 qdisc mq master bond0 state UP',
    '    link/ether 02:AA:00:00:00:01 brd ff:ff:ff:ff:ff:ff promiscuity 0 addrgenmode none numtxqueues 8 nu',
    'mrxqueues 8 gso_max_size 65536',
    '    bond_slave state ACTIVE',
    '    RX: bytes packets',
    '    100 2',
    '    altname enp1s0',
    '3: tun0@NONE: <POINTOPOINT> mtu 1400 qdisc noop',
    '    link/none',
    '    inet 10.8.0.2 peer 10.8.0.1/32 scope global tun0',
    '    inet6 FD00:0:0::0001/64 scope global',
  );

  it('reads old releases, statistics and wrapped details', () => {
    expect(parseLinks(devices)).toEqual([
      { name: 'eno1', up: true, state: 'UP', mtu: 9000, mac: '02:aa:00:00:00:01', master: 'bond0' },
      { name: 'tun0', up: false, mtu: 1400 },
    ]);
  });

  it('reads a point-to-point address, and shortens IPv6', () => {
    expect(parseAddresses(devices)).toEqual([
      { device: 'tun0', address: '10.8.0.2', prefixLength: 32, scope: 'global' },
      { device: 'tun0', address: 'fd00::1', prefixLength: 64, scope: 'global' },
    ]);
  });
});

describe('routes', () => {
  it('tells the families apart in a dump of all tables', () => {
    const dump = lines('default dev wg0 table 51820', 'default dev wg0 table 51820 metric 1024 pref medium');
    expect(parseRoutes(dump)).toEqual([{ destination: '0.0.0.0/0', device: 'wg0', table: '51820' }]);
    expect(parseRoutes(lines('10.0.0.0/8 dev a', 'default via fe80::1 dev a'), 6)).toEqual([
      { destination: '::/0', gateway: 'fe80::1', device: 'a' },
    ]);
  });

  it('keeps the words that it does not model', () => {
    const routes = parseRoutes(lines('10.0.0.0/8 encap ip id 1 dst 192.0.2.1 dev a', '10.1.0.0/16 dev a novel 3'));
    expect(routes.map((route) => route.unparsed)).toEqual(['encap ip', 'novel 3']);
  });

  it('reads `route`, where a gateway may be a name', () => {
    const table = lines(
      'Kernel IP routing table',
      'Destination Gateway Genmask Flags Metric Ref Use Iface',
      'default _gateway 0.0.0.0 UG 100 0 0 eth0',
      '10.1.0.0 10.1.0.0 255.255.255.192 UG 0 0 0 vxlan.calico',
      '10.2.0.0 0.0.0.0 255.255.255.192 U 0 0 0 *',
      '10.3.0.0 - 255.255.0.0 ! 0 - 0 -',
    );
    expect(parseRoutes(table)).toEqual([
      { destination: '0.0.0.0/0', device: 'eth0', metric: 100, abridged: true, unparsed: 'via a masked address' },
      { destination: '10.1.0.0/26', gateway: '10.1.0.0', device: 'vxlan.calico', abridged: true },
      { destination: '10.2.0.0/26', type: 'blackhole', abridged: true },
      { destination: '10.3.0.0/16', type: 'unreachable', abridged: true },
    ]);
  });
});

describe('policy rules', () => {
  it('keeps a VRF rule as one that cannot be judged', () => {
    expect(parsePolicyRules('1000:\tfrom all lookup [l3mdev-table]')).toEqual([
      { priority: 1000, action: 'lookup', unparsed: 'l3mdev' },
    ]);
  });
});

describe('tables limited to one device', () => {
  const fdb = '02:00:00:00:00:01 dst 192.0.2.1 self permanent';

  it('are read when the device is known', () => {
    expect(parseFdb(fdb, 'flannel.1')).toEqual([
      { mac: '02:00:00:00:00:01', device: 'flannel.1', destination: '192.0.2.1', permanent: true },
    ]);
  });

  it('are unknown when it is not, unless only learnt entries lack it', () => {
    expect(() => parseFdb(fdb)).toThrow(IncompleteError);
    expect(() => parseNeighbours('10.0.0.1 lladdr 02:00:00:00:00:01 PERMANENT')).toThrow(IncompleteError);
    expect(parseNeighbours(lines('10.0.0.1 FAILED', '10.0.0.2 dev tunl0 lladdr 192.0.2.1 NOARP'))).toEqual([
      { address: '10.0.0.2', device: 'tunl0', state: 'NOARP' },
    ]);
  });
});
