import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';
import { overlayOf } from '../../testing/overlay.ts';

const RULE = 'tunnel-blocked';

describe(RULE, () => {
  it('names the receiver, the port and the senders', () => {
    const finding = capture('security-group-blocks-vxlan').finding(RULE);
    expect(finding).toMatchObject({ nodes: ['agent-b'], confidence: 'confirmed' });
    expect(finding?.fix[0]?.title).toContain('UDP port 8472 to agent-b (172.20.4.13) from 172.20.4.12 and 172.20.4.11');
  });

  it('names the receivers even when they are most of the cluster', () => {
    const scenario = capture('calico-vxlan').fail(overlayOf(), { kind: 'tunnel', to: ['node1', 'node2'] });
    expect(scenario.verdicts()).toEqual([`${RULE}: node1, node2`]);
    expect(scenario.finding(RULE)?.summary).toContain('UDP port 4789');
  });

  it('names a sender whose frames reach nobody', () => {
    const scenario = capture('upgrade-os-1-before').fail(overlayOf('prod-2'), { kind: 'tunnel', from: 'prod-2' });
    expect(scenario.finding(RULE)).toMatchObject({
      nodes: ['prod-2'],
      summary: expect.stringContaining('on its way from prod-2'),
    });
  });

  it('follows one IP family', () => {
    const scenario = capture('dual-stack').fail({ ...overlayOf('ds-3'), family: 6 });
    expect(scenario.withoutProbes({ kind: 'tunnel' }).verdicts()).toEqual([`${RULE}: ds-3`]);
  });

  it.each([
    ['calico-ipip-ipvs', 'os-2', 'IP protocol 4'],
    ['flannel-wireguard', 'site-1', 'UDP port 51820'],
    ['cilium-vxlan-pasted', 'lab-w1', 'BPF'],
  ])('is likely under %s, which has no tunnel probe', (name, node, words) => {
    const scenario = capture(name).fail(overlayOf(node));
    expect(scenario.alarms()).toMatchObject([{ rule: RULE, nodes: [node], confidence: 'likely' }]);
    expect(textOf(scenario.finding(RULE))).toContain(words);
  });

  it('gives the AWS command on AWS', () => {
    const finding = capture('security-group-blocks-vxlan').kubeNode(EVERY_NODE, { provider: 'aws' }).finding(RULE);
    expect(commandsOf(finding, 'now')).toContain('--protocol udp --port 8472 --cidr 172.20.4.11/32');
  });

  it('stands beside an unrelated fault', () => {
    const scenario = capture('upgrade-os-1-before')
      .remove('prod-1', 'routes', ({ device }) => device === 'flannel.1')
      .fail(overlayOf('prod-1', 'prod-4'), { kind: 'tunnel', to: 'prod-4' });
    expect(scenario.verdicts()).toEqual(['peer-entry-missing: prod-1', `${RULE}: prod-4`]);
  });

  it('ignores a lost tunnel probe while pod traffic flows', () => {
    expect(capture('calico-vxlan').fail({ kind: 'tunnel' }).verdicts()).toEqual([]);
  });

  it('does not fire when frames arrive both ways', () => {
    expect(capture('jumbo-nftables').fail(overlayOf('rack-b')).verdicts()).toEqual(['unexplained-loss: rack-b']);
  });

  it('is only likely without tables, and does not fire without host probes', () => {
    expect(capture('security-group-blocks-vxlan').keepOnly(EVERY_NODE).finding(RULE)?.confidence).toBe('likely');
    expect(
      capture('security-group-blocks-vxlan')
        .withoutProbes({ kind: ['host', 'tunnel'] })
        .verdicts(),
    ).toEqual(['unexplained-loss: agent-b']);
  });

  it("is only likely while a node's own firewall was not collected", () => {
    const finding = capture('security-group-blocks-vxlan').drop('agent-b', 'iptables', 'nftables').finding(RULE);
    expect(finding).toMatchObject({ confidence: 'likely', summary: expect.stringContaining('own firewall') });
  });

  it('stands beside forwarding that is off on the same node', () => {
    const scenario = capture('security-group-blocks-vxlan').sysctl('agent-b', 'net.ipv4.ip_forward', '0');
    expect(scenario.verdicts()).toEqual(['forwarding-off: agent-b', `${RULE}: agent-b`]);
  });
});
