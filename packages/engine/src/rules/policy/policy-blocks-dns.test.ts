import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { commandsOf } from '../../testing/index.ts';
import { manifest, networkPolicy, policiesIn, underCalico, underCilium } from '../../testing/policies.ts';

const RULE = 'policy-blocks-dns';
const TO_DB = '{to: [{podSelector: {matchLabels: {app: db}}}]}';
const web = (...rules) =>
  networkPolicy('shop/web', `podSelector: {matchLabels: {app: web}}, policyTypes: [Egress], egress: [${rules}]`);
const ofCilium = (rules) =>
  manifest('cilium.io/v2', 'CiliumNetworkPolicy', 'shop/web', `endpointSelector: {matchLabels: {app: web}}, ${rules}`);

it('is an info, and the policy in its fix clears it', () => {
  const cluster = underCilium(web(TO_DB));
  const finding = cluster.finding(RULE);
  expect(finding).toMatchObject({
    severity: 'info',
    summary: "Policies let shop/web send to others, but not to the cluster's DNS. No probe shows any harm from it.",
  });
  expect(cluster.diagnose().status).toBe('healthy');
  const applied = execFileSync('sh', ['-c', commandsOf(finding).replace(/\| kubectl create --filename=-$/, '')], {
    encoding: 'utf8',
  });
  expect(cluster.addToCluster('policies', ...policiesIn(applied)).finding(RULE)).toBeUndefined();
});

it.each([
  ['DNS is admitted only over TCP', web(TO_DB, '{ports: [{port: 53}]}')],
  [
    'a rule denies DNS alone',
    ofCilium('enableDefaultDeny: {egress: false}, egressDeny: [{toPorts: [{ports: [{port: "53"}]}]}]'),
  ],
])('fires where %s', (_, policy) => {
  expect(underCilium(policy).finding(RULE)?.severity).toBe('info');
});

it.each([
  ['DNS is admitted', () => underCilium(web(TO_DB, '{ports: [{port: 53, protocol: UDP}]}'))],
  ['nothing is admitted', () => underCilium(web())],
  ["Cilium's empty rule admits nothing", () => underCilium(ofCilium('egress: [{}]'))],
  [
    'a rule denies everything',
    () =>
      underCalico(
        '3.30.0',
        manifest('projectcalico.org/v3', 'NetworkPolicy', 'shop/a', 'egress: [{action: Deny}, {action: Allow}]'),
      ),
  ],
  [
    "the node's cache is admitted",
    () =>
      underCilium(web('{to: [{ipBlock: {cidr: 169.254.20.10/32}}]}')).addToCluster('workloads', {
        namespace: 'kube-system',
        name: 'node-local-dns',
        kind: 'DaemonSet',
        labels: {},
        serviceAccount: 'default',
        hostNetwork: true,
      }),
  ],
  ['services were not collected', () => underCilium(web(TO_DB)).dropFromCluster('services')],
])('is quiet where %s', (_, cluster) => {
  expect(cluster().finding(RULE)).toBeUndefined();
});
