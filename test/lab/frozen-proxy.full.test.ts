// A real kube-proxy stops writing rules while its pod stays Ready. No probe fails, so only the rules can show it.
import { expect, it } from 'vitest';
import { applyFix } from './fixes.ts';
import { oneLan, ref, verdictOf, waitFor } from './index.ts';
import { describeCluster } from './story.ts';

/** The wait for kube-proxy to sync, a reading of the rules, a report and a poll, with room for a busy machine. */
const PATIENCE_MS = 200_000;

describeCluster('kubeadm, with a frozen kube-proxy', oneLan(2), (stage) => {
  const serveFrom = (address) =>
    stage.cluster.kube.apply({
      ...ref('discovery.k8s.io/v1', 'EndpointSlice', 'web', 'default'),
      metadata: { name: 'web', namespace: 'default', labels: { 'kubernetes.io/service-name': 'web' } },
      addressType: 'IPv4',
      ports: [{ name: 'http', port: 8080 }],
      endpoints: [{ addresses: [address], conditions: { ready: true } }],
    });

  it('names the node and the service that no probe uses, and resolves after the fix', async () => {
    const { cluster, podpath } = stage;
    await cluster.kube.apply({
      ...ref('v1', 'Service', 'web', 'default'),
      spec: { ports: [{ name: 'http', port: 80 }] },
    });
    await serveFrom('10.244.0.200');
    await waitFor('the rules', () => cluster.node('node-2').host.sh('iptables-save | grep 10.244.0.200'));
    await podpath.waitUntilHealthy();
    const { processes } = cluster.workloads.pod('kube-proxy', 'node-2');
    const thaw = async () => {
      for (const process of processes) process.signal('SIGCONT');
    };

    for (const process of processes) process.signal('SIGSTOP');
    await serveFrom('10.244.0.201');

    const { finding } = await waitFor('an incident', async () => (await podpath.incidents())[0], PATIENCE_MS);
    expect([verdictOf(finding), finding.confidence]).toEqual([
      verdictOf({ rule: 'service-rules-missing', nodes: ['node-2'] }),
      'confirmed',
    ]);
    expect(finding.summary).toContain('default/web');

    await applyFix(cluster, finding, thaw);
    await waitFor(
      'it to resolve',
      async () => (await podpath.incidents()).every(({ resolvedAt }) => resolvedAt),
      PATIENCE_MS,
    );
    expect(await podpath.incidents()).toHaveLength(1);
  }, 480_000);
});
