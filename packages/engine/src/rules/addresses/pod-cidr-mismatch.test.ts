import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff, withPodStatus, withStuckPod } from '../../testing/index.ts';

const ID = 'pod-cidr-mismatch';
const healthy = () => capture('docker-forward-policy-harmless');
const oldBridge = () =>
  healthy().update('kube-2', 'addresses', ({ address }) => address === '10.244.1.1', { address: '10.244.7.1' });

describe(ID, () => {
  it("finds a bridge that kept a rejoined node's old range, with the pods that it stops", () => {
    const cluster = withStuckPod(
      cutOff(oldBridge(), 'kube-2'),
      'kube-2',
      'web',
      'failed to setup network: "cni0" already has an IP address',
    );

    expect(cluster.verdicts()).toEqual(['pod-cidr-mismatch: kube-2']);
    expect(commandsOf(cluster.finding(ID), 'now')).toContain('ip link delete dev cni0');
  });

  it('is the cause when flannel crashes on ranges outside its Network', () => {
    const data = { 'net-conf.json': '{"Network":"10.50.0.0/16","Backend":{"Type":"vxlan"}}' };
    const cluster = healthy().updateCluster('configMaps', ({ name }) => name === 'kube-flannel-cfg', { data });

    expect(withPodStatus(cluster, 'kube-flannel', 'CrashLoopBackOff').verdicts()).toEqual([
      'pod-cidr-mismatch: kube-1, kube-2, kube-3',
    ]);
  });

  it("is only a risk for kube-proxy's range while services work", () => {
    const data = { 'config.conf': 'clusterCIDR: 10.50.0.0/16' };

    expect(
      healthy()
        .updateCluster('configMaps', ({ name }) => name === 'kube-proxy', { data })
        .finding(ID).severity,
    ).toBe('info');
  });

  it('spares Calico blocks that differ from the podCIDR', () => {
    expect(
      cutOff(capture('calico-vxlan').kubeNode('node1', { podCidrs: ['10.233.65.0/24'] }), 'node1').finding(ID),
    ).toBeUndefined();
  });

  it('says nothing without the addresses', () => {
    expect(cutOff(oldBridge(), 'kube-2').drop('kube-2', 'addresses').finding(ID)).toBeUndefined();
  });
});
