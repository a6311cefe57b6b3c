import { describe, expect, it } from 'vitest';
import { capture } from '../testing/index.ts';
import { across, flannel, podToPod, toService } from './testing/walks.ts';

describe('missing facts', () => {
  const FACTS = [
    'links',
    'addresses',
    'routes',
    'rules',
    'neighbours',
    'fdb',
    'sysctls',
    'iptables',
    'iptablesLegacy',
    'nftables',
    'ipvs',
    'ipsets',
    'wireguardDevices',
    'wireguardPeers',
  ] as const;

  it.each([
    'docker-forward-policy-harmless',
    'calico-ipip-ipvs',
    'vxlan-over-wireguard',
    'multicloud-fixed',
    'jumbo-nftables',
  ])('never make a drop in %s', (name) => {
    const [from, to] = capture(name).nodes.keys();
    const service = capture(name).cluster.services.find((service) => service.name === 'echo-1').clusterIps[0];
    for (const nodes of [from, to]) {
      for (const fact of FACTS) {
        const view = capture(name).drop(nodes, fact).view();
        const flows = [{}, toService(service), { from: { kind: 'host', node: from } } as const];
        expect(
          flows.flatMap((flow) => podToPod(view, from, to, flow).drop ?? []),
          fact,
        ).toEqual([]);
      }
    }
  });

  it.each(['routes', 'neighbours', 'iptables', 'sysctls'] as const)('such as %s do not hide a later drop', (fact) => {
    const scenario = flannel()
      .drop('kube-1', fact)
      .set('kube-2', 'sysctls', [{ key: 'net.ipv4.ip_forward', value: '0' }]);
    const { drop, notChecked } = across(scenario);
    expect(drop).toMatchObject({
      reason: 'forwarding-off',
      node: 'kube-2',
      sysctl: 'net.ipv4.ip_forward',
      afterUnknown: true,
    });
    expect(notChecked).toContainEqual({ node: 'kube-1', fact });
  });

  it("infer a pod's link where only the node's range is known", () => {
    const to = { kind: 'pod', node: 'node1', address: '10.233.90.99' } as const;
    expect(podToPod(capture('calico-vxlan'), 'master0', 'node1', { to })).toMatchObject({
      outcome: 'unknown',
      completed: true,
    });
  });

  it("do not excuse a real pod's missing route", () => {
    const scenario = capture('calico-vxlan').remove(
      'node1',
      'routes',
      ({ destination }) => destination === '10.233.90.66/32',
    );
    expect(podToPod(scenario, 'master0', 'node1').drop).toMatchObject({ reason: 'route-rejects', type: 'blackhole' });
  });

  it.each([
    ['cilium-vxlan-pasted', 'lab-cp', 'lab-w1', 'BPF'],
    ['windows', 'win-1', 'linux-1', 'HNS'],
  ])('are named in %s', (name, from, to, word) => {
    const { outcome, completed, hops } = podToPod(capture(name), from, to);
    expect([outcome, completed]).toEqual(['unknown', true]);
    expect(hops.find(({ verdict }) => verdict === 'unknown').text).toContain(word);
  });
});
