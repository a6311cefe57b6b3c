import { expect, it } from 'vitest';
import { capture } from '../testing/index.ts';
import { differencesIn } from './diff.ts';

const BASE = 'upgrade-os-2-clean';
const sourcesOf = ({ cluster, nodes }) => new Map([['', cluster], ...nodes]);

function textsAfter(scenario) {
  const before = sourcesOf(capture(BASE).state());
  return [...sourcesOf(scenario.state())].flatMap(([source, { facts }]) =>
    Object.entries(facts)
      .flatMap(([fact, after]) => differencesIn({ source, fact, before: before.get(source).facts[fact], after }))
      .map(({ text }) => text),
  );
}

it("says what changed in an operator's words", () => {
  const changed = capture(BASE)
    .sysctl('prod-2', 'net.ipv4.ip_forward', '0')
    .add('prod-1', 'routes', { destination: '10.9.0.0/16', gateway: '10.0.0.9', device: 'ens3' })
    .kubeNode('prod-4', { unschedulable: true });
  expect(textsAfter(changed)).toEqual([
    'node prod-4: cordoned changed from false to true',
    'route to 10.9.0.0/16 on prod-1: appeared (via 10.0.0.9, device ens3)',
    'sysctl net.ipv4.ip_forward on prod-2: value changed from 1 to 0',
  ]);
});

it('leaves out pod churn, counters, and facts that were not collected', () => {
  const churned = capture(BASE)
    .add('prod-1', 'links', { name: 'veth1234abcd', up: true, master: 'cni0' })
    .add('prod-1', 'neighbours', { address: '10.42.0.77', device: 'cni0', mac: '02:00:00:00:00:01', state: 'STALE' })
    .add('prod-1', 'iptables', { table: 'nat', name: 'KUBE-SEP-ABCDEFGHIJKLMNOP', rules: ['-j DNAT'] })
    .gauges('prod-1', { conntrackCount: 9999 })
    .drop('prod-2', 'routes')
    .dropFromCluster('pods');
  expect(textsAfter(churned)).toEqual([]);
});
