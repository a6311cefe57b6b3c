import { describe, expect, it } from 'vitest';
import { capture } from '../testing/index.ts';
import { podToPod, table, withRules } from './testing/walks.ts';

const flannel = () => capture('docker-forward-policy-harmless');
const across = (scenario, flow?) => podToPod(scenario, 'kube-1', 'kube-2', flow);
const isVtep = ({ name }) => name === 'flannel.1';
const toService = (address: string, backend?: string) =>
  ({ to: { kind: 'service', address, backend }, port: 7799 }) as const;

describe('routing', () => {
  it('names the policy rule and the route that reject a packet', () => {
    const scenario = flannel()
      .add('kube-1', 'rules', { priority: 50, action: 'lookup', table: '52', to: '10.244.0.0/16' })
      .add('kube-1', 'routes', { destination: '10.244.1.0/24', table: '52', type: 'prohibit' });
    expect(across(scenario).drop).toMatchObject({
      reason: 'route-rejects',
      type: 'prohibit',
      rule: { priority: 50 },
      route: { table: '52' },
    });
  });

  it('cannot say where a table leads that was not collected', () => {
    const scenario = flannel()
      .remove('kube-1', 'routes', ({ table }) => table)
      .add('kube-1', 'rules', { priority: 50, action: 'lookup', table: '52' });
    expect(across(scenario)).toMatchObject({
      outcome: 'unknown',
      completed: true,
      notChecked: [{ node: 'kube-1', fact: 'routes' }],
    });
  });

  it('does not take a pod packet that goes bare to the gateway for delivered', () => {
    const result = across(flannel().remove('kube-1', 'routes', ({ device }) => device === 'flannel.1'));
    expect(result).toMatchObject({
      outcome: 'unknown',
      completed: false,
      crossings: [{ device: 'eth0', tunnels: [] }],
    });
  });

  it("sees a local bridge take a peer's range", () => {
    const scenario = flannel()
      .add('kube-1', 'routes', { destination: '10.244.1.0/25', device: 'docker0' })
      .update('kube-1', 'links', ({ name }) => name === 'docker0', { up: true, state: 'UP' });
    expect(across(scenario).drop).toMatchObject({
      reason: 'misrouted',
      expectedNode: 'kube-2',
      via: { device: 'docker0' },
    });
  });

  it('names the setting by which the reverse-path filter is strict', () => {
    const scenario = flannel()
      .add('kube-2', 'routes', { destination: '10.244.0.0/25', gateway: '192.168.8.11', device: 'eth0' })
      .sysctl('kube-2', 'net.ipv4.conf.flannel/1.rp_filter', '1');
    expect(across(scenario).drop).toMatchObject({
      reason: 'rp-filter',
      sysctl: 'net.ipv4.conf.flannel/1.rp_filter',
      returnDevice: 'eth0',
    });
    expect(across(scenario.sysctl('kube-2', 'net.ipv4.conf.all.rp_filter', '2')).outcome).toBe('delivered');
  });

  it("sends an AWS pod's packets by its interface's table, and its way out by the first", () => {
    const node = 'ip-10-60-21-96.eu-west-1.compute.internal';
    const from = { kind: 'pod', node, address: '10.60.30.77' } as const;
    const fromSecondEni = (flow) =>
      podToPod(capture('aws-vpc-pasted'), node, 'ip-10-60-3-41.eu-west-1.compute.internal', { from, ...flow });
    expect(fromSecondEni({}).crossings[0].via).toMatchObject({ table: '2', device: 'ens6', rule: { priority: 1536 } });
    const outward = fromSecondEni({ to: { kind: 'outside', address: '203.0.113.9' } });
    expect(outward).toMatchObject({
      completed: true,
      exit: { device: 'ens5', source: '10.60.21.96', translated: true },
    });
  });
});

describe('tunnels', () => {
  it.each([
    [
      'neighbour-missing',
      (scenario) => scenario.remove('kube-1', 'neighbours', ({ address }) => address === '10.244.1.0'),
      { node: 'kube-1', address: '10.244.1.0' },
    ],
    [
      'fdb-missing',
      (scenario) => scenario.remove('kube-2', 'fdb', ({ destination }) => destination),
      { node: 'kube-2', direction: 'reply' },
    ],
    [
      'endpoint-unowned',
      (scenario) => scenario.update('kube-1', 'fdb', ({ destination }) => destination, { destination: '192.168.8.99' }),
      { address: '192.168.8.99' },
    ],
    [
      'tunnel-mismatch',
      (scenario) => scenario.update('kube-2', 'links', isVtep, { tunnel: { vni: 1, port: 4789 } }),
      { setting: 'port', sent: '8472', expected: '4789' },
    ],
    [
      'tunnel-mismatch',
      (scenario) => scenario.update('kube-2', 'links', isVtep, { tunnel: { vni: 7, port: 8472 } }),
      { setting: 'vni', sender: 'kube-1' },
    ],
    [
      'tunnel-mismatch',
      (scenario) => scenario.update('kube-2', 'links', isVtep, { mac: '02:00:00:00:00:01' }),
      { setting: 'mac' },
    ],
    ['device-down', (scenario) => scenario.update('kube-2', 'links', isVtep, { up: false }), { missing: false }],
    ['device-down', (scenario) => scenario.remove('kube-2', 'links', isVtep), { missing: true }],
  ])('finds %s in VXLAN (%#)', (reason, damage, details) => {
    expect(across(damage(flannel())).drop).toMatchObject({ reason, afterUnknown: false, ...details });
  });

  it('follows a tunnel through 1:1 NAT', () => {
    const { outcome, crossings } = podToPod(capture('multicloud-fixed'), 'vps-001', 'vps-002');
    expect(outcome).toBe('delivered');
    expect(crossings[0].packet).toMatchObject({ source: '10.64.212.31', destination: '198.51.100.47' });
  });

  it('walks both layers of VXLAN over WireGuard', () => {
    const [{ tunnels, packet }] = podToPod(capture('vxlan-over-wireguard'), 'metal-01', 'metal-02').crossings;
    expect(tunnels.map(({ device }) => device)).toEqual(['flannel.1', 'wg0']);
    expect(packet).toMatchObject({ destinationPort: 51820, size: 80 + 50 + 60 });
  });

  it.each([
    ['site-0', 'wireguardPeers', { allowedIps: [] }, { problem: 'allowed-ips', node: 'site-0' }],
    ['site-1', 'wireguardPeers', { allowedIps: [] }, { problem: 'allowed-ips', node: 'site-1', address: '10.42.0.2' }],
    ['site-0', 'wireguardPeers', { endpoint: undefined }, { problem: 'no-endpoint' }],
    ['site-1', 'wireguardDevices', { publicKey: 'new' }, { problem: 'key', node: 'site-1' }],
    ['site-0', 'wireguardDevices', { publicKey: 'new' }, { problem: 'key', node: 'site-1', peerNode: 'site-0' }],
    ['site-1', 'wireguardDevices', { port: 51000 }, { problem: 'port' }],
  ] as const)('finds what is wrong when %s has %s with %j', (node, fact, patch, details) => {
    const scenario = capture('flannel-wireguard').update(node, fact, () => true, patch);
    expect(podToPod(scenario, 'site-0', 'site-1').drop).toMatchObject({ reason: 'wireguard', ...details });
  });

  it('lets a live WireGuard session through a stateful firewall, and no new one', () => {
    const iptables = table('filter', '-A INPUT -m conntrack --ctstate ESTABLISHED -j ACCEPT', { INPUT: 'DROP' });
    const scenario = withRules('flannel-wireguard', 'site-1', { iptables });
    expect(podToPod(scenario, 'site-0', 'site-1').outcome).toBe('delivered');
    scenario.gauges('site-0', { handshakeAges: {} });
    expect(podToPod(scenario, 'site-0', 'site-1').drop).toMatchObject({ reason: 'firewall', tunnel: 'wireguard' });
  });

  it('finds a firewall that drops IPIP', () => {
    const scenario = withRules('calico-ipip-ipvs', 'os-2', {
      iptables: table('filter', '-A INPUT -p ipencap -j DROP'),
    });
    expect(podToPod(scenario, 'os-1', 'os-2').drop).toMatchObject({ tunnel: 'ipip', packet: { protocol: 'ipip' } });
  });
});

describe('MTU', () => {
  it('drops what does not fit a tunnel', () => {
    const scenario = flannel().update('kube-1', 'links', isVtep, { mtu: 1400 });
    expect(across(scenario, { size: 1400 }).outcome).toBe('delivered');
    expect(across(scenario, { size: 1401 }).drop).toMatchObject({
      reason: 'mtu',
      device: 'flannel.1',
      mtu: 1400,
      signalled: true,
    });
  });

  it('knows that an outer packet is fragmented by its sender, and lost on a narrower receiver', () => {
    const narrow = (node: string) =>
      across(
        flannel().update(node, 'links', ({ name }) => name === 'eth0', { mtu: 1400 }),
        { size: 1450 },
      );
    expect(narrow('kube-2').drop).toMatchObject({ reason: 'mtu', size: 1500, signalled: false, afterUnknown: false });
    expect(narrow('kube-1').hops.find(({ verdict }) => verdict !== 'passed').text).toContain('fragments');
  });
});

describe('services', () => {
  it.each([
    ['docker-forward-policy-harmless', 'kube-1', '10.96.0.101', '10.244.1.2'],
    ['jumbo-nftables', 'rack-a', '10.96.0.101', '10.244.1.2'],
    ['calico-ipip-ipvs', 'os-1', '10.233.0.101', '10.233.90.66'],
  ])('reaches a backend, and misses a port that has no rule, in %s', (name, node, address, backend) => {
    for (const from of [{}, { from: { kind: 'host', node } } as const]) {
      const ask = (port: number) => podToPod(capture(name), node, node, { ...toService(address), ...from, port });
      expect(ask(7799)).toMatchObject({ outcome: 'delivered', service: { backend } });
      expect(ask(1).drop).toMatchObject({ reason: 'no-service-rule', node, address, port: 1 });
    }
  });

  const iptables = table(
    'nat',
    `
    -A PREROUTING -d 10.96.0.7/32 -j KUBE-SVC
    -A KUBE-SVC -m recent --rcheck --seconds 10800 --reap --name KUBE-SEP-B --rsource -j KUBE-SEP-B
    -A KUBE-SVC -m statistic --mode random --probability 0.50000000000 -j KUBE-SEP-A
    -A KUBE-SVC -j KUBE-SEP-B
    -A KUBE-SEP-A -p tcp -j DNAT --to-destination 10.244.1.2:80
    -A KUBE-SEP-B -p tcp -m recent --set --name KUBE-SEP-B --rsource -j DNAT --to-destination 10.244.2.2:80`,
  );
  const nft = (rule: string) => `table ip kube-proxy {
    chain a {\nmeta l4proto tcp dnat to 10.244.1.2:80\n}
    chain b {\nmeta l4proto tcp dnat to 10.244.2.2:80\n}
    chain nat-prerouting {\ntype nat hook prerouting priority dstnat; policy accept;\nip daddr 10.96.0.7 ${rule}\n}
  }`;

  it.each([
    { iptables },
    { nft: nft('numgen random mod 2 vmap { 0 : goto a, 1 : goto b }') },
    { nft: nft('meta l4proto tcp dnat ip to numgen random mod 2 map { 0 : 10.244.1.2 . 80, 1 : 10.244.2.2 . 80 }') },
  ])('lists the backends, and follows the pinned one (%#)', (rules) => {
    for (const [backend, node] of [
      ['10.244.1.2', 'kube-2'],
      ['10.244.2.2', 'kube-3'],
    ]) {
      const { outcome, service, crossings } = across(
        withRules('docker-forward-policy-harmless', 'kube-1', rules),
        toService('10.96.0.7', backend),
      );
      expect([outcome, crossings[0].to]).toEqual(['delivered', node]);
      expect(service.backends.sort()).toEqual(['10.244.1.2', '10.244.2.2']);
    }
  });

  it('tells a service without backends', () => {
    const rule = '-A FORWARD -d 10.96.0.7/32 -m comment --comment "default/web has no endpoints" -j REJECT';
    expect(
      across(
        withRules('docker-forward-policy-harmless', 'kube-1', { iptables: table('filter', rule) }),
        toService('10.96.0.7'),
      ).drop.reason,
    ).toBe('no-backend');
    const ipvs = capture('calico-ipip-ipvs').update('os-1', 'ipvs', () => true, { backends: [] });
    expect(podToPod(ipvs, 'os-1', 'os-1', toService('10.233.0.101')).drop.reason).toBe('no-backend');
  });

  it('assumes the pinned backend where the rules were not collected', () => {
    const scenario = flannel().drop('kube-1', 'iptables');
    expect(across(scenario, toService('10.96.0.101'))).toMatchObject({ outcome: 'unknown', completed: false });
    expect(across(scenario, toService('10.96.0.101', '10.244.1.2'))).toMatchObject({
      outcome: 'unknown',
      completed: true,
    });
  });
});

describe('the outside', () => {
  const outward = { to: { kind: 'outside', address: '203.0.113.9' } } as const;

  it('says with which source a packet leaves', () => {
    expect(across(flannel(), outward)).toMatchObject({
      outcome: 'delivered',
      exit: { source: '192.168.8.11', translated: true },
    });
    expect(across(flannel().set('kube-1', 'iptables', []), outward)).toMatchObject({
      outcome: 'unknown',
      exit: { source: '10.244.0.2', translated: false },
    });
  });

  it('comes in by a node port, and goes back the same way', () => {
    const iptables = table(
      'nat',
      `
      -A PREROUTING -p tcp -m addrtype --dst-type LOCAL -m tcp --dport 30080 -j DNAT --to-destination 10.244.1.2:80
      -A POSTROUTING -o flannel.1 -j MASQUERADE`,
    );
    const flow = {
      from: outward.to,
      to: { kind: 'host', node: 'kube-1', address: '192.168.8.11' },
      port: 30080,
    } as const;
    const { outcome, crossings } = across(withRules('docker-forward-policy-harmless', 'kube-1', { iptables }), flow);
    expect(outcome).toBe('delivered');
    expect(crossings.map(({ to }) => to)).toEqual(['kube-2', 'kube-1', undefined]);
  });
});

describe('missing facts', () => {
  const FACTS = [
    'links',
    'addresses',
    'routes',
    'rules',
    'neighbours',
    'fdb',
    'sysctls',
    'iptables',
    'iptablesLegacy',
    'nftables',
    'ipvs',
    'ipsets',
    'wireguardDevices',
    'wireguardPeers',
  ] as const;

  it.each([
    'docker-forward-policy-harmless',
    'calico-ipip-ipvs',
    'vxlan-over-wireguard',
    'multicloud-fixed',
    'jumbo-nftables',
  ])('never make a drop in %s', (name) => {
    const [from, to] = capture(name).nodes.keys();
    const service = capture(name).cluster.services.find((service) => service.name === 'echo-1').clusterIps[0];
    for (const nodes of [from, to]) {
      for (const fact of FACTS) {
        const view = capture(name).drop(nodes, fact).view();
        const flows = [{}, toService(service), { from: { kind: 'host', node: from } } as const];
        expect(
          flows.flatMap((flow) => podToPod(view, from, to, flow).drop ?? []),
          fact,
        ).toEqual([]);
      }
    }
  });

  it.each(['routes', 'neighbours', 'iptables', 'sysctls'] as const)('such as %s do not hide a later drop', (fact) => {
    const scenario = flannel()
      .drop('kube-1', fact)
      .set('kube-2', 'sysctls', [{ key: 'net.ipv4.ip_forward', value: '0' }]);
    const { drop, notChecked } = across(scenario);
    expect(drop).toMatchObject({
      reason: 'forwarding-off',
      node: 'kube-2',
      sysctl: 'net.ipv4.ip_forward',
      afterUnknown: true,
    });
    expect(notChecked).toContainEqual({ node: 'kube-1', fact });
  });

  it("infer a pod's link where only the node's range is known", () => {
    const to = { kind: 'pod', node: 'node1', address: '10.233.90.99' } as const;
    expect(podToPod(capture('calico-vxlan'), 'master0', 'node1', { to })).toMatchObject({
      outcome: 'unknown',
      completed: true,
    });
  });

  it("do not excuse a real pod's missing route", () => {
    const scenario = capture('calico-vxlan').remove(
      'node1',
      'routes',
      ({ destination }) => destination === '10.233.90.66/32',
    );
    expect(podToPod(scenario, 'master0', 'node1').drop).toMatchObject({ reason: 'route-rejects', type: 'blackhole' });
  });

  it.each([
    ['cilium-vxlan-pasted', 'lab-cp', 'lab-w1', 'BPF'],
    ['windows', 'win-1', 'linux-1', 'HNS'],
  ])('are named in %s', (name, from, to, word) => {
    const { outcome, completed, hops } = podToPod(capture(name), from, to);
    expect([outcome, completed]).toEqual(['unknown', true]);
    expect(hops.find(({ verdict }) => verdict === 'unknown').text).toContain(word);
  });
});
