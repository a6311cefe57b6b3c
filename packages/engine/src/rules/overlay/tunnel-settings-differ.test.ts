import { describe, expect, it } from 'vitest';
import { capture, commandsOf } from '../../testing/index.ts';
import { flannelSays, overlayOf } from '../../testing/overlay.ts';

const RULE = 'tunnel-settings-differ';

function withPort(name: string, nodes: string[], port: number) {
  return capture(name).edit(nodes, 'links', (links) =>
    links.map((link) => (link.kind === 'vxlan' ? { ...link, tunnel: { ...link.tunnel, port } } : link)),
  );
}

describe(RULE, () => {
  it('names the node with the odd port, and the value to use', () => {
    const scenario = withPort('jumbo-nftables', ['rack-c'], 4789).fail(overlayOf('rack-c'));
    expect(scenario.verdicts()).toEqual([`${RULE}: rack-c`]);
    expect(scenario.finding(RULE)?.summary).toBe('rack-c uses port 4789, while the other nodes use port 8472.');
    expect(commandsOf(scenario.finding(RULE), 'now')).toMatch(/^ip link delete dev flannel.1\nkubectl .* delete pod/);
  });

  it('names both sides when there is no majority', () => {
    expect(withPort('vxlan-over-wireguard', ['metal-02'], 4789).fail(overlayOf()).verdicts()).toEqual([
      `${RULE}: metal-01, metal-02`,
    ]);
  });

  it('names a node on another VNI, and none of its peers for their entries', () => {
    const scenario = flannelSays(capture('upgrade-os-1-before'), 'prod-3', {
      'backend-data': '{"VNI":2,"VtepMAC":"16:dd:5e:4f:3e:83"}',
    })
      .update('prod-3', 'links', ({ name }) => name === 'flannel.1', {
        name: 'flannel.2',
        tunnel: { vni: 2, port: 8472 },
      })
      .update('prod-3', 'addresses', ({ device }) => device === 'flannel.1', { device: 'flannel.2' })
      .remove('prod-3', 'routes', ({ device }) => device === 'flannel.1')
      .fail(overlayOf('prod-3'));
    expect(scenario.verdicts()).toEqual([`${RULE}: prod-3`]);
    expect(scenario.withoutProbes().verdicts()).toEqual([`${RULE}: prod-3`]);
  });

  it('names a node on another backend', () => {
    const scenario = flannelSays(capture('jumbo-nftables'), 'rack-b', {
      'backend-type': 'host-gw',
      'backend-data': 'null',
    })
      .remove('rack-b', 'links', ({ name }) => name === 'flannel.1')
      .remove('rack-b', 'routes', ({ device }) => device === 'flannel.1')
      .remove(['rack-a', 'rack-c'], 'routes', ({ destination }) => destination === '10.244.1.0/24')
      .fail(overlayOf('rack-b'));
    expect(scenario.verdicts()).toEqual([`${RULE}: rack-b`]);
  });

  it('names the Linux nodes whose defaults do not suit Windows', () => {
    const scenario = flannelSays(capture('windows'), 'linux-1', {
      'backend-data': '{"VNI":1,"VtepMAC":"aa:f6:23:e5:46:7a"}',
    }).fail(overlayOf());
    expect(scenario.verdicts()).toEqual([`${RULE}: linux-1`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain('{"VNI":4096,"Port":4789}');
  });

  it('names IPIP beside a Windows node', () => {
    const scenario = capture('calico-ipip-ipvs')
      .kubeNode('os-3', { os: 'windows' })
      .keepOnly('os-3')
      .fail(overlayOf('os-3'));
    expect(scenario.verdicts()).toEqual([`${RULE}: os-1, os-2`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain('"vxlanMode":"Always"');
  });

  it('accepts any port on which all agree', () => {
    expect(withPort('calico-vxlan', ['master0', 'node1', 'node2'], 9999).diagnose().findings).toEqual([]);
  });

  it('does not compare a port that was only assumed', () => {
    const scenario = withPort('upgrade-os-1-before', ['prod-1', 'prod-2'], 4789).drop(['prod-3', 'prod-4'], 'links');
    expect(scenario.withoutProbes().diagnose().findings).toEqual([]);
  });
});
