import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, withPodStatus } from '../../testing/index.ts';

const ID = 'api-endpoint-unreachable';
const advertising = (cluster, address) =>
  cluster.updateCluster('endpointSlices', ({ service }) => service === 'kubernetes', {
    endpoints: [{ address, ready: true }],
  });

function behindNat() {
  const cluster = capture('multicloud-fixed');
  const [address] = cluster.view().node('vps-001').kube.internalIps;
  return advertising(
    cluster.kubeNode('vps-001', { labels: { 'node-role.kubernetes.io/control-plane': 'true' } }),
    address,
  );
}

describe(ID, () => {
  it('offers the address of the server that the nodes do reach', () => {
    expect(behindNat().verdicts()).toEqual(['api-endpoint-unreachable: vps-001']);
    expect(
      behindNat()
        .finding(ID)
        ?.fix.find(({ purpose }) => purpose === 'now')?.title,
    ).toContain('advertise 198.51.100.31');
  });

  it("is the cause of crashing agents when every node has the server's address", () => {
    const cluster = advertising(capture('docker-forward-policy-harmless'), '10.0.2.15').add(EVERY_NODE, 'addresses', {
      device: 'nat0',
      address: '10.0.2.15',
      prefixLength: 24,
    });

    expect(withPodStatus(cluster, 'kube-flannel', 'CrashLoopBackOff', 'kube-2').verdicts()).toEqual([
      'api-endpoint-unreachable: kube-1',
    ]);
    expect(commandsOf(cluster.finding(ID), 'now')).toContain('--advertise-address=192.168.8.11');
  });

  it('fires when only the kubernetes service fails', () => {
    expect(capture('host-gw').probe('pi-2', 'service', 'fail', { address: '10.43.0.1' }).verdicts()).toEqual([
      'api-endpoint-unreachable: pi-1',
    ]);
  });

  it('spares an address that belongs to no node', () => {
    expect(advertising(capture('multicloud-fixed'), '203.0.113.99').verdicts()).toEqual([]);
  });

  it('says nothing without the EndpointSlices', () => {
    expect(behindNat().dropFromCluster('endpointSlices').verdicts()).toEqual([]);
  });
});
