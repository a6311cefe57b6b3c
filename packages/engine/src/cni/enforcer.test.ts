import { expect, it } from 'vitest';
import { ask, manifest, networkPolicy, under, underCalico, underCilium } from '../testing/policies.ts';

const DENY = networkPolicy('shop/deny', 'podSelector: {}');
const ADMIN_DENY = manifest(
  'policy.networking.k8s.io/v1alpha1',
  'AdminNetworkPolicy',
  'deny',
  'priority: 1, subject: {namespaces: {}}, ingress: [{action: Deny, from: [{namespaces: {}}]}]',
);

const daemonSet = (name, ...containers) => ({ namespace: 'kube-system', name, containers });
const onEks = (...args) =>
  under('aws-vpc-pasted', DENY).editCluster('daemonSets', () => [
    daemonSet('aws-node', { name: 'aws-node' }, { name: 'aws-eks-nodeagent', args }),
  ]);
const withoutController = () => {
  const cluster = under('multicloud', DENY);
  return cluster.kubeNode([...cluster.nodes.keys()], {
    annotations: { 'k3s.io/node-args': '["server","--disable-network-policy"]' },
  });
};

it.each([
  ['flannel', () => under('kubelets-flannel', DENY), 'allowed', 'flannel enforces no policies'],
  ['k3s', () => under('multicloud', DENY), 'denied', 'NetworkPolicy shop/deny'],
  ['k3s without its controller', withoutController, 'allowed', '--disable-network-policy'],
  ['Canal', () => under('canal-felix-wrong-backend-edited', DENY), 'denied', 'NetworkPolicy shop/deny'],
  ['EKS', () => onEks('--enable-network-policy=false'), 'allowed', 'enableNetworkPolicy'],
  ['EKS with its switch on', () => onEks('--enable-network-policy=true'), 'denied', 'NetworkPolicy shop/deny'],
  ['EKS whose switch is not known', () => onEks(), 'unknown', 'nothing shows whether'],
  [
    'EKS with Calico beside it',
    () =>
      onEks('--enable-network-policy=false').addToCluster(
        'daemonSets',
        daemonSet('calico-node', { name: 'calico-node' }),
      ),
    'denied',
    'NetworkPolicy shop/deny',
  ],
  ['an old Calico, for an admin policy', () => underCalico('3.28.1', ADMIN_DENY), 'allowed', 'from 3.29.0'],
  ['Cilium, for an admin policy', () => underCilium(ADMIN_DENY), 'allowed', 'does not enforce the kind'],
  [
    'any CNI, for a dialect that podpath cannot read',
    () => underCilium(manifest('crd.antrea.io/v1beta1', 'ClusterNetworkPolicy', 'a', 'priority: 1')),
    'unknown',
    'crd.antrea.io',
  ],
])('knows who enforces under %s', (_, cluster, verdict, words) => {
  expect(ask(cluster(), 'pay/web shop/db 1')).toMatchObject({ verdict, reason: expect.stringContaining(words) });
});
