// What the real connections in `test/policies` do not cover, written from Cilium's documentation and source.
import { expect, it } from 'vitest';
import { answersTo, ask, manifest, networkPolicy, underCilium } from '../../../testing/policies.ts';

const onDb = (rules, name = 'shop/a') =>
  manifest('cilium.io/v2', 'CiliumNetworkPolicy', name, `endpointSelector: {matchLabels: {app: db}}, ${rules}`);
const on = (port, more = '') => `toPorts: [{ports: [{port: "${port}"}], ${more}}]`;
const GET_ONLY = on(80, 'rules: {http: [{method: GET}]}');

const configured = (scenario, data) =>
  scenario.editCluster('configMaps', (maps) => maps.map((map) => ({ ...map, data: { ...map.data, ...data } })));

// shop/db runs on node-3.
it.each([
  ['an empty rule admits nothing', [onDb('ingress: [{}]')], { 'shop/web shop/db 1': 'denied' }],
  [
    'a rule with only ports admits everyone, and one with an empty list nobody',
    [onDb(`ingress: [{${on(1)}}, {fromEndpoints: [], ${on(2)}}]`)],
    { '203.0.113.9 shop/db 1 udp': 'allowed', 'shop/web shop/db 2': 'denied' },
  ],
  [
    'a pod is reached by its own node, and by others only as remote-node',
    [onDb(`ingress: [{fromCIDR: [192.168.60.0/24]}, {fromEntities: [remote-node], ${on(2)}}]`)],
    { 'host:node-3 shop/db 1': 'allowed', 'host:node-1 shop/db 1': 'denied', 'host:node-1 shop/db 2': 'allowed' },
  ],
  [
    'the API server is an entity',
    [onDb('egress: [{toEntities: [kube-apiserver]}]')],
    { 'shop/db default/kubernetes 443': 'allowed', 'shop/db 203.0.113.9 443': 'denied' },
  ],
  [
    'a block of all addresses is the world, without pods or nodes',
    [networkPolicy('shop/a', 'podSelector: {}, policyTypes: [Egress], egress: [{to: [{ipBlock: {cidr: 0.0.0.0/0}}]}]')],
    { 'shop/db 203.0.113.9 1': 'allowed', 'shop/db pay/db 1': 'denied', 'shop/db host:node-1 1': 'denied' },
  ],
  [
    'a group of ranges is looked up',
    [
      manifest('cilium.io/v2', 'CiliumCIDRGroup', 'vpn', 'externalCIDRs: [203.0.113.0/24]'),
      onDb('ingress: [{fromCIDRSet: [{cidrGroupRef: vpn, except: [203.0.113.9/32]}]}]'),
    ],
    { '203.0.113.8 shop/db 1': 'allowed', '203.0.113.9 shop/db 1': 'denied' },
  ],
  [
    'a service account is a label',
    [onDb('ingress: [{fromEndpoints: [{matchLabels: {io.cilium.k8s.policy.serviceaccount: default}}]}]')],
    { 'shop/web shop/db 1': 'allowed', 'pay/web shop/db 1': 'denied' },
  ],
  [
    'HTTP rules cannot be judged, unless another rule admits the whole port',
    [onDb(`ingress: [{${GET_ONLY}}, {fromEndpoints: [{matchLabels: {app: api}}]}]`)],
    { 'shop/web shop/db 80': 'unknown', 'shop/api shop/db 80': 'allowed', 'shop/web shop/db 81': 'denied' },
  ],
  [
    'HTTP rules also restrict without a default deny',
    [onDb(`enableDefaultDeny: {ingress: false}, ingress: [{${GET_ONLY}}]`)],
    { 'shop/web shop/db 80': 'unknown', 'shop/web shop/db 81': 'allowed' },
  ],
  [
    'domain names leave only the outside in doubt, and a DNS rule for every name admits DNS',
    [
      onDb(
        `egress: [{toFQDNs: [{matchName: example.com}], ${on(443)}}, {${on(53, 'rules: {dns: [{matchPattern: "*"}]}')}}]`,
      ),
    ],
    {
      'shop/db 203.0.113.9 443': 'unknown',
      'shop/db 203.0.113.9 80': 'denied',
      'shop/db pay/db 443': 'denied',
      'shop/db kube-system/kube-dns 53 udp': 'allowed',
    },
  ],
  [
    'a deny beats what cannot be judged',
    [onDb('egress: [{toFQDNs: [{matchName: example.com}]}]'), onDb('egressDeny: [{toEntities: [world]}]', 'shop/z')],
    { 'shop/db 203.0.113.9 443': 'denied' },
  ],
  [
    'ping needs a rule for ICMP, or one without ports',
    [onDb(`ingress: [{fromEndpoints: [{matchLabels: {app: web}}], icmps: [{fields: [{type: 8}]}]}, {${on(1)}}]`)],
    { 'shop/web shop/db icmp': 'allowed', 'shop/web shop/db 2': 'denied', 'shop/api shop/db icmp': 'denied' },
  ],
  [
    'each of specs counts',
    [
      '{apiVersion: cilium.io/v2, kind: CiliumClusterwideNetworkPolicy, metadata: {name: a}, specs: [{endpointSelector: {}, ingress: [{}]}, {endpointSelector: {}, ingress: [{fromEntities: [world]}]}]}',
    ],
    { 'shop/web pay/db 1': 'denied', '203.0.113.9 pay/db 1': 'allowed' },
  ],
])('under Cilium, %s', (_, documents, expected) => {
  expect(answersTo(underCilium(...documents), expected)).toEqual(expected);
});

it.each([
  [{ 'enable-policy': 'never' }, 'shop/web shop/db 1', 'allowed'],
  [{ 'policy-audit-mode': 'true' }, 'shop/web shop/db 1', 'allowed'],
  [{ 'enable-policy': 'always' }, 'pay/web pay/db 1', 'denied'],
  [{ 'allow-localhost': 'policy' }, 'host:node-3 shop/db 1', 'denied'],
  [{ 'policy-cidr-match-mode': 'nodes' }, 'host:node-1 shop/db 1', 'allowed'],
])('with %j, %s is %s', (data, question, verdict) => {
  const cluster = () => underCilium(onDb('ingress: [{fromCIDR: [192.168.60.11/32]}]'));
  expect(ask(cluster(), question)?.verdict).not.toBe(verdict);
  expect(ask(configured(cluster(), data), question)?.verdict).toBe(verdict);
});

it('proposes an entity for a node, and nothing against a deny rule', () => {
  const remedy = (rules) => ask(underCilium(onDb(rules)), 'host:node-1 shop/db 1')?.remedies?.[0];
  expect(remedy('ingress: [{}]')?.policy).toContain('- remote-node');
  expect(remedy('ingressDeny: [{fromEntities: [cluster]}]')).toEqual({
    direction: 'ingress',
    text: 'No added policy can override CiliumNetworkPolicy shop/a. Narrow its rule ingressDeny[0], or remove it.',
  });
});
