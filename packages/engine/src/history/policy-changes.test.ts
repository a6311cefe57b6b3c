import { expect, it } from 'vitest';
import { capture } from '../testing/index.ts';
import { differencesIn } from './diff.ts';
import { lastRelevantChange } from './relevance.ts';

const policy = (namespace, name, spec) => ({
  group: 'networking.k8s.io',
  kind: 'NetworkPolicy',
  namespace,
  name,
  spec,
});
const stateWith = (...policies) =>
  capture('cilium-real')
    .editCluster('policies', () => policies)
    .state();
const diffOf = (fact, before, after) =>
  differencesIn({ source: '', fact, before: before.cluster.facts[fact], after: after.cluster.facts[fact] });
const told = (before, after) => diffOf('policies', stateWith(...before), stateWith(...after)).map(({ text }) => text);

it('tells of a policy that comes, changes and goes', () => {
  const closed = policy('shop', 'db', { podSelector: {} });
  const open = policy('shop', 'db', { podSelector: {}, ingress: [{}] });
  expect([told([], [closed]), told([closed], [open]), told([open], [])]).toEqual([
    ['NetworkPolicy shop/db: appeared (podSelector {})'],
    ['NetworkPolicy shop/db: gained `ingress: {}`'],
    ['NetworkPolicy shop/db: is gone (podSelector {})'],
  ]);
});

it("tells of a namespace's new label", () => {
  const isProbes = ({ name }) => name === 'podpath';
  const labelled = (team) => capture('cilium-real').updateCluster('namespaces', isProbes, { labels: { team } }).state();
  expect(diffOf('namespaces', labelled('a'), labelled('b'))).toEqual([
    { fact: 'namespaces', text: 'namespace podpath: label team changed from a to b' },
  ]);
});

it('names the last change of a policy that bears on the finding', () => {
  const summary = 'NetworkPolicy kube-system/deny denies UDP 53 to kube-system/coredns.';
  const finding = { rule: 'network-policy-drop', summary, evidence: [], nodes: [], impact: { nodes: [] } };
  const [made, deleted, elsewhere] = [
    'NetworkPolicy kube-system/deny: appeared',
    'NetworkPolicy kube-system/allow-dns: is gone',
    'NetworkPolicy shop/deny: appeared',
  ].map((text, minute) => ({ at: new Date(minute * 60_000).toISOString(), fact: 'policies', text }));
  expect(lastRelevantChange(finding, [elsewhere, made])).toEqual([made]);
  expect(lastRelevantChange(finding, [elsewhere, deleted, made])).toEqual([deleted]);
  expect(lastRelevantChange({ ...finding, summary: 'The tunnel is down.' }, [deleted, made])).toEqual([]);
});
