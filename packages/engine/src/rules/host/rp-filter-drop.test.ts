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

  it('spares a strict filter with symmetric routes, and one that only follows from a lost route', () => {
    expect(capture('host-gw').sysctl(EVERY_NODE, ALL, '1').verdicts()).toEqual([]);
    expect(capture('routes-lost').sysctl(EVERY_NODE, ALL, '1').verdicts()).toEqual(['peer-entry-missing: worker-1']);
  });

  it('says nothing without the sysctls', () => {
    expect(asymmetric().drop(EVERY_NODE, 'sysctls').finding(ID)).toBeUndefined();
  });
});
