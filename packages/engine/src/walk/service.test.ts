import { describe, expect, it } from 'vitest';
import { capture } from '../testing/index.ts';
import { across, flannel, podToPod, table, toService, withRules } from './testing/walks.ts';

describe('services', () => {
  it.each([
    ['docker-forward-policy-harmless', 'kube-1', '10.96.0.101', '10.244.1.2'],
    ['jumbo-nftables', 'rack-a', '10.96.0.101', '10.244.1.2'],
    ['calico-ipip-ipvs', 'os-1', '10.233.0.101', '10.233.90.66'],
  ])('reaches a backend, and misses a port that has no rule, in %s', (name, node, address, backend) => {
    for (const from of [{}, { from: { kind: 'host', node } } as const]) {
      const ask = (port: number) => podToPod(capture(name), node, node, { ...toService(address), ...from, port });
      expect(ask(7799)).toMatchObject({ outcome: 'delivered', service: { backend } });
      expect(ask(1).drop).toMatchObject({ reason: 'no-service-rule', node, address, port: 1 });
    }
  });

  const iptables = table(
    'nat',
    `
    -A PREROUTING -d 10.96.0.7/32 -j KUBE-SVC
    -A KUBE-SVC -m recent --rcheck --seconds 10800 --reap --name KUBE-SEP-B --rsource -j KUBE-SEP-B
    -A KUBE-SVC -m statistic --mode random --probability 0.50000000000 -j KUBE-SEP-A
    -A KUBE-SVC -j KUBE-SEP-B
    -A KUBE-SEP-A -p tcp -j DNAT --to-destination 10.244.1.2:80
    -A KUBE-SEP-B -p tcp -m recent --set --name KUBE-SEP-B --rsource -j DNAT --to-destination 10.244.2.2:80`,
  );
  const nft = (rule: string) => `table ip kube-proxy {
    chain a {\nmeta l4proto tcp dnat to 10.244.1.2:80\n}
    chain b {\nmeta l4proto tcp dnat to 10.244.2.2:80\n}
    chain nat-prerouting {\ntype nat hook prerouting priority dstnat; policy accept;\nip daddr 10.96.0.7 ${rule}\n}
  }`;

  it.each([
    { iptables },
    { nft: nft('numgen random mod 2 vmap { 0 : goto a, 1 : goto b }') },
    { nft: nft('meta l4proto tcp dnat ip to numgen random mod 2 map { 0 : 10.244.1.2 . 80, 1 : 10.244.2.2 . 80 }') },
  ])('lists the backends, and follows the pinned one (%#)', (rules) => {
    for (const [backend, node] of [
      ['10.244.1.2', 'kube-2'],
      ['10.244.2.2', 'kube-3'],
    ]) {
      const { outcome, service, crossings } = across(
        withRules('docker-forward-policy-harmless', 'kube-1', rules),
        toService('10.96.0.7', backend),
      );
      expect([outcome, crossings[0].to]).toEqual(['delivered', node]);
      expect(service.backends.sort()).toEqual(['10.244.1.2', '10.244.2.2']);
    }
  });

  it('tells a service without backends', () => {
    const rule = '-A FORWARD -d 10.96.0.7/32 -m comment --comment "default/web has no endpoints" -j REJECT';
    expect(
      across(
        withRules('docker-forward-policy-harmless', 'kube-1', { iptables: table('filter', rule) }),
        toService('10.96.0.7'),
      ).drop.reason,
    ).toBe('no-backend');
    const ipvs = capture('calico-ipip-ipvs').update('os-1', 'ipvs', () => true, { backends: [] });
    expect(podToPod(ipvs, 'os-1', 'os-1', toService('10.233.0.101')).drop.reason).toBe('no-backend');
  });

  it('assumes the pinned backend where the rules were not collected', () => {
    const scenario = flannel().drop('kube-1', 'iptables');
    expect(across(scenario, toService('10.96.0.101'))).toMatchObject({ outcome: 'unknown', completed: false });
    expect(across(scenario, toService('10.96.0.101', '10.244.1.2'))).toMatchObject({
      outcome: 'unknown',
      completed: true,
    });
  });
});
