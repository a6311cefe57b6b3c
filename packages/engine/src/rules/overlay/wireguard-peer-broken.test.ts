import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';
import { overlayBetween, overlayOf } from '../../testing/overlay.ts';

const RULE = 'wireguard-peer-broken';
const SITE_1 = 'ZMG8uSweqwk/dbVg9jCnl1TmuCq5H572Z06Eg4dBV28=';
const METAL_02 = 'B5mEMVP1uvYLZX/HyeP+pB+a0U0xJrQft1WDwiedDjI=';
const OTHER_KEY = `${'A'.repeat(43)}=`;
const isSite1 = ({ publicKey }: { publicKey: string }) => publicKey === SITE_1;
const cutFromSite1 = () => capture('flannel-wireguard').fail(...overlayBetween('site-0', 'site-1'));

describe(RULE, () => {
  it.each([
    ['an allowed range', { allowedIps: ['10.42.9.0/24'] }, 'allowed-ips 10.42.9.0/24,10.42.1.0/24'],
    ['a key', { publicKey: OTHER_KEY }, 'allowed-ips 10.42.1.0/24 endpoint 198.51.100.69:51820'],
    ['an endpoint', { endpoint: { address: '198.51.100.69', port: 51999 } }, 'endpoint 198.51.100.69:51820'],
  ])("names %s in the CNI's device", (_, patch, settings) => {
    const scenario = cutFromSite1()
      .update('site-0', 'wireguardPeers', isSite1, patch)
      .gauges('site-0', { handshakeAges: { [SITE_1]: 600 } });
    expect(scenario.verdicts()).toEqual([`${RULE}: site-0`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain(`wg set flannel-wg peer ${SITE_1} ${settings}`);
  });

  it('names a peer that is missing', () => {
    expect(cutFromSite1().remove('site-0', 'wireguardPeers', isSite1).verdicts()).toEqual([`${RULE}: site-0`]);
  });

  it('names the node whose device no longer has the key that it published', () => {
    const scenario = capture('flannel-wireguard')
      .update('site-1', 'wireguardDevices', () => true, { publicKey: OTHER_KEY })
      .fail(overlayOf('site-1'));
    expect(scenario.verdicts()).toEqual([`${RULE}: site-1`]);
  });

  it("names an allowed range in the operator's own device, and not the address behind it", () => {
    const scenario = capture('vxlan-over-wireguard')
      .update('metal-01', 'wireguardPeers', () => true, { allowedIps: ['10.14.0.3/32'] })
      .fail(overlayOf())
      .update(EVERY_NODE, 'probes', ({ address }) => address?.startsWith('10.14.'), { result: 'fail' });
    expect(scenario.verdicts()).toEqual([`${RULE}: metal-01`]);
    expect(textOf(scenario.finding(RULE))).toContain(`wg set wg0 peer ${METAL_02} allowed-ips 10.14.0.3/32,10.14.0.2`);
    expect(textOf(scenario.finding(RULE))).toContain('/etc/wireguard/wg0.conf');
  });

  it('names the port when all fits and there is no handshake', () => {
    const scenario = capture('flannel-wireguard')
      .gauges(EVERY_NODE, { handshakeAges: { [SITE_1]: null } })
      .fail(overlayOf('site-1'));
    expect(scenario.alarms()).toMatchObject([
      { rule: RULE, nodes: ['site-1'], confidence: 'likely', summary: expect.stringContaining('51820') },
    ]);
  });

  it('accepts an old handshake while traffic flows, and an endpoint that has roamed', () => {
    expect(
      capture('flannel-wireguard')
        .gauges(EVERY_NODE, { handshakeAges: { [SITE_1]: 9000 } })
        .verdicts(),
    ).toEqual([]);
    const roamed = cutFromSite1().update('site-0', 'wireguardPeers', isSite1, {
      endpoint: { address: '203.0.113.7', port: 1024 },
    });
    expect(roamed.finding(RULE)).toBeUndefined();
  });

  it('accepts a hub between two spokes', () => {
    const hub = {
      publicKey: OTHER_KEY,
      allowedIps: ['10.14.0.0/24'],
      endpoint: { address: '203.0.113.99', port: 51820 },
    };
    const scenario = capture('vxlan-over-wireguard')
      .update(EVERY_NODE, 'wireguardPeers', () => true, hub)
      .gauges(EVERY_NODE, { handshakeAges: { [OTHER_KEY]: 5 } })
      .fail(overlayOf());
    expect(scenario.finding(RULE)).toBeUndefined();
  });

  it('is silent without `wg show`', () => {
    expect(cutFromSite1().drop(EVERY_NODE, 'wireguardPeers').finding(RULE)).toBeUndefined();
  });

  it("blames the one holder of a wrong key for the operator's device", () => {
    const scenario = capture('vxlan-over-wireguard')
      .update('metal-02', 'wireguardPeers', () => true, { publicKey: 'mistyped' })
      .fail(overlayOf());
    expect(scenario.verdicts()).toEqual([`${RULE}: metal-02`]);
  });
});
