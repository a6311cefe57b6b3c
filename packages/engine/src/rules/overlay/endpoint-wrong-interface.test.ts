import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';
import { flannelSays, overlayOf } from '../../testing/overlay.ts';

const RULE = 'endpoint-wrong-interface';

function calicoAdvertises(address: string, device: string, prefixLength: number) {
  return capture('calico-vxlan')
    .kubeNode('node1', { annotations: { 'projectcalico.org/IPv4Address': `${address}/${prefixLength}` } })
    .add('node1', 'addresses', { device, address, prefixLength })
    .update(EVERY_NODE, 'fdb', ({ destination }) => destination === '192.168.50.12', { destination: address });
}

describe(RULE, () => {
  it('names every node that shares an address, and the right interface', () => {
    const scenario = capture('vagrant-nat-interface');
    expect(scenario.verdicts()).toEqual([`${RULE}: cp, w1, w2`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain('--iface=enp0s8');
  });

  it('finds the interface when the InternalIP is the shared address too', () => {
    const scenario = capture('vagrant-nat-interface').kubeNode(EVERY_NODE, { internalIps: ['10.0.2.15'] });
    expect(scenario.finding(RULE)?.summary).toContain('the right interface is enp0s8');
  });

  it('names the interface to Calico for a container bridge', () => {
    const scenario = calicoAdvertises('172.18.0.1', 'br-0123456789ab', 16).fail(overlayOf('node1'));
    expect(scenario.verdicts()).toEqual([`${RULE}: node1`]);
    expect(textOf(scenario.finding(RULE))).toMatch(/IP_AUTODETECTION_METHOD.*ens192/);
  });

  it("gives only the operator's setting under the operator", () => {
    const scenario = calicoAdvertises('172.17.0.1', 'docker0', 16)
      .fail(overlayOf('node1'))
      .addToCluster('cniResources', { kind: 'Installation', name: 'default', spec: {} });
    expect(commandsOf(scenario.finding(RULE), 'now')).toMatch(
      /^kubectl patch installation\/default.*nodeAddressAutodetectionV4/,
    );
    expect(textOf(scenario.finding(RULE))).not.toContain('IP_AUTODETECTION_METHOD');
  });

  it('names a floating address that has moved to another node', () => {
    const scenario = calicoAdvertises('192.168.50.100', 'ens192', 32)
      .remove('node1', 'addresses', ({ address }) => address === '192.168.50.100')
      .add('node2', 'addresses', { device: 'ens192', address: '192.168.50.100', prefixLength: 32 })
      .fail(overlayOf('node1'));
    expect(scenario.verdicts()).toEqual([`${RULE}: node1`]);
  });

  it('spares the node whose own address another has copied', () => {
    const scenario = flannelSays(capture('jumbo-nftables'), 'rack-c', { 'public-ip': '10.20.0.12' })
      .update(EVERY_NODE, 'fdb', ({ destination }) => destination === '10.20.0.13', { destination: '10.20.0.12' })
      .fail(overlayOf('rack-c'));
    expect(scenario.verdicts()).toEqual([`${RULE}: rack-c`]);
  });

  it('is only a risk while a floating address works', () => {
    expect(calicoAdvertises('192.168.50.100', 'ens192', 32).diagnose().findings).toMatchObject([
      { rule: RULE, severity: 'info' },
    ]);
  });

  it('ignores docker0 with one address on every node', () => {
    expect(capture('docker-forward-policy-harmless').finding(RULE)).toBeUndefined();
  });

  it('is only likely from route tables alone, and silent without probes', () => {
    const scenario = capture('vagrant-nat-interface').dropFromCluster().keepOnly(EVERY_NODE, 'routes');
    expect(scenario.alarms()).toMatchObject([
      { rule: RULE, confidence: 'likely', summary: expect.stringContaining('enp0s8') },
    ]);
    expect(scenario.withoutProbes().diagnose().findings).toEqual([]);
  });
});
