import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff, EVERY_NODE, TO_PODS } from '../../testing/index.ts';

const ID = 'rp-filter-drop';
const ALL = 'net.ipv4.conf.all.rp_filter';

/** pi-2 answers pi-3's pods over a second network, while pi-3 sends over the first. */
function asymmetric() {
  const cluster = capture('host-gw').fail(
    { from: 'pi-3', to: 'pi-2', kind: TO_PODS },
    { from: 'pi-2', to: 'pi-3', kind: TO_PODS },
  );
  for (const [node, address] of [
    ['pi-2', '10.9.0.12'],
    ['pi-3', '10.9.0.13'],
  ]) {
    cluster
      .add(node, 'links', { name: 'eth1', up: true, mtu: 1500 })
      .add(node, 'addresses', { device: 'eth1', address, prefixLength: 24 });
    cluster.add(node, 'routes', { destination: '10.9.0.0/24', device: 'eth1', source: address });
  }
  cluster.kubeNode('pi-3', { annotations: { 'flannel.alpha.coreos.com/public-ip': '10.9.0.13' } });
  return cluster.update('pi-2', 'routes', (route) => route.destination === '10.42.2.0/24', {
    gateway: '10.9.0.13',
    device: 'eth1',
  });
}

describe(ID, () => {
  it('names the device on which packets arrive against the route back', () => {
    const finding = asymmetric().sysctl('pi-2', ALL, '1').finding(ID);

    expect(finding).toMatchObject({ nodes: ['pi-2'], severity: 'critical' });
    expect(commandsOf(finding, 'now')).toBe('sysctl -w net.ipv4.conf.eth0.rp_filter=2');
  });

  it("fires when systemd has made Cilium's devices strict", () => {
    const cluster = capture('cilium-vxlan-pasted').sysctl('lab-w1', 'net.ipv4.conf.cilium_host.rp_filter', '1');

    expect(cutOff(cluster, 'lab-w1').verdicts()).toEqual(['rp-filter-drop: lab-w1']);
  });

  describe("on the devices of Cilium's pods", () => {
    const key = (device) => `net.ipv4.conf.${device}.rp_filter`;
    const filtered = (device, value) => capture('cilium-real').sysctl('node-2', key(device), value);
    const withoutHost = (cluster) =>
      cluster.fail({ kind: 'pod', from: 'node-2', to: 'node-2' }, { kind: 'egress', from: 'node-2' });

    it.each([
      ['lxc*', '1', 'confirmed'],
      ['lxc*', '2', 'confirmed'],
      ['lxc0123456789ab', '2', 'confirmed'],
      ['all', '2', 'confirmed'],
      ['default', '2', 'likely'],
      ['cilium_host', '2', 'likely'],
    ])('finds %s = %s, as %s', (device, value, confidence) => {
      expect(withoutHost(filtered(device, value)).alarms()).toMatchObject([
        { rule: ID, nodes: ['node-2'], confidence },
      ]);
    });

    it('saves what it changes, and keeps the filter off for new devices', () => {
      const finding = withoutHost(filtered('lxc*', '2').sysctl('node-2', key('all'), '1')).finding(ID);

      expect(finding.fix[0].undo).toEqual([`sysctl -w ${ALL}=1`, 'sysctl -e -p /run/podpath-rp-filter.saved']);
      expect(commandsOf(finding, 'lasting')).toContain(`'-${key('lxc*')} = 0' '-${key('cilium_*')} = 0' '${ALL} = 0'`);
    });

    it('is a risk while the probed pod reaches its host, and no cause of a dead tunnel', () => {
      expect(filtered('lxc*', '2').finding(ID).severity).toBe('info');
      const cutAway = filtered('lxc*', '2').fail({ kind: TO_PODS, touching: 'node-2', crossing: true });
      expect(cutAway.finding(ID).severity).toBe('info');
    });

    it("spares `default` where the pods' devices are seen to be off, and pods with routes of their own", () => {
      expect(withoutHost(filtered('default', '2').sysctl('node-2', key('lxc*'), '0')).finding(ID)).toBeUndefined();
      const routed = withoutHost(filtered('lxc*', '2')).editCluster('configMaps', (maps) =>
        maps.map((map) => ({ ...map, data: { ...map.data, 'enable-endpoint-routes': 'true' } })),
      );
      expect(routed.finding(ID)).toBeUndefined();
    });
  });

  it('spares a strict filter with symmetric routes, and one that only follows from a lost route', () => {
    expect(capture('host-gw').sysctl(EVERY_NODE, ALL, '1').verdicts()).toEqual([]);
    expect(capture('routes-lost').sysctl(EVERY_NODE, ALL, '1').verdicts()).toEqual(['peer-entry-missing: worker-1']);
  });

  it('says nothing without the sysctls', () => {
    expect(asymmetric().drop(EVERY_NODE, 'sysctls').finding(ID)).toBeUndefined();
  });
});
