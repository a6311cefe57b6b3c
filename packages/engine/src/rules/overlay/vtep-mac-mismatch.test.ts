import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE } from '../../testing/index.ts';
import { flannelSays, overlayBetween, overlayOf, rewrite } from '../../testing/overlay.ts';

const RULE = 'vtep-mac-mismatch';
const OTHER_MAC = '02:00:00:00:00:99';
const RACK_B = 'b2:36:09:b0:6d:19';

describe(RULE, () => {
  it('names the devices that udev rewrote, and its policy', () => {
    const scenario = capture('upgrade-os-3-regressed');
    expect(scenario.verdicts()).toEqual([`${RULE}: prod-3, prod-4`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toMatch(/^ip link set dev flannel.1 address /);
    expect(commandsOf(scenario.finding(RULE), 'lasting')).toContain('MACAddressPolicy=none');
  });

  it("names Calico's device, whose MAC no annotation holds", () => {
    const scenario = capture('calico-vxlan')
      .update('node2', 'links', ({ name }) => name === 'vxlan.calico', { mac: OTHER_MAC })
      .fail(overlayOf('node2'));
    expect(scenario.verdicts()).toEqual([`${RULE}: node2`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain('address 66:2d:bf:44:a6:8b');
  });

  it('names the one peer that holds a stale MAC', () => {
    const scenario = capture('jumbo-nftables')
      .update('rack-a', 'neighbours', ({ mac }) => mac === RACK_B, { mac: OTHER_MAC })
      .update('rack-a', 'fdb', ({ mac }) => mac === RACK_B, { mac: OTHER_MAC })
      .fail(...overlayBetween('rack-a', 'rack-b'));
    expect(scenario.verdicts()).toEqual([`${RULE}: rack-a`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain(`to 10.244.1.0 lladdr ${RACK_B} dev flannel.1`);
  });

  it('names clones that share a MAC, and not the peer that cannot serve both', () => {
    const scenario = rewrite(capture('jumbo-nftables'), (json) => json.replaceAll('4a:d7:ed:24:f2:04', RACK_B))
      .remove('rack-a', 'fdb', ({ destination }) => destination === '10.20.0.12')
      .fail(overlayOf('rack-b'));
    expect(scenario.verdicts()).toEqual([`${RULE}: rack-b, rack-c`]);
  });

  it('is only a risk when just the annotation is stale', () => {
    const scenario = flannelSays(capture('jumbo-nftables'), 'rack-b', {
      'backend-data': `{"VNI":1,"VtepMAC":"${OTHER_MAC}"}`,
    });
    expect(scenario.diagnose().findings).toMatchObject([{ rule: RULE, severity: 'info', nodes: ['rack-b'] }]);
  });

  it('needs only two of the three, and is silent without the device', () => {
    const expected = [`${RULE}: prod-3, prod-4`];
    expect(capture('upgrade-os-3-regressed').dropFromCluster().verdicts()).toEqual(expected);
    expect(capture('upgrade-os-3-regressed').drop(EVERY_NODE, 'neighbours', 'fdb').verdicts()).toEqual(expected);
    expect(capture('upgrade-os-3-regressed').drop(EVERY_NODE, 'links').finding(RULE)).toBeUndefined();
  });

  it("names Calico's device by its peers' FDBs, without their neighbour tables", () => {
    const scenario = capture('calico-vxlan')
      .update('node2', 'links', ({ name }) => name === 'vxlan.calico', { mac: OTHER_MAC })
      .drop(EVERY_NODE, 'neighbours')
      .fail(overlayOf('node2'));
    expect(scenario.verdicts()).toEqual([`${RULE}: node2`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain('address 66:2d:bf:44:a6:8b');
  });
});
