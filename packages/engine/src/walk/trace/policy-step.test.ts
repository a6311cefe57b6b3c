import { describe, expect, it } from 'vitest';
import { capture } from '../../testing/index.ts';
import { trace } from './trace.ts';

const SERVICE = {
  namespace: 'shop',
  name: 'db',
  type: 'ClusterIP',
  clusterIps: ['10.96.7.7'],
  selector: { app: 'db' },
};
const ENDPOINT = { address: '10.244.0.192', ready: true, node: 'node-3', pod: 'db' };
const policy = (name, spec) => ({ group: 'networking.k8s.io', kind: 'NetworkPolicy', namespace: 'shop', name, spec });
const denyAll = (type) => policy('closed', { podSelector: {}, policyTypes: [type] });

/** A real Cilium, with a service in front of shop/db. */
function shop({ targetPort = 80, endpoints = [ENDPOINT], ...service } = {}) {
  const ports = typeof targetPort === 'number' ? [{ protocol: 'tcp', port: targetPort }] : [];
  return capture('cilium-real-apps')
    .addToCluster('services', { ...SERVICE, ports: [{ protocol: 'tcp', port: 5432, targetPort }], ...service })
    .addToCluster('endpointSlices', { namespace: 'shop', name: 'db-1', service: 'db', ports, endpoints });
}
const toDb = (cluster, to = 'db.shop.svc.cluster.local:5432', from = 'shop/web') => trace(cluster.state(), from, to);

describe('the policy step', () => {
  it.each([
    ['Egress', 'node-1'],
    ['Ingress', 'node-3'],
  ])('drops where %s is denied, and names the policy', (type, node) => {
    const { outcome, drop, summary, hops } = toDb(shop().addToCluster('policies', denyAll(type)));
    expect({ outcome, drop }).toMatchObject({ outcome: 'dropped', drop: { reason: 'policy', node } });
    expect(summary).toMatch(new RegExp(`^NetworkPolicy shop/closed isolates .* for ${type.toLowerCase()}`));
    expect(hops.at(-1)).toMatchObject({ stage: 'policy', packet: { destination: ENDPOINT.address } });
  });

  it("judges the pod's port, and not the service's", () => {
    const onPort = (port) =>
      shop().addToCluster('policies', policy('db', { podSelector: {}, ingress: [{ ports: [{ port }] }] }));
    expect([toDb(onPort(80)).outcome, toDb(onPort(5432)).outcome]).toEqual(['delivered', 'dropped']);
  });

  it('is unknown where a policy cannot be judged', () => {
    const odd = policy('odd', { podSelector: {}, ingress: [{ fromTheFuture: true }] });
    expect(toDb(shop().addToCluster('policies', odd))).toMatchObject({
      outcome: 'unknown',
      policy: { verdict: 'unknown' },
    });
  });

  it('says twice that policies were not collected, and still delivers', () => {
    expect(toDb(shop().dropFromCluster('policies'))).toMatchObject({
      outcome: 'delivered',
      summary: expect.stringContaining('policies were not collected'),
      notChecked: [{ node: 'node-1', fact: 'policies' }],
    });
  });

  it('names the policy behind a Calico chain', () => {
    const rules = ['-m comment --comment "Policy shop/default.no-web ingress" -j DROP'];
    const cluster = capture('host-gw').set('pi-2', 'iptables', [
      { table: 'filter', name: 'FORWARD', policy: 'ACCEPT', rules: ['-j cali-pi-_abc'] },
      { table: 'filter', name: 'cali-pi-_abc', rules },
    ]);
    expect(trace(cluster.state(), 'pi-1', 'pi-2').summary).toContain('It enforces NetworkPolicy shop/default.no-web.');
  });
});

describe('the ends of a trace', () => {
  it.each([
    ['db.shop', 'service'],
    ['DB.shop.svc:5432', 'service'],
    ['shop/db', 'service'],
    ['workload:shop/db', 'pod'],
    ['db.db.shop.svc.cluster.local.:80', 'pod'],
    ['10-244-0-192.shop.pod.cluster.local:80', 'pod'],
  ])('may be %s', (to, kind) => {
    const { outcome, flow, service } = toDb(shop(), to);
    expect([outcome, flow.to.kind, service?.backend ?? flow.to.address]).toEqual(['delivered', kind, ENDPOINT.address]);
  });

  it('may be a Deployment, or a headless service', () => {
    expect(toDb(shop(), 'workload:kube-system/coredns:53').flow.to.kind).toBe('pod');
    expect(toDb(shop({ clusterIps: [] }), 'db.shop:80').flow.to).toMatchObject({ kind: 'pod', node: 'node-3' });
  });

  it('may be a pod that no reporter lists, which is then judged by its workload', () => {
    const worker = { namespace: 'shop', name: 'worker', kind: 'Deployment', labels: {}, serviceAccount: 'default' };
    const cluster = shop().addToCluster('workloads', worker).addToCluster('policies', denyAll('Egress'));
    expect(toDb(cluster, 'shop/db', 'shop/worker-5d4f8c7b9-x7k2p@node-2')).toMatchObject({
      drop: { reason: 'policy', node: 'node-2' },
      summary: expect.stringContaining('so one on node-2 stands in.'),
    });
  });

  it('refuses a name that would not resolve', () => {
    expect(() => toDb(shop(), 'cache.shop.svc.cluster.local')).toThrow('no service shop/cache is known');
  });
});

describe('a service', () => {
  it.each([
    [{ endpoints: [{ ...ENDPOINT, ready: false }] }, 'has no ready pod: it has 1 endpoint, not ready.'],
    [{ endpoints: [] }, 'has no ready pod: shop/db has no running pod.'],
    [{ endpoints: [], selector: { app: 'bd' } }, 'its selector app=bd matches no workload.'],
    [{ targetPort: 'sql' }, 'has the targetPort sql, which fits no port of shop/db'],
  ])('with %j leads nowhere', (service, why) => {
    expect(toDb(shop(service))).toMatchObject({
      drop: { reason: 'no-backend' },
      summary: expect.stringContaining(why),
    });
  });

  it('is delivered to a port that its pods do not declare, with a warning', () => {
    const summary = expect.stringContaining('has the targetPort 81, which fits no port of shop/db');
    expect(toDb(shop({ targetPort: 81 }))).toMatchObject({ outcome: 'delivered', summary });
  });
});
