import { expect, it } from 'vitest';
import { policiesBehind } from './chains.ts';

const comment = (text) => `-m comment --comment "cali:d1YRlouMUUtO1U0c" -m comment --comment "${text}"`;
const CHAINS = {
  'cali-tw-cali1': [
    `${comment('Start of tier security')} -j MARK --set-xmark 0x0/0x20000`,
    '-m mark --mark 0x0/0x20000 -j cali-pi-security.edge',
    `${comment('Start of tier default')} -j MARK --set-xmark 0x0/0x20000`,
    '-m mark --mark 0x0/0x20000 -j cali-gi-group',
    // A real Felix gave this name to the chain of demo/demo-policy.
    '-m mark --mark 0x0/0x20000 -j cali-pi-_f33B8osgBB9KBtqM0k-',
    `${comment('End of tier default. Drop if no policies passed packet')} -m mark --mark 0x0/0x20000 -j DROP`,
    `${comment('Drop if no profiles matched')} -j DROP`,
  ],
  'cali-gi-group': ['-j cali-pi-_a', '-j cali-pi-_b'],
  'cali-pi-_a': [comment('Policy shop/knp.default.deny-all ingress')],
  'cali-pi-_b': [comment('KubernetesNetworkPolicy shop/from-web ingress')],
  'cali-pi-security.edge': ['-j DROP'],
};
const policies = [
  { group: 'networking.k8s.io', kind: 'NetworkPolicy', namespace: 'demo', name: 'demo-policy', spec: {} },
];
const behind = (chain, position) => policiesBehind({ chain, position, policies, rulesOf: (name) => CHAINS[name] });

it('names the policy whose own rule drops', () => {
  expect(behind('cali-pi-security.edge', 1)).toEqual(['GlobalNetworkPolicy security.edge']);
});

it("names a tier's policies at its end, by their comments or by the hash of their names", () => {
  expect(behind('cali-tw-cali1', 6)).toEqual([
    'NetworkPolicy shop/deny-all',
    'NetworkPolicy shop/from-web',
    'NetworkPolicy demo/demo-policy',
  ]);
});

it('names none for a drop that no policy made', () => {
  expect(behind('cali-tw-cali1', 7)).toEqual([]);
});
