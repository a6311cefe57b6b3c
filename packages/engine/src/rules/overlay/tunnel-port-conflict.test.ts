import { describe, expect, it } from 'vitest';
import { capture, commandsOf, textOf } from '../../testing/index.ts';
import { overlayOf } from '../../testing/overlay.ts';

const RULE = 'tunnel-port-conflict';

function besideWg0() {
  return capture('flannel-wireguard')
    .update('site-1', 'links', ({ name }) => name === 'flannel-wg', { up: false })
    .remove('site-1', 'routes', ({ device }) => device === 'flannel-wg')
    .add('site-1', 'links', { name: 'wg0', kind: 'wireguard', up: true })
    .add('site-1', 'wireguardDevices', { device: 'wg0', port: 51820 })
    .fail(overlayOf('site-1'));
}

describe(RULE, () => {
  it("names the operator's wg0, another port, and VXLAN over it", () => {
    expect(besideWg0().verdicts()).toEqual([`${RULE}: site-1`]);
    const finding = besideWg0().finding(RULE);
    expect(commandsOf(finding, 'now')).toContain('{"ListenPort":51822}');
    expect(textOf(finding)).toContain('VXLAN backend with wg0 as its interface');
  });

  it('names a program on the VXLAN port', () => {
    const scenario = capture('calico-vxlan')
      .update('node2', 'links', ({ name }) => name === 'vxlan.calico', { up: false })
      .add('node2', 'sockets', { protocol: 'udp', address: '0.0.0.0', port: 4789 })
      .fail(overlayOf('node2'));
    expect(scenario.verdicts()).toEqual([`${RULE}: node2`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain('"vxlanPort":4791');
  });

  it("accepts wg0 under a VXLAN tunnel, and the tunnel's own socket", () => {
    expect(capture('vxlan-over-wireguard').fail(overlayOf()).finding(RULE)).toBeUndefined();
  });

  it('still suspects wg0 without `wg show`, and yields without the sockets too', () => {
    const scenario = besideWg0().drop('site-1', 'wireguardDevices', 'wireguardPeers');
    expect(scenario.finding(RULE)?.summary).toContain('wg0 holds UDP port 51820');
    expect(scenario.drop('site-1', 'sockets').verdicts()).toEqual(['tunnel-device-down: site-1']);
  });
});
