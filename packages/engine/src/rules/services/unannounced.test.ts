import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf, withPodStatus } from '../../testing/index.ts';
import { EXCLUDE_LABEL } from './metallb.ts';

const ID = 'external-service-broken';
const isBalancer = ({ type }) => type === 'LoadBalancer';
const isSpeaker = ({ name }) => name.startsWith('speaker');
const resource = (kind, spec, name = 'main') => ({ kind, namespace: 'metallb-system', name, spec });
const POOL = resource('IPAddressPool', { addresses: ['192.168.8.200-192.168.8.250'] });

const excluded = () => capture('metallb-nobody-announces-edited');
const unlabelled = (...nodes) =>
  excluded().kubeNode(nodes.length > 0 ? nodes : EVERY_NODE, { labels: { [EXCLUDE_LABEL]: undefined } });
const withResources = (...resources) => unlabelled().addToCluster('balancerResources', POOL, ...resources);
const speakers = (image, args) =>
  excluded().updateCluster('pods', isSpeaker, { containers: [{ name: 'speaker', image, args }] });
const onHost = (name) => [{ matchLabels: { 'kubernetes.io/hostname': name } }];
const local = (cluster) => cluster.updateCluster('services', isBalancer, { externalTrafficPolicy: 'Local' });

describe('a load balancer that nobody announces', () => {
  it.each([
    ['every node has the label', excluded, EXCLUDE_LABEL],
    ['the speakers crash', () => withPodStatus(unlabelled(), 'speaker', 'CrashLoopBackOff'), 'CrashLoopBackOff'],
    [
      'the one free speaker crashes',
      () => withPodStatus(unlabelled('kube-3'), 'speaker', 'Error', 'kube-3'),
      'No speaker of MetalLB runs on kube-3',
    ],
    [
      'the free node has no network',
      () => unlabelled('kube-3').kubeNode('kube-3', { networkUnavailable: true }),
      'NetworkUnavailable',
    ],
    [
      'its only endpoint is on an excluded node',
      () => local(unlabelled('kube-1', 'kube-3')),
      'externalTrafficPolicy: Local',
    ],
    ['its pool is not advertised', () => withResources(), 'covers its pool, main'],
    [
      'only another pool is advertised',
      () => withResources(resource('L2Advertisement', { ipAddressPools: ['other'] })),
      'covers its pool',
    ],
    [
      'the advertisement selects no node',
      () => withResources(resource('L2Advertisement', { nodeSelectors: onHost('gone') })),
      'node selectors',
    ],
    [
      'the advertised interface is missing',
      () => withResources(resource('L2Advertisement', { interfaces: ['ens18'] })),
      'only ens18',
    ],
    ['BGP has no peer', () => withResources(resource('BGPAdvertisement', {})), 'no BGPPeer'],
    [
      'it has no address',
      () => unlabelled().updateCluster('services', isBalancer, { balancer: { ips: [] }, externalIps: undefined }),
      'lists no address',
    ],
  ])('is found when %s', (_, cluster, words) => {
    const alarms = cluster().alarms();

    expect(alarms).toMatchObject([{ rule: ID }]);
    expect(textOf(alarms[0].evidence)).toContain(words);
    expect(alarms[0].fix).not.toEqual([]);
  });

  it.each([
    ['one node is free', () => unlabelled('kube-3')],
    ['MetalLB predates the label', () => speakers('quay.io/metallb/speaker:v0.13.12')],
    ['the speakers ignore the label', () => speakers('quay.io/metallb/speaker:v0.14.8', ['--ignore-exclude-lb'])],
    ['there is no MetalLB', () => excluded().removeFromCluster('pods', isSpeaker)],
    [
      'it is of another class',
      () => excluded().updateCluster('services', isBalancer, { balancer: { ips: ['192.168.8.220'], class: 'x' } }),
    ],
    [
      "it has a node's own address",
      () => excluded().updateCluster('services', isBalancer, { balancer: { ips: ['192.168.8.11'] } }),
    ],
    [
      'its address is in no pool',
      () => excluded().addToCluster('balancerResources', resource('IPAddressPool', { addresses: ['10.9.0.0/24'] })),
    ],
    ['its endpoint is on the free node', () => local(unlabelled('kube-2'))],
    [
      'a node is selected',
      () => withResources(resource('L2Advertisement', { nodeSelectors: onHost('kube-2'), interfaces: ['eth0'] })),
    ],
    [
      'the selector uses a label that is not collected',
      () => withResources(resource('L2Advertisement', { nodeSelectors: [{ matchLabels: { edge: 'yes' } }] })),
    ],
    ['BGP has a peer', () => withResources(resource('BGPAdvertisement', {}), resource('BGPPeer', {}))],
  ])('is not reported when %s', (_, cluster) => {
    expect(cluster().finding(ID)).toBeUndefined();
  });

  it('takes the label off one node, and puts its value back', () => {
    const finding = excluded()
      .kubeNode('kube-1', { labels: { [EXCLUDE_LABEL]: 'true' } })
      .finding(ID);

    expect(commandsOf(finding, 'now')).toBe(`kubectl label node/kube-1 ${EXCLUDE_LABEL}-`);
    expect(finding.fix[0].undo).toEqual([`kubectl label node/kube-1 ${EXCLUDE_LABEL}=true`]);
  });

  it('is sure of a missing advertisement only where the list is complete', () => {
    expect(withResources().finding(ID).confidence).toBe('likely');
    expect(withResources().live().finding(ID).confidence).toBe('confirmed');
  });

  it('finds a crashing kube-vip only if it serves services', () => {
    const withKubeVip = (svc_enable) =>
      unlabelled().updateCluster('pods', isSpeaker, {
        name: 'kube-vip-ds',
        status: 'CrashLoopBackOff',
        containers: [{ name: 'kube-vip', env: { svc_enable } }],
      });

    expect(withKubeVip('true').alarms()).toMatchObject([{ rule: ID }]);
    expect(withKubeVip('false').alarms()).toEqual([]);
  });
});

describe('a node that is settling', () => {
  it('is left out of the text and the commands', () => {
    const finding = excluded().settling('kube-1').finding(ID);

    expect(finding.nodes).toEqual(['kube-2', 'kube-3']);
    expect(textOf(finding)).not.toContain('kube-1');
  });

  it('is waited for, if it is the one that would announce', () => {
    const cluster = withPodStatus(unlabelled('kube-3'), 'speaker', 'Error', 'kube-3');

    expect(cluster.settling('kube-3').finding(ID)).toBeUndefined();
  });
});
