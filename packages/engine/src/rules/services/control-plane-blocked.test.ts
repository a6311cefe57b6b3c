import { describe, expect, it } from 'vitest';
import { capture, textOf } from '../../testing/index.ts';

const ID = 'control-plane-blocked';
const CALLED = { namespace: 'kube-system', service: 'metrics-server', port: 443 };

function withBackend(cluster, node, ready = true) {
  const { namespace, service: name } = CALLED;
  const ports = (port) => [{ name: 'https', protocol: 'tcp', port }];
  return cluster
    .addToCluster('services', { namespace, name, type: 'ClusterIP', clusterIps: ['10.43.9.9'], ports: ports(443) })
    .addToCluster('endpointSlices', {
      namespace,
      name,
      service: name,
      ports: ports(10_250),
      endpoints: [{ address: '10.42.1.99', ready, node }],
    });
}
const api = (failure) => ({ ...CALLED, name: 'v1beta1.metrics.k8s.io', available: !failure, failure });
const webhook = (failure) => ({ ...CALLED, webhook: 'check.example.com', failure });
const healthy = (ready) => withBackend(capture('host-gw'), 'pi-2', ready);

describe(ID, () => {
  it.each(['timeout', 'unreachable'])("names the pods' own port after a %s", (failure) => {
    const alarms = healthy().addToCluster('apiServices', api(failure)).alarms();

    expect(alarms).toMatchObject([{ rule: ID, confidence: 'likely', severity: 'critical' }]);
    expect(alarms[0].fix.map(({ purpose }) => purpose)[0]).toBe('investigate');
    expect(alarms[0].fix[1].title).toContain('Open TCP 10250');
  });

  it("blames the API server's tunnel, and no firewall, where the call died in it", () => {
    const { fix } = healthy().addToCluster('apiServices', api('proxy')).finding(ID);

    expect(textOf(fix)).toContain('konnectivity');
    expect(textOf(fix)).not.toContain('Open TCP');
  });

  it('allows that one webhook may merely be slow', () => {
    expect(healthy().addToCluster('webhookFailures', webhook('timeout')).alarms()).toMatchObject([
      { rule: ID, confidence: 'possible', severity: 'warning' },
    ]);
  });

  it.each([
    ['an API that is available', () => healthy().addToCluster('apiServices', api())],
    ['a refused call', () => healthy().addToCluster('apiServices', api('refused'))],
    ['a bad certificate', () => healthy().addToCluster('webhookFailures', webhook('other'))],
    ['pods that are not ready', () => healthy(false).addToCluster('apiServices', api('timeout'))],
    [
      'an old event of a Service that answers',
      () => healthy().addToCluster('apiServices', api()).addToCluster('webhookFailures', webhook('timeout')),
    ],
  ])('spares %s', (_, cluster) => {
    expect(cluster().finding(ID)).toBeUndefined();
  });

  it('is absorbed by a broken overlay on its way, which then tells of it', () => {
    const cluster = withBackend(capture('security-group-blocks-vxlan'), 'agent-b').addToCluster(
      'apiServices',
      api('timeout'),
    );

    expect(cluster.verdicts()).toEqual(['tunnel-blocked: agent-b']);
    expect(textOf(cluster.finding('tunnel-blocked'))).toContain('metrics-server');
  });

  it('stands beside a broken overlay that is not on its way', () => {
    const cluster = withBackend(capture('security-group-blocks-vxlan'), 'agent-a').addToCluster(
      'apiServices',
      api('timeout'),
    );

    expect(
      cluster
        .alarms()
        .map(({ rule }) => rule)
        .sort(),
    ).toEqual([ID, 'tunnel-blocked']);
  });
});
