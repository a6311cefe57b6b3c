// Cases written from the API's documentation and its user stories. No real enforcer has confirmed them.
import { expect, it } from 'vitest';
import { answersTo, manifest, networkPolicy, underCalico } from '../testing/policies.ts';

const of = (version, kind) => (name, spec) => manifest(`policy.networking.k8s.io/${version}`, kind, name, spec);
const admin = of('v1alpha1', 'AdminNetworkPolicy');
const baseline = (spec) => of('v1alpha1', 'BaselineAdminNetworkPolicy')('default', spec);
const cluster = of('v1alpha2', 'ClusterNetworkPolicy');

const PAY = 'subject: {namespaces: {matchLabels: {team: blue}}}';
const fromAll = (action, more = '') => `{action: ${action}, from: [{namespaces: {}}], ${more}}`;
const fromWeb = (action) =>
  `{action: ${action}, from: [{pods: {namespaceSelector: {matchLabels: {env: prod}}, podSelector: {matchLabels: {app: web}}}}]}`;
const ADMIT_ALL = networkPolicy('pay/open', 'podSelector: {}, ingress: [{}]');
const CLOSE_DB = networkPolicy('pay/closed', 'podSelector: {matchLabels: {app: db}}');

it.each([
  [
    'a Deny beats a NetworkPolicy, and touches neither other subjects nor the outside',
    [admin('a', `priority: 10, ${PAY}, ingress: [${fromAll('Deny')}]`), ADMIT_ALL],
    { 'shop/web pay/db 1': 'denied', 'pay/web shop/db 1': 'allowed', '203.0.113.9 pay/db 1': 'allowed' },
  ],
  [
    'an Allow beats a NetworkPolicy, and isolates nothing',
    [admin('a', `priority: 10, ${PAY}, ingress: [${fromWeb('Allow')}]`), CLOSE_DB],
    { 'shop/web pay/db 1': 'allowed', 'dev/web pay/db 1': 'denied', 'dev/web pay/api 1': 'allowed' },
  ],
  [
    'the lower priority comes first',
    [
      admin('a', `priority: 20, ${PAY}, ingress: [${fromAll('Deny')}]`),
      admin('b', `priority: 9, ${PAY}, ingress: [${fromWeb('Allow')}]`),
    ],
    { 'shop/web pay/db 1': 'allowed', 'shop/api pay/db 1': 'denied' },
  ],
  [
    'of two with one priority either may win',
    [
      admin('a', `priority: 9, ${PAY}, ingress: [${fromAll('Deny')}]`),
      admin('b', `priority: 9, ${PAY}, ingress: [${fromWeb('Allow')}]`),
    ],
    { 'shop/web pay/db 1': 'unknown', 'shop/api pay/db 1': 'denied' },
  ],
  [
    'a Pass skips the later admin rules, and leaves it to NetworkPolicy',
    [admin('a', `priority: 10, ${PAY}, ingress: [${fromWeb('Pass')}, ${fromAll('Deny')}]`), CLOSE_DB],
    { 'shop/web pay/api 1': 'allowed', 'shop/web pay/db 1': 'denied', 'shop/api pay/api 1': 'denied' },
  ],
  [
    'the baseline counts only where no NetworkPolicy selects the pod',
    [baseline(`subject: {namespaces: {}}, ingress: [${fromAll('Deny')}]`), ADMIT_ALL],
    { 'shop/web pay/db 1': 'allowed', 'pay/web shop/db 1': 'denied' },
  ],
  [
    "a baseline's Allow does not undo isolation",
    [baseline(`subject: {namespaces: {}}, ingress: [${fromAll('Allow')}]`), CLOSE_DB],
    { 'shop/web pay/db 1': 'denied' },
  ],
  [
    'ports are numbers, ranges or names',
    [
      admin(
        'a',
        `priority: 1, ${PAY}, ingress: [${fromAll('Deny', 'ports: [{portNumber: {protocol: UDP, port: 53}}, {portRange: {start: 10, end: 20}}, {namedPort: pg}]')}]`,
      ),
    ],
    {
      'shop/web pay/db 53 udp': 'denied',
      'shop/web pay/db 53': 'allowed',
      'shop/web pay/db 20': 'denied',
      'shop/web pay/db 5432': 'denied',
      'shop/web pay/web 5432': 'allowed',
    },
  ],
  [
    'networks also match pods, and nodes match hosts',
    [
      admin(
        'a',
        `priority: 1, ${PAY}, egress: [{action: Allow, to: [{nodes: {}}]}, {action: Deny, to: [{networks: [0.0.0.0/0]}]}]`,
      ),
    ],
    { 'pay/web shop/db 1': 'denied', 'pay/web 203.0.113.9 1': 'denied', 'pay/web host:NODE 1': 'allowed' },
  ],
  [
    'domain names leave only the outside in doubt',
    [
      admin(
        'a',
        `priority: 1, ${PAY}, egress: [{action: Allow, to: [{domainNames: [example.com]}]}, {action: Deny, to: [{networks: [0.0.0.0/0]}]}]`,
      ),
    ],
    { 'pay/web 203.0.113.9 443': 'unknown', 'pay/web shop/db 443': 'denied' },
  ],
  [
    'ClusterNetworkPolicy has both tiers, Accept, and protocols',
    [
      cluster(
        'a',
        `tier: Admin, priority: 1, ${PAY}, ingress: [${fromAll('Accept', 'protocols: [{tcp: {destinationPort: {range: {start: 1, end: 9}}}}, {destinationNamedPort: pg}]')}]`,
      ),
      cluster('b', `tier: Baseline, priority: 1, ${PAY}, ingress: [${fromWeb('Pass')}, ${fromAll('Deny')}]`),
      CLOSE_DB,
    ],
    {
      'dev/web pay/db 9': 'allowed',
      'dev/web pay/db 5432': 'allowed',
      'dev/web pay/db 9 udp': 'denied',
      'dev/web pay/api 10': 'denied',
      'shop/web pay/api 10': 'allowed',
    },
  ],
])('%s', (_, documents, verdicts) => {
  const scenario = underCalico('3.32.0', ...documents);
  const [node] = scenario.nodes.keys();
  const expected = JSON.parse(JSON.stringify(verdicts).replace('NODE', node));
  expect(answersTo(scenario, expected)).toEqual(expected);
});
