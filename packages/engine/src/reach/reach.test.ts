import { describe, expect, it } from 'vitest';
import { ask, networkPolicy, optionsOf, policiesIn, underCilium } from '../testing/policies.ts';
import { reach } from './index.ts';

const DB = 'podSelector: {matchLabels: {app: db}}';
const FROM_API = `${DB}, ingress: [{from: [{podSelector: {matchLabels: {app: api}}}], ports: [{port: 5432}]}]`;

const service = (name, selector, targetPort) => ({
  namespace: 'shop',
  name,
  type: 'ClusterIP',
  clusterIps: [`10.96.9.${name.length}`],
  selector,
  ports: [{ protocol: 'tcp', port: 80, targetPort }],
});
const member = (role) => ({
  namespace: 'shop',
  name: 'pg',
  kind: 'StatefulSet',
  labels: { role },
  serviceAccount: 'pg',
});
const shop = (spec = FROM_API) =>
  underCilium(networkPolicy('shop/db', spec))
    .addToCluster('workloads', member('primary'), member('replica'))
    .addToCluster('services', service('db', { app: 'db' }, 'pg'), service('idle', { app: 'gone' }, 80))
    .addToCluster('services', service('wrong', { app: 'web' }, 'pg'), service('primary', { role: 'primary' }, 5432));

const lines = (rows) =>
  rows.map(({ from, to, before, verdict }) => [from, to, before, verdict].filter(Boolean).join(' '));
const answer = (cluster, question, more = {}) => reach(cluster.state(), { ...optionsOf(question), ...more });

describe('an end', () => {
  it.each(['shop/db', 'service:shop/db', 'db.shop.svc.cluster.local', 'db.shop:80', '10.96.9.2'])(
    '%s is the service, and is judged on its target port',
    (to) => {
      expect(ask(shop(), `shop/api ${to} 80`)).toMatchObject({
        to: 'shop/db',
        port: 80,
        targetPort: 5432,
        verdict: 'allowed',
      });
    },
  );

  it.each([
    ['shop/api workload:shop/db 80', 'shop/api shop/db denied'],
    ['10.244.1.166 pod:shop/db 5432', '10.244.1.166 shop/db allowed'],
    ['kube-system/coredns-7f67bdcfd5-dpqwc 2001:DB8::1 1', 'kube-system/coredns 2001:DB8::1 allowed'],
    ['10.244.1.250 workload:shop/db 5432', '10.244.1.250 shop/db unknown'],
    ['workload:shop/db workload:shop/db 1', 'shop/db shop/db allowed'],
    ['shop/api shop/idle 80', 'shop/api shop/idle unknown'],
    ['shop/api shop/wrong 80', 'shop/api shop/wrong unknown'],
  ])('in %s gives %s', (question, line) => {
    expect(lines(answer(shop(), question).rows)).toEqual([line]);
  });

  it('that is a namespace stands for its workloads', () => {
    expect(lines(answer(shop(), 'shop workload:shop/db 5432').rows)).toEqual([
      'shop/api shop/db allowed',
      'shop/pg shop/db denied',
      'shop/web shop/db denied',
    ]);
  });

  it('whose pods differ is unknown, unless a service picks among them', () => {
    const cluster = () => shop('podSelector: {matchLabels: {role: primary}}');
    expect(ask(cluster(), 'shop/web shop/pg 5432')?.verdict).toBe('unknown');
    expect(ask(cluster(), 'shop/web shop/primary 80')?.verdict).toBe('denied');
  });

  it.each([
    ['shop/wbe shop/db 80', 'no service, workload or pod shop/wbe is known; the workloads there are shop/api'],
    ['shpo shop/db 80', 'there is no namespace "shpo"'],
    ['node-1 shop/db 80', 'write host:node-1'],
    ['shop/web shop/db 5432', 'the service shop/db has TCP 80. For a workload of that name, write workload:shop/db'],
    ['shop/web example.com 443', 'does not look up "example.com"'],
    ['shop/web 10.0.0.0/8 443', 'is a range'],
    ['shop/web shop/api:81 80', 'two ports'],
    ['shop/web shop/api 65536', 'from 1 to 65535'],
  ])('in %s is refused', (question, message) => {
    expect(() => answer(shop(), question)).toThrow(message);
  });
});

describe('an answer', () => {
  it('is unknown, and says why, without policies', () => {
    expect(ask(shop().dropFromCluster('policies'), '* * 80')).toMatchObject({
      verdict: 'unknown',
      reason: expect.stringContaining('policies are not checked'),
    });
  });

  it('is the same page by page', () => {
    const state = shop().state();
    const rows = [];
    for (let page = { next: '' }; page.next !== undefined; ) {
      page = reach(state, { port: 5432, limit: 7, after: page.next });
      expect(page.rows.length).toBeLessThanOrEqual(7);
      rows.push(...page.rows);
    }
    expect(rows).toEqual(reach(state, { port: 5432 }).rows);
    expect(rows.length).toBeGreaterThan(200);
  });

  it('is refused where it would be too long', () => {
    const many = Array.from({ length: 500 }, (_, index) => ({ ...member('a'), name: `w${index}` }));
    expect(() => answer(shop().addToCluster('workloads', ...many), '* * 80')).toThrow(
      'that is 266,256 connections, and one question may cover 250,000',
    );
  });

  it('says when the sender cannot look up names', () => {
    const cluster = shop('podSelector: {}, policyTypes: [Egress], egress: [{ports: [{port: 5432}]}]');
    expect(answer(cluster, 'shop/api shop/db 80').notes).toEqual([expect.stringContaining("the cluster's DNS")]);
  });
});

describe('a proposal', () => {
  const changes = (...documents) => answer(shop(), 'shop shop 5432', { proposed: policiesIn(...documents) });

  it('replaces the policy of its name, and lists what opens and closes', () => {
    expect(lines(changes(networkPolicy('shop/db', FROM_API.replace('api', 'web'))).rows)).toEqual([
      'shop/api shop/db allowed denied',
      'shop/web shop/db denied allowed',
    ]);
  });

  it('that selects nothing says so', () => {
    expect(changes(networkPolicy('shop/typo', 'podSelector: {matchLabels: {app: bd}}'))).toEqual({
      rows: [],
      notes: ['NetworkPolicy shop/typo selects no workload.'],
    });
  });
});

describe('a remedy', () => {
  it('names the other workloads that its labels select', () => {
    const twin = { ...member('a'), name: 'canary', labels: { app: 'web', tier: 'front', version: '2' } };
    expect(ask(shop().addToCluster('workloads', twin), 'shop/canary shop/db 80')?.remedies).toMatchObject([
      { text: 'This policy would admit the ingress. Its labels also select shop/web.' },
    ]);
  });
});
