import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff, textOf } from '../../testing/index.ts';

const ID = 'windows-hns-broken';
const isolated = () => cutOff(capture('windows'), 'win-1');

describe(ID, () => {
  it('restarts HNS, the agent, kube-proxy and the pods, in that order, for a lost network', () => {
    const cluster = isolated().remove('win-1', 'hnsNetworks', ({ name }) => name !== 'External');

    expect(cluster.verdicts()).toEqual(['windows-hns-broken: win-1']);
    expect(commandsOf(cluster.finding(ID), 'now')).toMatch(/Service hns.*kube-flannel.*kube-proxy.*kubectl drain/s);
  });

  it('names a missing remote subnet', () => {
    const cluster = isolated().update('win-1', 'hnsNetworks', () => true, { remoteSubnets: [] });

    expect(cluster.verdicts()).toEqual(['windows-hns-broken: win-1']);
    expect(textOf(cluster.finding(ID))).toContain('10.244.0.0/24');
  });

  it('names a missing load balancer', () => {
    const cluster = capture('windows')
      .fail({ from: 'win-1', kind: 'dns' })
      .remove('win-1', 'hnsLoadBalancers', ({ vips }) => vips.includes('10.96.0.10'));

    expect(cluster.verdicts()).toEqual(['windows-hns-broken: win-1']);
  });

  it('spares an L2Bridge network, which has no remote subnets', () => {
    expect(
      isolated()
        .update('win-1', 'hnsNetworks', ({ name }) => name !== 'External', { type: 'l2bridge', remoteSubnets: [] })
        .finding(ID),
    ).toBeUndefined();
  });

  it('says nothing without the HNS files', () => {
    expect(isolated().keepOnly('win-1', 'subnetEnv').finding(ID)).toBeUndefined();
  });
});
