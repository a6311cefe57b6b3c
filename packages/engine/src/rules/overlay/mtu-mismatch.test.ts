import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';

const RULE = 'mtu-mismatch';
const named =
  (device: string) =>
  ({ name }: { name: string }) =>
    name === device;
const largeOf = (node: string) => ({ kind: 'pod-large' as const, touching: node, crossing: true as const });

describe(RULE, () => {
  it('infers a narrow path where every node adds up', () => {
    const finding = capture('path-mtu-black-hole').finding(RULE);
    expect(finding).toMatchObject({ nodes: ['hz-1', 'hz-2', 'hz-3'], confidence: 'likely' });
    expect(finding?.fix[0]).toMatchObject({ purpose: 'investigate', commands: [expect.stringContaining('-M do')] });
    expect(finding?.fix.filter(({ purpose }) => purpose === 'now')).toMatchObject([
      { nodes: ['hz-1'], commands: ['ip link set dev flannel.1 mtu 1230'] },
      { nodes: ['hz-2', 'hz-3'], commands: ['ip link set dev flannel.1 mtu 1230'] },
    ]);
    expect(commandsOf(finding, 'lasting')).toContain('{"MTU":1280}');
    expect(textOf(finding)).not.toContain('veth_mtu');
  });

  it('names a tunnel that is too wide for its interface', () => {
    const scenario = capture('calico-vxlan')
      .update('node1', 'links', named('ens192'), { mtu: 1400 })
      .fail(largeOf('node1'));
    expect(scenario.alarms()).toMatchObject([{ rule: RULE, nodes: ['node1'], confidence: 'confirmed' }]);
    // Felix would set the device's MTU back within ten seconds.
    expect(JSON.stringify(scenario.finding(RULE)?.fix)).not.toContain('ip link set');
    expect(textOf(scenario.finding(RULE))).toContain('calico_veth_mtu: 1350');
  });

  it('names every node whose pods are too wide', () => {
    const scenario = capture('calico-ipip-ipvs')
      .update(EVERY_NODE, 'podLinks', named('eth0'), { mtu: 1500 })
      .fail({ kind: 'pod-large' });
    expect(scenario.finding(RULE)).toMatchObject({
      nodes: ['os-1', 'os-2', 'os-3'],
      summary: expect.stringContaining('1480 fits'),
    });
  });

  it('drains pods that have an emptyDir, and names the loss', () => {
    const scenario = capture('calico-ipip-ipvs').update(EVERY_NODE, 'podLinks', named('eth0'), { mtu: 1500 });
    expect(scenario.fail({ kind: 'pod-large' }).finding(RULE)?.fix.at(-1)).toMatchObject({
      commands: [expect.stringContaining('--delete-emptydir-data && kubectl uncordon node/os-1')],
      disruption: expect.stringContaining('emptyDir'),
    });
  });

  it('names the odd one out where each node adds up by itself', () => {
    const scenario = capture('jumbo-nftables')
      .update('rack-c', 'links', named('bond0'), { mtu: 1500 })
      .update('rack-c', 'links', named('flannel.1'), { mtu: 1450 })
      .update('rack-c', 'podLinks', named('eth0'), { mtu: 1450 })
      .fail({ kind: 'pod-large', to: 'rack-c' });
    expect(scenario.verdicts()).toEqual([`${RULE}: rack-c`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toBe(
      'ip link set dev bond0 mtu 9000\nip link set dev flannel.1 mtu 8950',
    );
  });

  it("measures a tunnel against the operator's VPN, and that against the interface", () => {
    const wide = capture('vxlan-over-wireguard')
      .update(EVERY_NODE, 'links', named('flannel.1'), { mtu: 1450 })
      .fail({ kind: 'pod-large' });
    expect(wide.finding(RULE)?.summary).toContain('1370 fits');
    expect(textOf(wide.update(EVERY_NODE, 'links', named('wg0'), { mtu: 1500 }).finding(RULE))).toContain(
      'leaves WireGuard only 1420',
    );
  });

  it('does not blame the narrow IPv6 tunnels for one narrow interface', () => {
    expect(
      capture('dual-stack').update('ds-2', 'links', named('eth0'), { mtu: 1400 }).fail(largeOf('ds-2')).verdicts(),
    ).toEqual([`${RULE}: ds-2`]);
  });

  it("uses the add-on's setting on EKS", () => {
    expect(commandsOf(capture('aws-vpc-pasted').fail({ kind: 'pod-large' }).finding(RULE), 'lasting')).toMatch(
      /"AWS_VPC_ENI_MTU":"1500".* aws eks update-addon /,
    );
  });

  it.each(['jumbo-nftables', 'dual-stack', 'cilium-vxlan-pasted', 'vxlan-over-wireguard'])('accepts %s', (name) => {
    expect(capture(name).finding(RULE)).toBeUndefined();
  });

  it('is only a risk while large probes pass', () => {
    expect(
      capture('calico-vxlan').update('node1', 'links', named('ens192'), { mtu: 1400 }).finding(RULE)?.severity,
    ).toBe('info');
  });

  it('ignores large datagrams where all UDP is filtered', () => {
    expect(
      capture('host-gw')
        .fail({ kind: ['pod-udp', 'pod-large'] })
        .verdicts(),
    ).toEqual([]);
  });

  it('still fires, as likely, with no MTU collected', () => {
    expect(capture('path-mtu-black-hole').keepOnly(EVERY_NODE).alarms()).toMatchObject([
      { rule: RULE, confidence: 'likely' },
    ]);
  });

  it("sets the MTU in the values of RKE2's chart, the pods' links included", () => {
    const scenario = capture('path-mtu-black-hole').kubeNode(EVERY_NODE, { versions: { kubelet: 'v1.31.4+rke2r1' } });
    scenario.removeFromCluster('pods', ({ name }) => name.includes('flannel'));
    expect(commandsOf(scenario.finding(RULE), 'lasting')).toMatch(/rke2-canal.*mtu.*vethuMTU/);
  });

  describe('under stand-alone Canal', () => {
    const canal = (name: string) =>
      capture(name)
        .removeFromCluster('pods', (pod) => pod.name.includes('flannel'))
        .removeFromCluster('daemonSets', (set) => set.name.includes('flannel'))
        .addToCluster('pods', { namespace: 'kube-system', name: 'canal-b7k2x', ips: [], status: 'Running' });

    it("sets the tunnel's MTU and the pods' in one edit of its own ConfigMap", () => {
      const scenario = canal('path-mtu-black-hole').addToCluster('configMaps', {
        namespace: 'kube-flannel',
        name: 'kube-flannel-cfg',
        data: {},
      });
      const commands = commandsOf(scenario.finding(RULE), 'lasting');
      expect(commands).toContain('--namespace=kube-system get configmap/canal-config');
      expect(commands).toContain('{"MTU":1280} | tojson) | .data += {"veth_mtu":"1230"}');
      expect(commands.match(/rollout restart daemonset\/canal/g)).toHaveLength(1);
    });

    it("sets only the pods' where there is no tunnel", () => {
      expect(commandsOf(canal('host-gw').fail({ kind: 'pod-large' }).finding(RULE), 'lasting')).toMatch(
        /patch configmap\/canal-config .*"veth_mtu":"1280"/,
      );
    });
  });
});
