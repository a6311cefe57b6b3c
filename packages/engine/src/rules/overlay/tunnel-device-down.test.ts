import { describe, expect, it } from 'vitest';
import { capture, commandsOf } from '../../testing/index.ts';
import { overlayOf } from '../../testing/overlay.ts';

const RULE = 'tunnel-device-down';

/** The kernel takes a device's routes, neighbours and socket away with it. */
function broken(name: string, node: string, device: string) {
  const onDevice = (entry: { device?: string }) => entry.device === device;
  return capture(name)
    .remove(node, 'routes', onDevice)
    .remove(node, 'neighbours', onDevice)
    .remove(node, 'sockets', ({ protocol }) => protocol === 'udp')
    .fail(overlayOf(node));
}

describe(RULE, () => {
  it.each([
    ['upgrade-os-1-before', 'prod-2', 'flannel.1'],
    ['calico-vxlan', 'node1', 'vxlan.calico'],
    ['calico-ipip-ipvs', 'os-3', 'tunl0'],
    ['flannel-wireguard', 'site-1', 'flannel-wg'],
    ['cilium-vxlan-pasted', 'lab-w2', 'cilium_vxlan'],
  ])('is the one finding for a device that is down in %s', (name, node, device) => {
    const scenario = broken(name, node, device).update(node, 'links', (link) => link.name === device, { up: false });
    expect(scenario.verdicts()).toEqual([`${RULE}: ${node}`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain(`ip link set dev ${device} up`);
  });

  it('names the module of a missing device, and its package on a Raspberry Pi', () => {
    const scenario = broken('upgrade-os-1-before', 'prod-2', 'flannel.1')
      .remove('prod-2', 'links', ({ name }) => name === 'flannel.1')
      .kubeNode('prod-2', { versions: { kernel: '5.15.0-1012-raspi' } });
    expect(commandsOf(scenario.finding(RULE), 'now')).toMatch(
      /linux-modules-extra-raspi\nmodprobe vxlan\nsystemctl restart k3s-agent/,
    );
    expect(scenario.withoutProbes().alarms()).toMatchObject([
      { rule: RULE, severity: 'warning', confidence: 'likely' },
    ]);
  });

  it('explains failing host traffic by a lost address, which is otherwise only a risk', () => {
    const scenario = capture('calico-vxlan').remove('node1', 'addresses', ({ device }) => device === 'vxlan.calico');
    expect(scenario.finding(RULE)?.severity).toBe('info');
    scenario.fail({ kind: ['host-pod', 'host-service'], from: 'node1', crossing: true });
    expect(scenario.verdicts()).toEqual([`${RULE}: node1`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain(
      'ip addr replace local 10.233.90.64/32 dev vxlan.calico',
    );
  });

  it.each(['host-gw', 'calico-ipip-ipvs', 'flannel-wireguard'])('accepts the devices of %s', (name) => {
    expect(capture(name).withoutProbes().diagnose().findings).toEqual([]);
  });

  it('does not take a device for missing from an excerpt, or without links', () => {
    const scenario = broken('upgrade-os-1-before', 'prod-2', 'flannel.1').remove(
      'prod-2',
      'links',
      ({ name }) => name !== 'ens3',
    );
    expect(scenario.finding(RULE)).toBeUndefined();
    expect(scenario.drop('prod-2', 'links').finding(RULE)).toBeUndefined();
  });
});
