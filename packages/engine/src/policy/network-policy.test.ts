// Cases from Kubernetes' description of NetworkPolicy, under an enforcer that follows it: k3s's own.
import { expect, it } from 'vitest';
import { answersTo, ask, networkPolicy, under } from '../testing/policies.ts';

const onK3s = (...specs) => under('multicloud', ...specs.map((spec, index) => networkPolicy(`shop/p${index}`, spec)));
const DB = 'podSelector: {matchLabels: {app: db}}';
const WEB = 'podSelector: {matchLabels: {app: web}}';
const BLUE = 'namespaceSelector: {matchLabels: {team: blue}}';

it.each([
  [
    'isolates only the direction that it names',
    ['podSelector: {}, policyTypes: [Ingress]'],
    { 'pay/web shop/db 5432': 'denied', 'shop/db pay/web 80': 'allowed', 'shop/db shop/db 5432': 'denied' },
  ],
  [
    'without policyTypes always isolates ingress, and egress if it has such rules',
    [`${DB}, egress: [{to: [{${WEB}}]}]`],
    { 'shop/web shop/db 5432': 'denied', 'shop/db shop/web 80': 'allowed', 'shop/db shop/api 80': 'denied' },
  ],
  [
    'ignores the rules of a direction that policyTypes leaves out',
    [`${DB}, policyTypes: [Ingress], egress: [{to: [{${WEB}}]}]`],
    { 'shop/db shop/api 80': 'allowed' },
  ],
  [
    'needs both selectors of one peer',
    [`${DB}, ingress: [{from: [{${BLUE}, ${WEB}}]}]`],
    { 'pay/web shop/db 1': 'allowed', 'pay/api shop/db 1': 'denied', 'shop/web shop/db 1': 'denied' },
  ],
  [
    'needs either of two peers',
    [`${DB}, ingress: [{from: [{${BLUE}}, {${WEB}}]}]`],
    { 'pay/api shop/db 1': 'allowed', 'shop/web shop/db 1': 'allowed', 'dev/web shop/db 1': 'denied' },
  ],
  [
    'admits everything with an empty rule, whatever other policies say',
    [`${DB}, ingress: [{}]`, 'podSelector: {}'],
    { '203.0.113.9 shop/db 1': 'allowed', 'dev/web shop/db 1 udp': 'allowed' },
  ],
  [
    'matches ranges of ports, names of ports, and protocols',
    [`${DB}, ingress: [{ports: [{port: 32000, endPort: 32768}, {port: pg}, {protocol: SCTP}]}]`],
    {
      'shop/web shop/db 32768': 'allowed',
      'shop/web shop/db 32769': 'denied',
      'shop/web shop/db 5432': 'allowed',
      'shop/web shop/db 5432 udp': 'denied',
      'shop/web shop/db 9 sctp': 'allowed',
    },
  ],
  [
    "looks an egress rule's port name up in the receiver",
    [`${WEB}, policyTypes: [Egress], egress: [{ports: [{port: pg}]}]`],
    { 'shop/web pay/db 5432': 'allowed', 'shop/web pay/web 5432': 'denied', 'shop/web 203.0.113.9 5432': 'denied' },
  ],
  [
    'leaves the exceptions of a block out',
    [`${DB}, ingress: [{from: [{ipBlock: {cidr: 172.17.0.0/16, except: [172.17.1.0/24]}}]}]`],
    { '172.17.0.9 shop/db 1': 'allowed', '172.17.1.9 shop/db 1': 'denied', 'shop/web shop/db 1': 'denied' },
  ],
  [
    'matches pods by a block that holds every address they may get',
    [`${DB}, ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}]}]`],
    { 'pay/web shop/db 1': 'allowed' },
  ],
  [
    'cannot be judged where a block holds only some of them',
    [`${DB}, ingress: [{from: [{ipBlock: {cidr: 10.42.1.0/25}}]}]`],
    { 'pay/web shop/db 1': 'unknown' },
  ],
  [
    'cannot be judged where a field that podpath does not know could matter',
    [`${DB}, ingress: [{from: [{serviceAccounts: [a]}], ports: [{port: 1}]}, {from: [{${WEB}}]}]`],
    { 'pay/web shop/db 1': 'unknown', 'pay/web shop/db 2': 'denied', 'shop/web shop/db 1': 'allowed' },
  ],
])('a NetworkPolicy %s', (_, specs, expected) => {
  expect(answersTo(onK3s(...specs), expected)).toEqual(expected);
});

it("does not guess a namespace's labels, and still knows its name", () => {
  const byName = 'namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: dev}}';
  const cluster = onK3s(`${DB}, ingress: [{from: [{${BLUE}}, {${byName}}]}]`).dropFromCluster('namespaces');
  expect(ask(cluster, 'dev/web shop/db 1')?.verdict).toBe('allowed');
  expect(ask(cluster, 'pay/web shop/db 1')).toMatchObject({
    verdict: 'unknown',
    reason: 'NetworkPolicy shop/p0 may admit this ingress: the labels of namespace pay were not collected.',
  });
});

it('says why no rule admits the traffic', () => {
  const rules = `{from: [{${WEB}}], ports: [{port: 5432}]}, {from: [{${BLUE}}], ports: [{port: 80}]}`;
  expect(ask(onK3s(`${DB}, ingress: [${rules}]`), 'shop/web shop/db 80')?.ingress).toEqual({
    direction: 'ingress',
    verdict: 'denied',
    policies: ['NetworkPolicy shop/p0'],
    reason:
      'NetworkPolicy shop/p0 isolates shop/db for ingress, and the rules that admit traffic from shop/web are for other ports than TCP 80.',
    misses: [
      'ingress[0] of NetworkPolicy shop/p0 admits shop/web, but not on TCP 80.',
      'ingress[1] of NetworkPolicy shop/p0 admits TCP 80, but not shop/web.',
    ],
  });
});
