import { describe, expect, it } from 'vitest';
import { captureOf, lines } from '../testing/captures.ts';

const clusterOf = (text) => captureOf({ 'cluster/all.txt': text }).cluster;
const NODES = lines(
  'NAME STATUS ROLES AGE VERSION INTERNAL-IP EXTERNAL-IP OS-IMAGE KERNEL-VERSION CONTAINER-RUNTIME',
  'a NotReady,SchedulingDisabled control-plane 4h3m v1.31.4 10.0.0.1 <none> Ubuntu 24.04.1 LTS 6.8.0 containerd://1.7.24',
);
const NODE_YAML = lines('apiVersion: v1', 'kind: Node', 'metadata:', '  name: a', 'spec:', '  podCIDR: 10.42.0.0/24');

describe('kubectl tables', () => {
  it('are read without -o wide or -A, and with --show-labels', () => {
    const text = lines(
      'NAME   STATUS   ROLES    AGE   VERSION   LABELS',
      'a      Ready    <none>   2d    v1.31.4   kubernetes.io/os=linux,team=blue',
      'NAME             READY   STATUS             RESTARTS      AGE   LABELS',
      'pod/kube-proxy-x 0/1     CrashLoopBackOff   7 (2m1s ago)  2d    k8s-app=kube-proxy',
      'error-page-y     1/1     Running            0             2d    <none>',
    );
    expect(clusterOf(text)).toMatchObject({
      nodes: [{ name: 'a', ready: true, os: 'linux', internalIps: [], versions: { kubelet: 'v1.31.4' } }],
      pods: [
        {
          namespace: 'kube-system',
          name: 'kube-proxy-x',
          status: 'CrashLoopBackOff',
          ready: false,
          restarts: 7,
          labels: { 'k8s-app': 'kube-proxy' },
        },
        { namespace: 'default', name: 'error-page-y', ready: true },
      ],
    });
  });

  it("give a service's ports and outside addresses", () => {
    const text = lines(
      'NAMESPACE NAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE',
      'web front LoadBalancer 10.96.0.5 192.0.2.1,lb.example.com 80:30080/TCP,53/UDP 1y2d',
    );
    expect(clusterOf(text).services).toMatchObject([
      {
        clusterIps: ['10.96.0.5'],
        externalIps: ['192.0.2.1'],
        ports: [{ port: 80, nodePort: 30080 }, { protocol: 'udp' }],
      },
    ]);
  });
});

it('reads a description, down to arguments that kubectl cut short', () => {
  const text = lines(
    'Name:               a',
    'Roles:              <none>',
    'Annotations:        k3s.io/node-args:',
    '                      ["agent","--flannel-iface","wg0","--node-ip","10.0...',
    'CreationTimestamp:  Thu, 01 Jan 2026 01:00:00 +0100',
    'Taints:             node.kubernetes.io/unreachable:NoSchedule',
    'Conditions:',
    '  Type    Status   Reason             Message',
    '  Ready   Unknown  NodeStatusUnknown  error: permission denied',
    'Addresses:',
    '  InternalIP:  fd00::1',
    'Non-terminated Pods:  (0 in total)',
  );
  expect(clusterOf(text).nodes).toMatchObject([
    {
      createdAt: '2026-01-01T00:00:00Z',
      ready: false,
      internalIps: ['fd00::1'],
      taints: ['node.kubernetes.io/unreachable'],
      annotations: { 'k3s.io/node-args': '["agent","--flannel-iface","wg0"]' },
    },
  ]);
});

describe('facts on one object', () => {
  const merged = {
    name: 'a',
    ready: false,
    unschedulable: true,
    internalIps: ['10.0.0.1'],
    podCidrs: ['10.42.0.0/24'],
    versions: { os: 'Ubuntu 24.04.1 LTS', kernel: '6.8.0' },
  };

  it('merge across files', () => {
    expect(captureOf({ 'cluster/a.yaml': NODE_YAML, 'cluster/nodes': NODES }).cluster.nodes).toMatchObject([merged]);
  });

  it('merge across the commands of one file, with or without prompts', () => {
    const service = (name) => `${JSON.stringify({ kind: 'Service', metadata: { name } }, null, 2)}\n`;
    const failure = 'Error from server (Forbidden): pods is forbidden\n';
    const outputs = [NODE_YAML, NODE_YAML.replace('name: a', 'name: b'), NODES, failure, service('s'), service('t')];
    for (const prompt of ['', '$ kubectl get\n']) {
      expect(clusterOf(outputs.join(prompt))).toEqual({
        nodes: [
          expect.objectContaining({ podCidrs: merged.podCidrs, ready: false }),
          expect.objectContaining({ name: 'b' }),
        ],
        services: [expect.objectContaining({ name: 's' }), expect.objectContaining({ name: 't' })],
      });
    }
  });
});

it("passes over another API's kind of the same name", () => {
  const object = (apiVersion, kind) => ({ apiVersion, kind, metadata: { name: 'a' } });
  const items = [object('projectcalico.org/v3', 'Node'), object('discovery.k8s.io/v1', 'EndpointSlice')];
  expect(Object.keys(clusterOf(JSON.stringify({ kind: 'List', items })))).toEqual(['endpointSlices']);
});

it('takes a kind with no file as not collected, and an empty list of it as empty', () => {
  expect(clusterOf('{"kind":"PodList","items":[]}')).toEqual({ pods: [] });
});

it('reads the facts that `podpath capture` wrote, and holds them to the schema', () => {
  const facts = { info: [{ uid: 'u' }], pods: { notCollected: 'forbidden' } };
  expect(captureOf({ 'cluster/facts.json': JSON.stringify(facts) }).cluster).toEqual(facts);
  expect(() => captureOf({ 'cluster/facts.json': '{"info":[{"serviceCidrs":["x"]}]}' })).toThrow(
    'info[0].serviceCidrs[0]',
  );
});
