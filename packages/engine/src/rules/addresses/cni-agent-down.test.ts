import { describe, expect, it } from 'vitest';
import { capture, cutOff, withPodStatus, withStuckPod } from '../../testing/index.ts';

const ID = 'cni-agent-down';
const healthy = () => capture('docker-forward-policy-harmless');
const crashing = () => withPodStatus(healthy(), 'kube-flannel', 'CrashLoopBackOff', 'kube-2');
const withoutTunnel = (cluster) =>
  cutOff(
    cluster
      .remove('kube-2', 'links', ({ name }) => name === 'flannel.1')
      .remove('kube-2', 'sockets', ({ port }) => port === 8472)
      .remove('kube-2', 'routes', ({ device }) => device === 'flannel.1'),
    'kube-2',
  );

describe(ID, () => {
  it('is a warning while what the agent wrote still carries traffic', () => {
    expect(crashing().alarms()).toMatchObject([{ rule: ID, nodes: ['kube-2'], severity: 'warning' }]);
  });

  it('is the one cause of a missing tunnel and of stuck pods', () => {
    const cluster = withStuckPod(withoutTunnel(crashing()), 'kube-2', 'web', 'plugin type="flannel" failed');

    expect(cluster.alarms()).toMatchObject([{ rule: ID, nodes: ['kube-2'], severity: 'critical' }]);
  });

  it('fires for an absent agent', () => {
    const cluster = healthy().removeFromCluster(
      'pods',
      ({ name, node }) => name.startsWith('kube-flannel') && node === 'kube-2',
    );

    expect(withoutTunnel(cluster).verdicts()).toEqual(['cni-agent-down: kube-2']);
  });

  it('lays a crash in a table without nodes to the node that suffers', () => {
    expect(
      withoutTunnel(crashing())
        .updateCluster('pods', () => true, { node: undefined })
        .verdicts(),
    ).toEqual(['cni-agent-down: kube-2']);
  });

  it('keeps a firewall drop on the same node apart', () => {
    const cluster = withPodStatus(capture('docker-forward-policy'), 'kube-flannel', 'ImagePullBackOff', 'kube-2');

    expect(cluster.verdicts().sort()).toEqual(['cni-agent-down: kube-2', 'host-firewall-drop: kube-2']);
  });

  it('spares a restart that a capture caught', () => {
    expect(withPodStatus(healthy(), 'kube-flannel', 'Init:0/2', 'kube-2').verdicts()).toEqual([]);
  });

  it('says nothing without the pods', () => {
    expect(withoutTunnel(crashing()).dropFromCluster('pods').finding(ID)).toBeUndefined();
  });
});
