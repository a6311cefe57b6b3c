import { describe, expect, it } from 'vitest';
import { capture } from '../../testing/index.ts';
import { across, flannel, podToPod, table, withRules } from '../testing/walks.ts';

const isVtep = ({ name }) => name === 'flannel.1';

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
