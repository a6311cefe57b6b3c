import { describe, expect, it } from 'vitest';
import { captureOf, factsOf, filesOf, lines } from '../testing/captures.ts';

const IP_ADDR = lines(
  '1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536 qdisc noqueue state UNKNOWN group default qlen 1000',
  '    inet 127.0.0.1/8 scope host lo',
  '2: eth0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 qdisc fq_codel state UP group default qlen 1000',
  '    link/ether 02:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff',
  '    inet 192.168.100.211/24 metric 100 brd 192.168.100.255 scope global dynamic noprefixroute eth0',
  '    inet6 2001:db8::5/64 scope global',
  '3: veth1a2b3c4d@if2: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1450 qdisc noqueue master cni0 state UP group default',
);
const ADDRESSES = factsOf({ 'ip-addr': IP_ADDR }).addresses;

const atMargin = (text, width) => text.replace(new RegExp(`.{${width}}(?=.)`, 'g'), '$&\n');
const betweenWords = (text, width) => text.replace(new RegExp(`^(?=.{${width + 1}})(.{1,${width}}) `, 'gm'), '$1\n');

describe('wrapped lines are joined', () => {
  it.each([72, 76, 80, 81, 85, 90])('in `ip addr` at column %i', (width) => {
    const clean = factsOf({ 'ip-addr': IP_ADDR });
    expect(factsOf({ 'ip-addr': atMargin(IP_ADDR, width) })).toEqual(clean);
    expect(factsOf({ 'ip-addr': betweenWords(IP_ADDR, width) })).toEqual(clean);
  });

  it('in `iptables-save`', () => {
    const dump = filesOf('multicloud')['nodes/vps-001/iptables-save.txt'];
    expect(factsOf({ 'iptables-save': atMargin(dump, 80) })).toEqual(factsOf({ 'iptables-save': dump }));
  });

  it('but not a stray line', () => {
    expect(() => factsOf({ 'ip-addr': `${IP_ADDR}see above` })).toThrow('line 8: this is not what `ip addr` prints');
  });
});

it.each([
  lines(
    'eth0: flags=4163<UP,BROADCAST,RUNNING,MULTICAST>  mtu 1500',
    '        inet 192.168.100.211  netmask 255.255.255.0  broadcast 192.168.100.255',
    '        inet6 2001:db8::5  prefixlen 64  scopeid 0x0<global>',
    '        ether 02:00:00:00:00:01  txqueuelen 1000  (Ethernet)',
    '        RX packets 12  bytes 936 (936.0 B)',
  ),
  lines(
    'eth0      Link encap:Ethernet  HWaddr 02:00:00:00:00:01',
    '          inet addr:192.168.100.211  Bcast:192.168.100.255  Mask:255.255.255.0',
    '          inet6 addr: 2001:db8::5/64 Scope:Global',
    '          UP BROADCAST RUNNING MULTICAST  MTU:1500  Metric:1',
  ),
])('reads ifconfig %#', (text) => {
  expect(factsOf({ 'ip-addr': text })).toEqual({
    links: [{ name: 'eth0', up: true, mtu: 1500, mac: '02:00:00:00:00:01' }],
    addresses: ADDRESSES.slice(1),
  });
});

it('keeps IPv4 addresses and routes beside a masked IPv6 one', () => {
  const facts = factsOf({
    'ip-addr': IP_ADDR.replace('2001:db8::5', '2001:xxxx:xxxx::5'),
    'ip-route': lines('10.0.0.0/8 dev eth0', '2001:xxxx::/64 dev eth0', 'fe80::/64 dev eth0'),
  });
  expect(facts.addresses).toEqual(ADDRESSES.slice(0, 2));
  expect(facts.routes).toEqual([{ destination: '10.0.0.0/8', device: 'eth0' }]);
  expect(facts.routes6).toBeUndefined();
});

it('takes a filtered table as not collected, and filtered settings as they are', () => {
  expect(
    factsOf({
      'ip-route': lines('$ ip route | grep flannel', '10.42.1.0/24 via 10.42.1.0 dev flannel.1 onlink'),
      sysctl: lines('$ sysctl -a | grep ip_forward', 'net.ipv4.ip_forward = 0'),
    }),
  ).toEqual({
    routes: { notCollected: 'ip-route: it is filtered, so entries may be missing' },
    sysctls: [{ key: 'net.ipv4.ip_forward', value: '0' }],
  });
});

describe('a kubectl table', () => {
  const read = (...text) => captureOf({ 'cluster/table': lines(...text) });
  const PODS = ['NAME READY STATUS RESTARTS AGE IP NODE', 'nginx 1/1 Running 2 (3h ago) 5d 10.42.0.4 a'];

  it.each(['nodes', 'pods', 'services'])('of %s needs no header, and is then partial', (kind) => {
    const files = { ...filesOf('windows'), ...filesOf('server-behind-nat-pasted') };
    const [header, ...rows] = files[`cluster/${kind}.txt`].split('\n');
    expect(read(...rows)).toEqual({ ...read(header, ...rows), partial: [kind] });
  });

  it.each(['kubectl -n myns get pods', 'k get po --namespace=myns', 'sudo k3s kubectl get pods -nmyns'])(
    'is in the namespace of `%s`',
    (command) => {
      const { cluster, partial } = read(`$ ${command}`, ...PODS);
      expect([cluster.pods[0].namespace, partial]).toEqual(['myns', undefined]);
    },
  );

  it.each(['get pods | head -2', 'get pods nginx', 'get pods -l app=web'])('is partial after `%s`', (command) => {
    expect(read(`$ kubectl ${command}`, ...PODS).partial).toEqual(['pods']);
  });

  it('may have a row or a cell in bold', () => {
    expect(read(PODS[0], `**${PODS[1]}**`)).toEqual(read(...PODS));
    expect(read(PODS[0], PODS[1].replace('nginx', '**nginx**'))).toEqual(read(...PODS));
  });
});
