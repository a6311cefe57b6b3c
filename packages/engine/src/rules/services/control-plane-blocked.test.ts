import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE, MINUTES, textOf } from '../../testing/index.ts';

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
const webhook = (failure) => ({ ...CALLED, webhook: 'check.example.com', failure, persists: true });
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

  it('only notes a webhook failure that does not persist', () => {
    const cluster = healthy().addToCluster('webhookFailures', { ...webhook('unreachable'), persists: undefined });

    expect(cluster.diagnose()).toMatchObject({ status: 'healthy', findings: [{ rule: ID, severity: 'info' }] });
  });

  it.each([
    ['apiServices', api('timeout')],
    ['webhookFailures', webhook('timeout')],
  ])('does not judge the %s of a silent cluster reporter', (fact, entry) => {
    const cluster = healthy().live().addToCluster(fact, entry);

    expect(cluster.finding(ID)).toBeDefined();
    expect(cluster.clusterSilentFor(3 * MINUTES).finding(ID)).toBeUndefined();
  });

  it('names no node that is settling', () => {
    const blocked = () => healthy().addToCluster('apiServices', api('timeout'));
    const twoServers = blocked().kubeNode('pi-3', { labels: { 'node-role.kubernetes.io/control-plane': '' } });

    expect(twoServers.finding(ID).nodes).toEqual(['pi-1', 'pi-3']);
    expect(twoServers.settling('pi-3').finding(ID).nodes).toEqual(['pi-1']);
    expect(blocked().settling('pi-1').finding(ID)).toBeUndefined();
    expect(blocked().settling('pi-2').finding(ID)).toBeUndefined();
  });

  describe.each(['managed', 'on a node'])('with a dead node, and a control plane that is %s', (where) => {
    function withDead(node) {
      const cluster = healthy().live().addToCluster('apiServices', api('timeout'));
      if (where === 'managed')
        cluster.editCluster('nodes', (all) =>
          all.map((one) => {
            const { 'k3s.io/node-args': _, ...annotations } = one.annotations ?? {};
            return { ...one, annotations, labels: {} };
          }),
        );
      return cluster
        .fail({ to: node })
        .probe(EVERY_NODE, 'service', 'fail')
        .kubeNode(node, { ready: false })
        .silentFor(node, 10 * MINUTES);
    }

    it('stands beside it if it holds no endpoint', () => {
      expect(
        withDead('pi-3')
          .alarms()
          .sort((a, b) => a.rule.localeCompare(b.rule)),
      ).toMatchObject([
        { rule: ID, severity: 'critical', nodes: [where === 'managed' ? 'pi-2' : 'pi-1'] },
        { rule: 'node-down', severity: 'warning' },
      ]);
    });

    it('is absorbed by it if it holds an endpoint', () => {
      expect(withDead('pi-2').verdicts()).toEqual(['node-down: pi-2']);
      expect(textOf(withDead('pi-2').finding('node-down'))).toContain('metrics-server');
    });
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
