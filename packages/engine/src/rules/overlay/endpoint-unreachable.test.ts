import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';
import { flannelSays, overlayOf, rewrite } from '../../testing/overlay.ts';

const RULE = 'endpoint-unreachable';
const withoutExternalIps = () =>
  capture('multicloud')
    .kubeNode(['vps-001', 'vps-002'], { externalIps: [] })
    .remove(EVERY_NODE, 'probes', ({ address }) => address?.startsWith('198.51.100.'));

describe(RULE, () => {
  it('names the nodes behind NAT, and the annotation where k3s predates the flag', () => {
    const finding = capture('multicloud').finding(RULE);
    expect(finding).toMatchObject({ nodes: ['vps-001', 'vps-002'], confidence: 'confirmed' });
    expect(commandsOf(finding, 'now').split('\n')).toEqual([
      'kubectl annotate node/vps-001 flannel.alpha.coreos.com/public-ip-overwrite=198.51.100.31 --overwrite',
      'kubectl annotate node/vps-002 flannel.alpha.coreos.com/public-ip-overwrite=198.51.100.47 --overwrite',
      'systemctl restart k3s-agent',
    ]);
    expect(textOf(finding)).not.toContain('flannel-external-ip');
    expect(textOf(finding)).toMatch(/unencrypted.*WireGuard/);
  });

  it('offers --flannel-external-ip where k3s has it', () => {
    expect(commandsOf(capture('server-behind-nat').finding(RULE), 'lasting')).toContain('flannel-external-ip: true');
  });

  it('offers the source address of reports, as likely, when there is no ExternalIP', () => {
    const scenario = withoutExternalIps();
    Object.assign(scenario.nodes.get('vps-001') ?? {}, { remoteAddress: '198.51.100.99' });
    const finding = scenario.finding(RULE);
    expect(finding).toMatchObject({ nodes: ['vps-001', 'vps-002'], confidence: 'likely' });
    expect(commandsOf(finding, 'now')).toContain(
      'node/vps-001 flannel.alpha.coreos.com/public-ip-overwrite=198.51.100.99',
    );
    expect(textOf(finding)).toContain('Find the public address of vps-002');
  });

  it('sees NAT between two private networks, from a host that only calls out', () => {
    const scenario = rewrite(withoutExternalIps(), (json) => json.replaceAll('203.0.113.', '192.168.7.'));
    expect(scenario.verdicts()).toEqual([`${RULE}: vps-001, vps-002`]);
  });

  it('names a mistyped overwrite, and undoes to it', () => {
    const scenario = flannelSays(capture('multicloud-fixed'), 'vps-001', {
      'public-ip': '198.51.100.13',
      'public-ip-overwrite': '198.51.100.13',
    })
      .update(EVERY_NODE, 'fdb', ({ destination }) => destination === '198.51.100.31', { destination: '198.51.100.13' })
      .fail(overlayOf('vps-001'));
    expect(scenario.verdicts()).toEqual([`${RULE}: vps-001`]);
    expect(scenario.finding(RULE)?.fix.find(({ purpose }) => purpose === 'now')?.undo?.[0]).toContain(
      'overwrite=198.51.100.13',
    );
  });

  it('names the interface when the CNI took a network that peers are not on', () => {
    const scenario = flannelSays(capture('upgrade-os-1-before'), 'prod-2', { 'public-ip': '172.30.0.2' })
      .add('prod-2', 'addresses', { device: 'ens4', address: '172.30.0.2', prefixLength: 24 })
      .update(EVERY_NODE, 'fdb', ({ destination }) => destination === '10.50.0.12', { destination: '172.30.0.2' })
      .fail(overlayOf('prod-2'));
    expect(scenario.verdicts()).toEqual([`${RULE}: prod-2`]);
    expect(commandsOf(scenario.finding(RULE), 'lasting')).toContain('flannel-iface: "ens3"');
  });

  it('works on a live cluster, where services have no peer and no tunnel probe has been sent', () => {
    expect(capture('multicloud').withoutProbes({ kind: 'tunnel' }).live().verdicts()).toEqual([
      `${RULE}: vps-001, vps-002`,
    ]);
  });

  it.each(['multicloud-fixed', 'vxlan-over-wireguard'])('leaves private addresses that work alone: %s', (name) => {
    expect(capture(name).diagnose().findings).toEqual([]);
  });

  it('does not blame a private address that answers', () => {
    expect(capture('vxlan-over-wireguard').fail(overlayOf(), { kind: 'tunnel' }).finding(RULE)).toBeUndefined();
  });

  it.each(['multicloud-pasted', 'server-behind-nat-pasted'])('is only likely from %s', (name) => {
    expect(capture(name).alarms()).toMatchObject([{ rule: RULE, confidence: 'likely', toConfirm: expect.any(String) }]);
  });

  it('needs no more than the node table and failing DNS', () => {
    const scenario = capture('server-behind-nat-pasted').keepOnly(EVERY_NODE).withoutProbes({ kind: 'service' });
    expect(scenario.verdicts()).toEqual([`${RULE}: master`]);
  });

  it('is possible when the public addresses are masked', () => {
    const scenario = capture('server-behind-nat-pasted')
      .keepOnly(EVERY_NODE)
      .kubeNode('master', { externalIps: [], masked: true })
      .kubeNode('worker', { internalIps: [], masked: true });
    expect(scenario.alarms()).toMatchObject([{ rule: RULE, nodes: ['master'], confidence: 'possible' }]);
  });

  it('says nothing without probes', () => {
    expect(capture('multicloud').withoutProbes().verdicts()).toEqual([]);
  });

  it('keeps a node whose paths a second fault breaks too', () => {
    const scenario = capture('multicloud').sysctl('vps-002', 'net.ipv4.ip_forward', '0').fail(overlayOf('vps-002'));
    expect(scenario.verdicts()).toEqual(['forwarding-off: vps-002', `${RULE}: vps-001, vps-002`]);
  });
});
