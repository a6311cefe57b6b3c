import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';
import { overlayBetween, overlayOf } from '../../testing/overlay.ts';

const RULE = 'checksum-offload';
const OFF = { features: { 'tx-checksum-ip-generic': false } };

describe(RULE, () => {
  it("names every node, ethtool and Calico's lasting setting", () => {
    const finding = capture('calico-vxlan-offload').addToCluster('policies').finding(RULE);
    expect(finding).toMatchObject({ nodes: ['master0', 'node1', 'node2'], confidence: 'confirmed' });
    expect(commandsOf(finding, 'now')).toBe('ethtool -K vxlan.calico tx-checksum-ip-generic off');
    expect(commandsOf(finding, 'lasting')).toContain('ChecksumOffloadBroken=true');
  });

  it('names only the node that has rebooted with it on', () => {
    const scenario = capture('calico-vxlan-offload')
      .update(['master0', 'node1'], 'offloads', ({ device }) => device === 'vxlan.calico', OFF)
      .pass(...overlayBetween('master0', 'node1'));
    expect(scenario.verdicts()).toEqual([`${RULE}: node2`]);
  });

  it('names only the node on VMware, and a udev rule under flannel', () => {
    const scenario = capture('upgrade-os-1-before')
      .update('prod-4', 'drivers', () => true, { driver: 'vmxnet3' })
      .fail(overlayOf('prod-4'))
      .pass({ kind: 'pod-icmp' });
    expect(scenario.verdicts()).toEqual([`${RULE}: prod-4`]);
    expect(commandsOf(scenario.finding(RULE), 'lasting')).toContain('/etc/udev/rules.d/');
  });

  it('suspects double NAT when only hosts fail to reach remote backends', () => {
    const scenario = capture('calico-vxlan').fail({ kind: 'host-service', crossing: true });
    expect(scenario.alarms()).toMatchObject([
      { rule: RULE, nodes: ['master0', 'node1', 'node2'], confidence: 'possible' },
    ]);
  });

  it('accepts offload on vmxnet3 while traffic flows', () => {
    expect(capture('calico-vxlan').finding(RULE)).toBeUndefined();
  });

  it('does not fire when ping fails too, or offload is off', () => {
    expect(capture('calico-vxlan-offload').fail({ kind: 'pod-icmp' }).finding(RULE)).toBeUndefined();
    expect(
      capture('calico-vxlan-offload')
        .update(EVERY_NODE, 'offloads', () => true, OFF)
        .finding(RULE),
    ).toBeUndefined();
  });

  it('is possible at most without the driver or a ping', () => {
    expect(capture('calico-vxlan-offload').drop(EVERY_NODE, 'drivers').finding(RULE)?.confidence).toBe('possible');
    expect(capture('calico-vxlan-offload').withoutProbes({ kind: 'pod-icmp' }).finding(RULE)?.confidence).toBe(
      'possible',
    );
  });

  it('says of pasted routes that they are right', () => {
    const [finding] = capture('calico-vxlan-pasted').alarms();
    expect(finding).toMatchObject({ rule: RULE, confidence: 'possible' });
    expect(textOf(finding)).toMatch(/routes to peers on master0 and node1 are right.*ens192 suggests VMware/);
  });
});
