// Cases written from Calico's reference for its policies, tiers and selectors. No real Calico has confirmed them.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { labelsFrom } from '../../../policy/index.ts';
import { answersTo, ask, manifest, networkPolicy, underCalico } from '../../../testing/policies.ts';
import { calicoSelector } from './selector.ts';

const of = (kind) => (name, spec, labels?) => manifest('projectcalico.org/v3', kind, name, spec, labels);
const [local, global, tier] = [of('NetworkPolicy'), of('GlobalNetworkPolicy'), of('Tier')];

const DB = `selector: "app == 'db'"`;
const fromWeb = (action) => `{action: ${action}, source: {selector: "app == 'web'"}}`;
const ADMIT_ALL = networkPolicy('shop/open', 'podSelector: {}, ingress: [{}]');

it.each([
  [
    "a rule's selector stays in the policy's namespace, and the rest is denied",
    [
      local(
        'shop/a',
        `${DB}, ingress: [{action: Allow, protocol: TCP, source: {selector: "app == 'web'"}, destination: {ports: [6379, "7000:7010", pg]}}]`,
      ),
    ],
    {
      'shop/web shop/db 6379': 'allowed',
      'shop/web shop/db 7010': 'allowed',
      'shop/web shop/db 5432': 'allowed',
      'shop/web shop/db 80': 'denied',
      'shop/web shop/db 6379 udp': 'denied',
      'pay/web shop/db 6379': 'denied',
      'shop/web pay/db 80': 'allowed',
      'shop/db pay/db 80': 'allowed',
    },
  ],
  [
    'a namespace selector widens it',
    [
      local(
        'shop/a',
        `${DB}, ingress: [{action: Allow, source: {namespaceSelector: "team == 'blue' || projectcalico.org/name == 'dev'"}}]`,
      ),
    ],
    { 'pay/api shop/db 1': 'allowed', 'dev/api shop/db 1': 'allowed', 'shop/api shop/db 1': 'denied' },
  ],
  [
    'a global policy selects in every namespace, and its selectors match no outsider',
    [global('a', `${DB}, ingress: [{action: Allow, source: {selector: "!has(tier)"}}]`)],
    { 'dev/db pay/db 1': 'allowed', 'dev/web pay/db 1': 'denied', '203.0.113.9 pay/db 1': 'denied' },
  ],
  [
    'notSelector matches outsiders, but only in a global policy',
    [
      global('a', `${DB}, ingress: [{action: Allow, source: {notSelector: "has(tier)"}}]`),
      local('shop/b', `selector: "app == 'api'", ingress: [{action: Allow, source: {notSelector: "has(tier)"}}]`),
    ],
    {
      '203.0.113.9 pay/db 1': 'allowed',
      '203.0.113.9 shop/api 1': 'denied',
      'shop/db shop/api 1': 'allowed',
      'pay/db shop/api 1': 'denied',
    },
  ],
  [
    'types follow from the rules where they are not given',
    [
      local(
        'shop/a',
        `${DB}, egress: [{action: Allow, destination: {nets: [203.0.113.0/24], notNets: [203.0.113.128/25]}}]`,
      ),
      local('pay/b', DB),
    ],
    {
      'shop/web shop/db 1': 'allowed',
      'shop/db 203.0.113.9 1': 'allowed',
      'shop/db 203.0.113.200 1': 'denied',
      'shop/web pay/db 1': 'denied',
    },
  ],
  [
    'the lowest order comes first, one without an order last, and Log decides nothing',
    [
      global('a', `${DB}, ingress: [{action: Deny}]`),
      global('b', `order: 20, ${DB}, ingress: [{action: Log}, {action: Allow, source: {selector: has(tier)}}]`),
      global('c', `order: 10.5, ${DB}, ingress: [${fromWeb('Deny')}]`),
    ],
    { 'shop/web shop/db 1': 'denied', 'shop/api shop/db 1': 'allowed', 'pay/db shop/db 1': 'denied' },
  ],
  [
    'a NetworkPolicy of Kubernetes has the order 1000',
    [
      ADMIT_ALL,
      global('a', `order: 999, ${DB}, ingress: [${fromWeb('Deny')}]`),
      global('b', `order: 1001, ${DB}, ingress: [{action: Deny}]`),
    ],
    { 'shop/web shop/db 1': 'denied', 'shop/api shop/db 1': 'allowed' },
  ],
  [
    'a tier denies what it does not pass, and only for the pods that it selects',
    [
      tier('security', 'order: 100'),
      global('security.a', `tier: security, ${DB}, ingress: [${fromWeb('Pass')}]`),
      ADMIT_ALL,
      local('pay/b', DB),
    ],
    {
      'shop/web shop/db 1': 'allowed',
      'shop/api shop/db 1': 'denied',
      'shop/api shop/web 1': 'allowed',
      'shop/web pay/db 1': 'denied',
      'shop/web dev/db 1': 'allowed',
    },
  ],
  [
    'a tier may pass by default',
    [
      tier('security', 'order: 100, defaultAction: Pass'),
      global('security.a', `tier: security, ${DB}, ingress: [${fromWeb('Deny')}]`),
    ],
    { 'shop/web shop/db 1': 'denied', 'shop/api shop/db 1': 'allowed' },
  ],
  [
    'tiers go by their order, whatever that of their policies',
    [
      tier('early', 'order: 1'),
      tier('late', 'order: 2'),
      global('early.a', `tier: early, order: 900, ${DB}, ingress: [${fromWeb('Allow')}, {action: Pass}]`),
      global('late.b', `tier: late, order: 1, ${DB}, ingress: [{action: Deny}]`),
    ],
    { 'shop/web shop/db 1': 'allowed', 'shop/api shop/db 1': 'denied' },
  ],
  [
    'a tier that was not collected leaves its pods in doubt',
    [global('gone.a', `tier: gone, ${DB}, ingress: [{action: Deny}]`)],
    { 'shop/web shop/db 1': 'unknown', 'shop/web shop/api 1': 'allowed' },
  ],
  [
    'selectors match sets of addresses, and global() reaches those of no namespace',
    [
      of('GlobalNetworkSet')('partners', 'nets: [203.0.113.0/24]', 'role: partner'),
      of('NetworkSet')('shop/own', 'nets: [198.51.100.128/25]', 'role: partner'),
      local('shop/a', `${DB}, ingress: [{action: Allow, source: {selector: has(role), namespaceSelector: global()}}]`),
      local('shop/b', `selector: "app == 'api'", ingress: [{action: Allow, source: {selector: has(role)}}]`),
    ],
    {
      '203.0.113.9 shop/db 1': 'allowed',
      '198.51.100.200 shop/db 1': 'denied',
      '198.51.100.200 shop/api 1': 'allowed',
      '203.0.113.9 shop/api 1': 'denied',
    },
  ],
  [
    'service accounts match by name, and their labels are not known',
    [
      local('shop/a', `${DB}, ingress: [{action: Allow, source: {serviceAccounts: {names: [default]}}}]`),
      local('pay/b', `${DB}, ingress: [{action: Allow, source: {serviceAccounts: {selector: has(role)}}}]`),
    ],
    { 'shop/web shop/db 1': 'allowed', 'pay/web shop/db 1': 'denied', 'pay/web pay/db 1': 'unknown' },
  ],
  [
    'a service stands for its pods and ports',
    [
      local(
        'shop/a',
        `${DB}, egress: [{action: Allow, destination: {services: {name: kube-dns, namespace: kube-system}}}]`,
      ),
    ],
    { 'shop/db kube-system/kube-dns 53 udp': 'allowed', 'shop/db shop/web 53 udp': 'denied' },
  ],
  [
    'protocols go by name or number, and ping by its type',
    [
      local(
        'shop/a',
        `${DB}, ingress: [{action: Allow, protocol: ICMP, icmp: {type: 8}}, {action: Deny, notProtocol: 17}, {action: Allow}]`,
      ),
    ],
    { 'shop/web shop/db icmp': 'allowed', 'shop/web shop/db 1': 'denied', 'shop/web shop/db 1 udp': 'allowed' },
  ],
  [
    'HTTP rules cannot be judged, and policies for hosts select no pod',
    [
      local('shop/a', `${DB}, ingress: [{action: Allow, http: {methods: [GET]}}]`),
      global('b', 'preDNAT: true, applyOnForward: true, ingress: [{action: Deny}]'),
    ],
    { 'shop/web shop/db 1': 'unknown', 'shop/db shop/web 1': 'allowed' },
  ],
])('under Calico, %s', (_, documents, expected) => {
  expect(answersTo(underCalico('3.30.0', ...documents), expected)).toEqual(expected);
});

it('proposes a policy ahead of the rule that denies, in its tier', () => {
  const deny = global('security.a', `tier: security, order: 50, ${DB}, ingress: [{action: Deny}]`);
  const [remedy] =
    ask(underCalico('3.30.0', tier('security', 'order: 1'), deny), 'pay/web shop/db 5432')?.remedies ?? [];
  expect(remedy.text).toContain('It overrides the rule ingress[0] of GlobalNetworkPolicy security.a.');
  expect(remedy.policy).toContain('  tier: security\n  order: 49\n');
});

describe("Calico's selectors", () => {
  const labels = labelsFrom({ role: 'frontend', 'app.kubernetes.io/name': 'web', in: 'x' });

  it.each([
    ['', true],
    ['all()', true],
    ['!all()', false],
    ['role=="frontend"', true],
    ["missing != 'a'", true],
    ["role in {'a', 'frontend',}", true],
    ['role in {}', false],
    ["missing not in {'a'}", true],
    ["role contains 'ont' && role starts with 'fr' && role ends with 'end'", true],
    ["missing contains ''", false],
    ['has( app.kubernetes.io/name ) && !!has(in)', true],
    ['has(role) || has(a) && has(b)', true],
    ['(has(role) || has(a)) && has(b)', false],
    ["! role == 'frontend' || role == 'a && b'", false],
  ])('read %j as %s', (selector, expected) => {
    expect(calicoSelector(selector)(labels)).toBe(expected);
  });

  it.each(["role = 'a'", 'role == a', "role == '", 'has(role', 'has(a) has(b)', `${'('.repeat(9999)}all()`])(
    'leave a broken one in doubt (%#)',
    (selector) => expect(calicoSelector(selector)(labels)).toHaveProperty('doubt'),
  );

  it('agree with the logic that they were printed from', () => {
    const { term } = fc.letrec((again) => ({
      term: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom(['has(role)', true], ["role == 'x'", false], ["a not in {'b'}", true]),
        again('term').map(([text, value]) => [`!(${text})`, !value]),
        fc.tuple(again('term'), again('term')).map(([[a, x], [b, y]]) => [`(${a})&&(${b})`, x && y]),
        fc.tuple(again('term'), again('term')).map(([[a, x], [b, y]]) => [`${a} || ${b}`, x || y]),
      ),
    }));
    fc.assert(fc.property(term, ([text, value]) => calicoSelector(text)(labels) === value));
  });
});
