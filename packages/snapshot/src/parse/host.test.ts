import { describe, expect, it } from 'vitest';
import { lines } from '../testing/captures.ts';
import {
  parseConntrackCount,
  parseDriver,
  parseOffloads,
  parseResolver,
  parseSockets,
  parseSubnetEnv,
  parseSysctls,
  parseWireguard,
} from './index.ts';

describe('sysctl', () => {
  const output = lines(
    'net.ipv4.conf.flannel/1.rp_filter = 2',
    "sysctl: permission denied on key 'kernel.cad_pid'",
    'net.ipv4.tcp_fastopen_key = 1234-5678',
    'net.netfilter.nf_conntrack_count = 812',
    'sysctl: cannot stat /proc/sys/net/bridge/bridge-nf-call-iptables: No such file or directory',
  );

  it('keeps the settings that matter, and the counter apart', () => {
    expect(parseSysctls(output)).toEqual([
      { key: 'net.bridge.bridge-nf-call-iptables', value: '0' },
      { key: 'net.ipv4.conf.flannel/1.rp_filter', value: '2' },
    ]);
    expect(parseConntrackCount(output)).toBe(812);
  });
});

it('reads listening sockets in every spelling', () => {
  const output = lines(
    'udp UNCONN 0 0 0.0.0.0%br0:68 0.0.0.0:* users:(("dhcp",pid=1,fd=8))',
    'udp UNCONN 0 0 [fe80::1]%eth0:546 [::]:*',
    'tcp LISTEN 0 9 :::22 :::*',
    'tcp LISTEN 0 9 *:179 *:*',
    'tcp ESTAB 0 0 10.0.0.1:22 10.0.0.2:4000',
  );
  expect(parseSockets(output)).toEqual([
    { protocol: 'tcp', address: '*', port: 179 },
    { protocol: 'tcp', address: '::', port: 22 },
    { protocol: 'udp', address: '0.0.0.0', port: 68 },
    { protocol: 'udp', address: 'fe80::1', port: 546 },
  ]);
});

it('reads WireGuard peers in a fixed order, with their ages apart', () => {
  const [own, near, far] = ['o', 'n', 'f'].map((letter) => `${letter.repeat(43)}=`);
  const output = lines(
    'interface: wg0',
    `  public key: ${own}`,
    '  fwmark: 0x1e00',
    `peer: ${near}`,
    '  endpoint: [2001:db8::1]:51820',
    '  allowed ips: 10.2.0.0/24, 10.1.0.1/32',
    '  latest handshake: 1 minute, 5 seconds ago',
    '  persistent keepalive: every 25 seconds',
    `peer: ${far}`,
    '  allowed ips: (none)',
  );
  expect(parseWireguard(output)).toEqual({
    devices: [{ device: 'wg0', publicKey: own, mark: 0x1e00 }],
    peers: [
      { device: 'wg0', publicKey: far, allowedIps: [] },
      {
        device: 'wg0',
        publicKey: near,
        endpoint: { address: '2001:db8::1', port: 51820 },
        allowedIps: ['10.1.0.1/32', '10.2.0.0/24'],
        keepaliveSeconds: 25,
      },
    ],
    handshakeAges: { [near]: 65, [far]: null },
  });
});

it('does not merge two runs of wg show', () => {
  const listing = (device: string) => `interface: ${device}\n  listening port: 51820\n`;
  expect(parseWireguard(listing('wg0') + listing('wg1')).devices).toHaveLength(2);
  expect(() => parseWireguard(listing('wg0') + listing('wg0'))).toThrow('comes twice');
});

it('reads the checksum features and the driver', () => {
  const features = lines(
    'Features for a:',
    '\ttx-checksum-ip-generic: on',
    'highdma: on',
    'tx-udp_tnl-segmentation: off [fixed]',
  );
  expect(parseOffloads('a', features).features).toEqual({
    'tx-checksum-ip-generic': true,
    'tx-udp_tnl-segmentation': false,
  });
  expect(parseDriver('a', lines('driver: vmxnet3', 'version: ', 'bus-info: 0000:0b:00.0'))).toEqual({
    device: 'a',
    driver: 'vmxnet3',
  });
});

it('reads subnet.env as a shell does', () => {
  expect(parseSubnetEnv(lines('FLANNEL_SUBNET="10.42.1.1/24" # checked', 'FLANNEL_IPMASQ=True', 'OTHER=1'))).toEqual([
    { key: 'FLANNEL_IPMASQ', value: 'true' },
    { key: 'FLANNEL_SUBNET', value: '10.42.1.1/24' },
  ]);
});

it('reads resolv.conf as the resolver does', () => {
  const file = lines(
    '; written by dhclient',
    'search old',
    'nameserver fe80::1%eth0 # router',
    'search a b',
    'options ndots:5',
  );
  expect(parseResolver(file)).toEqual({ nameservers: ['fe80::1'], search: ['a', 'b'] });
});
