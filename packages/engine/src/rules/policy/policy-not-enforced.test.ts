import { expect, it } from 'vitest';
import { manifest, networkPolicy, under, underCilium } from '../../testing/policies.ts';

const RULE = 'policy-not-enforced';
const DENY = networkPolicy('shop/deny', 'podSelector: {}');

it('is an info under flannel alone, and the cluster stays healthy', () => {
  const cluster = under('kubelets-flannel', DENY);
  expect(cluster.finding(RULE)).toMatchObject({
    severity: 'info',
    summary: 'Nothing enforces NetworkPolicy shop/deny: flannel enforces no policies. No probe shows any harm from it.',
  });
  expect(cluster.diagnose().status).toBe('healthy');
});

it("names only the policies of another CNI's dialect", () => {
  const leftover = manifest('projectcalico.org/v3', 'GlobalNetworkPolicy', 'old', 'selector: all()');
  expect(underCilium(DENY, leftover).finding(RULE)?.summary).toMatch(
    /^Nothing enforces GlobalNetworkPolicy old: Cilium/,
  );
});

it("is quiet under k3s, about podpath's own policy, and without policies", () => {
  expect(under('multicloud', DENY).finding(RULE)).toBeUndefined();
  expect(
    under('kubelets-flannel', networkPolicy('podpath/podpath-probe', 'podSelector: {}')).finding(RULE),
  ).toBeUndefined();
  expect(under('kubelets-flannel', DENY).dropFromCluster('policies').finding(RULE)).toBeUndefined();
});
