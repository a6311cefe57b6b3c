import * as parse from '@podpath/snapshot/parse';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Lab, type Namespace, NEEDS_NETWORK } from '../lab/index.ts';
import { describeWith } from '../support/requirements.ts';

const STATE = [
  'link set lo up',
  'link add eth0 type veth peer name eth1',
  'link add br0 type bridge',
  'link set eth1 master br0 up',
  'link set eth0 addrgenmode none up',
  'link add vx0 type vxlan id 7 local 192.0.2.1 dev eth0 dstport 4789',
  'link add vx6 type vxlan id 8 local 2001:db8::1 dstport 8472',
  'link set vx0 addrgenmode none up',
  'addr add 192.0.2.1/24 dev eth0',
  'addr add 192.0.2.2/24 dev eth0 label eth0:1',
  'addr add 10.8.0.2 peer 10.8.0.1/32 dev eth0',
  'addr add 2001:db8::1/64 dev eth0 nodad',
  'route add default nexthop via 192.0.2.10 weight 2 nexthop via 192.0.2.11',
  'route add default via 2001:db8::ff',
  'route add 10.1.0.0/24 via 10.1.0.0 dev vx0 onlink mtu lock 1400 advmss 1300 proto 80 metric 5',
  'route add 10.2.0.0/24 via inet6 2001:db8::2 dev eth0',
  'route add 10.3.0.0/24 tos 0x10 dev eth0 src 192.0.2.2',
  'route add blackhole 10.4.0.0/26 proto bird',
  'route add throw 10.5.0.0/16 table 52',
  'route add unreachable fd00::/8 table 52',
  'rule add priority 10 not fwmark 0x80/0xff lookup 52',
  'rule add priority 11 from 10.0.0.0/8 to 10.1.2.3 iif gone oif eth0 ipproto tcp sport 1-9 dport 53 goto 14',
  'rule add priority 12 lookup main suppress_prefixlength 0',
  'rule add priority 13 uidrange 5-6 fwmark 1 prohibit',
  'rule add priority 14 nop',
  'neigh add 10.1.0.0 lladdr 02:00:00:00:00:01 dev vx0',
];

describeWith(NEEDS_NETWORK, "the kernel's state", () => {
  const lab = new Lab();
  let node: Namespace;

  beforeAll(async () => {
    node = await lab.namespace('a');
    await node.sh('sysctl -qw net.ipv6.conf.default.addr_gen_mode=1');
    await node.ip(...STATE);
    await node.sh('bridge fdb add 02:00:00:00:00:01 dev vx0 dst 192.0.2.9 port 8472 vni 9');
  });
  afterAll(() => lab.close());

  it.each([
    [
      'ip -d link',
      parse.parseLinks,
      { name: 'vx0', tunnel: { vni: 7, port: 4789, local: '192.0.2.1', device: 'eth0' } },
    ],
    ['ip -d -s addr', parse.parseLinks, { name: 'eth1', kind: 'veth', master: 'br0' }],
    ['ip addr', parse.parseAddresses, { address: '192.0.2.2', prefixLength: 24, secondary: true }],
    ['ip route show table all', parse.parseRoutes, { destination: '10.1.0.0/24', mtu: 1400, metric: 5, onlink: true }],
    ['ip -d route show table all', parse.parseRoutes, { destination: '10.5.0.0/16', type: 'throw', table: '52' }],
    [
      'ip -6 route show table all',
      (text) => parse.parseRoutes(text, 6),
      { destination: '::/0', gateway: '2001:db8::ff' },
    ],
    ['ip rule', parse.parsePolicyRules, { priority: 10, not: true, mark: 0x80, markMask: 0xff, table: '52' }],
    ['ip -d rule', parse.parsePolicyRules, { action: 'goto', goto: 14, to: '10.1.2.3/32', sourcePort: '1-9' }],
    ['ip neigh', parse.parseNeighbours, { address: '10.1.0.0', mac: '02:00:00:00:00:01', state: 'PERMANENT' }],
    ['bridge fdb', parse.parseFdb, { device: 'vx0', destination: '192.0.2.9', port: 8472, vni: 9 }],
  ])('reads the same from `%s` with and without -j', async (command, read, expected) => {
    const [program, ...rest] = command.split(' ');
    const fromText = read(await node.run([program, ...rest]));
    const fromJson = read(await node.run([program, '-j', ...rest]));
    expect(fromText).toContainEqual(expect.objectContaining(expected));
    expect(fromText).toEqual(fromJson);
    expect(JSON.stringify(fromText)).toBe(JSON.stringify(fromJson));
  });
});
