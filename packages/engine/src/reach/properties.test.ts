import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { policiesIn, underCalico, underCilium } from '../testing/policies.ts';
import { reach } from './index.ts';

const NAMESPACES = ['shop', 'pay', 'dev'];
const PODS = NAMESPACES.flatMap((namespace) => ['web', 'api', 'db'].map((app) => `${namespace}/${app}`));
const OUTSIDE = '203.0.113.9';

const few = (item) => fc.array(item, { maxLength: 2 });
const some = (fields) => fc.record(fields, { requiredKeys: [] });
const selector = (key, values) =>
  fc.oneof(
    fc.constant({}),
    fc.constantFrom(...values).map((value) => ({ matchLabels: { [key]: value } })),
    fc
      .record({
        key: fc.constant(key),
        operator: fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist'),
        values: fc.subarray(values),
      })
      .map((expression) => ({ matchExpressions: [expression] })),
  );
const podSelector = fc.oneof(selector('app', ['web', 'api', 'db']), selector('tier', ['front', 'back']));
const namespaceSelector = selector('team', ['red', 'blue']);
const peer = fc.oneof(
  fc.record({ podSelector }),
  fc.record({ namespaceSelector, podSelector }),
  fc.constant({ ipBlock: { cidr: '203.0.113.0/24' } }),
);
const ports = few(some({ port: fc.constantFrom(8080, 5432, 'pg'), protocol: fc.constantFrom('TCP', 'UDP') }));
const networkPolicy = fc.record({
  group: fc.constant('networking.k8s.io'),
  kind: fc.constant('NetworkPolicy'),
  namespace: fc.constantFrom(...NAMESPACES),
  name: fc.constantFrom('a', 'b', 'c'),
  spec: fc.record({
    podSelector,
    policyTypes: fc.subarray(['Ingress', 'Egress']),
    ingress: few(some({ from: few(peer), ports })),
    egress: few(some({ to: few(peer), ports })),
  }),
});
const idOf = ({ namespace, name }) => `${namespace}/${name}`;
const policySet = fc.uniqueArray(networkPolicy, { maxLength: 5, selector: idOf });

const ENFORCERS = [
  ['Cilium', underCilium()],
  ['Calico', underCalico('3.30.0')],
];

describe.each(ENFORCERS)('under %s', (_, scenario) => {
  const { cluster, ...rest } = scenario.state();
  const workloads = scenario
    .view()
    .entries('workloads')
    .filter(({ namespace }) => NAMESPACES.includes(namespace));
  const factOf = (entries) => ({ chunks: [{ hash: '', entries }] });
  const stateWith = (policies) => ({
    ...rest,
    cluster: { ...cluster, facts: { ...cluster.facts, workloads: factOf(workloads), policies: factOf(policies) } },
  });
  const rowsUnder = (policies, more = {}) => reach(stateWith(policies), { port: 5432, ...more }).rows;
  const check = (property) => fc.assert(property, { numRuns: 12 });

  it('judges every NetworkPolicy, in any order, and names a policy for each denial', () => {
    check(
      fc.property(policySet, (policies) => {
        const rows = [...rowsUnder(policies), ...rowsUnder(policies, { to: OUTSIDE })];
        expect(rows.filter(({ verdict, policies }) => verdict !== 'allowed' && policies.length === 0)).toEqual([]);
        expect(rows.filter(({ verdict }) => verdict === 'unknown')).toEqual([]);
        expect(rowsUnder(policies.toReversed())).toEqual(rowsUnder(policies));
      }),
    );
  });

  it('lists for a proposal exactly what applying it changes', () => {
    check(
      fc.property(policySet, networkPolicy, (policies, added) => {
        const before = rowsUnder(policies);
        const after = rowsUnder([...policies.filter((one) => idOf(one) !== idOf(added)), added]);
        const changed = after.flatMap((row, index) =>
          row.verdict === before[index].verdict ? [] : { ...row, before: before[index].verdict },
        );
        expect(rowsUnder(policies, { proposed: [added] })).toEqual(changed);
      }),
    );
  });

  it('proposes policies that open the denied connection, and nothing else', () => {
    const end = fc.constantFrom(...PODS, OUTSIDE);
    const closed = policiesIn(
      ...NAMESPACES.map(
        (namespace) =>
          `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny, namespace: ${namespace}}, spec: {podSelector: {}, policyTypes: [Ingress, Egress]}}`,
      ),
    );
    check(
      fc.property(policySet, end, end, (own, from, to) => {
        const policies = [...own, ...closed];
        const [{ verdict, remedies }] = rowsUnder(policies, { from, to });
        fc.pre(verdict === 'denied');
        const proposed = policiesIn(...remedies.map(({ policy }) => policy));
        const questions = [{}, { from: OUTSIDE }, { to: OUTSIDE }, { port: 8080 }];
        const opened = questions.flatMap((question) => rowsUnder(policies, { ...question, proposed }));
        expect(rowsUnder([...policies, ...proposed], { from, to })[0].verdict).toBe('allowed');
        expect(opened.filter((row) => row.from !== from || row.to !== to || row.port !== 5432)).toEqual([]);
      }),
    );
  });

  it('takes any JSON for a spec', () => {
    const words = `ingress egress ingressDeny from to ports port toPorts fromEndpoints toCIDRSet toServices podSelector
      endpointSelector selector subject namespaces matchLabels matchExpressions action source destination nets specs
      policyTypes types tier order priority rules ipBlock cidr __proto__`.split(/\s+/);
    const { spec } = fc.letrec((again) => ({
      spec: fc.dictionary(fc.constantFrom(...words), again('value'), { maxKeys: 3 }),
      value: fc.oneof({ maxDepth: 5 }, fc.constantFrom(null, 0, true, 'Allow', 'x'), again('spec'), few(again('spec'))),
    }));
    const kind = fc.constantFrom(
      { group: 'networking.k8s.io', kind: 'NetworkPolicy', namespace: 'shop' },
      { group: 'cilium.io', kind: 'CiliumClusterwideNetworkPolicy' },
      { group: 'projectcalico.org', kind: 'GlobalNetworkPolicy' },
      { group: 'policy.networking.k8s.io', kind: 'AdminNetworkPolicy' },
    );
    const property = fc.property(kind, spec, (names, own) => {
      const [row] = rowsUnder([{ ...names, name: 'a', spec: own }], { from: 'shop/web', to: 'shop/db' });
      expect(row.reason).not.toContain('undefined');
      expect(row.verdict === 'allowed' || row.policies.length > 0).toBe(true);
    });
    fc.assert(property, { numRuns: 100 });
  });
});
