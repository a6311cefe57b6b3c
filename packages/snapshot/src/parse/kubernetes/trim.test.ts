import { describe, expect, it } from 'vitest';
import { parseChunk } from '../../schema/index.ts';
import { isNetworkPod, trimEndpointSlice, trimNode, trimPod, trimSandboxEvent, trimService } from '../index.ts';

const metadata = { name: 'a', namespace: 'web' };

describe('a node', () => {
  const nodeAt = (lastHeartbeatTime, creationTimestamp, labels) => ({
    metadata: { name: 'a', creationTimestamp, labels, resourceVersion: lastHeartbeatTime },
    spec: { providerID: 'aws:///eu-west-1a/i-1', taints: [{ key: 'spot', timeAdded: lastHeartbeatTime }] },
    status: { conditions: [{ type: 'Ready', status: 'Unknown', lastHeartbeatTime }] },
  });
  const labels = { 'topology.kubernetes.io/zone': 'z', team: 'blue', 'karpenter.sh/capacity-type': 'spot' };

  it('gives the same text whatever its heartbeat, its key order and its client', () => {
    const raw = trimNode(nodeAt('1', '2026-01-01T00:00:00Z', labels));
    const typed = trimNode(nodeAt('2', new Date('2026-01-01'), Object.fromEntries(Object.entries(labels).reverse())));
    expect(JSON.stringify(typed)).toBe(JSON.stringify(raw));
    expect(raw).toMatchObject({ ready: false, provider: 'aws', taints: ['spot'] });
    expect(Object.keys(raw.labels)).toEqual(['karpenter.sh/capacity-type', 'topology.kubernetes.io/zone']);
  });

  it('cannot block its reporter with a character that the service refuses', () => {
    const node = trimNode({ metadata: { name: 'a', annotations: { 'k3s.io/hostname': 'a\0\ud800' } } });
    expect(parseChunk({ fact: 'nodes', json: JSON.stringify([node]) })).toEqual([node]);
  });
});

describe('a pod', () => {
  const waiting = (reason) => ({ state: { waiting: { reason } } });
  const done = { state: { terminated: { exitCode: 0, reason: 'Completed' } } };

  it.each([
    [
      'CrashLoopBackOff',
      { phase: 'Running', containerStatuses: [{ state: { running: {} } }, waiting('CrashLoopBackOff')] },
    ],
    ['Init:1/2', { phase: 'Pending', initContainerStatuses: [done, waiting('PodInitializing')] }],
    ['Init:ErrImagePull', { phase: 'Pending', initContainerStatuses: [waiting('ErrImagePull')] }],
    ['Running', { phase: 'Running', initContainerStatuses: [done, { started: true, ready: true }] }],
    ['Completed', { phase: 'Succeeded', containerStatuses: [done] }],
    ['Evicted', { phase: 'Failed', reason: 'Evicted' }],
  ])('is %s as kubectl says', (expected, status) => {
    expect(trimPod({ metadata, status }).status).toBe(expected);
  });

  it.each([
    [true, { metadata: { name: 'rke2-canal-x' } }],
    [true, { metadata: { name: 'dns-default-x' } }],
    [true, { metadata: { name: 'x', labels: { 'app.kubernetes.io/name': 'podpath-probe' } } }],
    [true, { metadata, spec: { nodeName: 'n' }, status: { phase: 'Pending' } }],
    [false, { metadata, spec: {}, status: { phase: 'Pending' } }],
    [false, { metadata, spec: { nodeName: 'n' }, status: { phase: 'Pending', podIP: '10.0.0.1' } }],
    [false, { metadata: { name: 'canalboat' } }],
  ])('is reported: %s (%#)', (expected, pod) => {
    expect(isNetworkPod(pod)).toBe(expected);
  });
});

it('reads a headless service, a load balancer and endpoints as kube-proxy does', () => {
  expect(trimService({ metadata, spec: { clusterIP: 'None' } }).clusterIps).toEqual([]);
  const status = { loadBalancer: { ingress: [{ hostname: 'example.test' }, { ip: '192.0.2.1' }] } };
  expect(trimService({ metadata, status }).externalIps).toEqual(['192.0.2.1']);
  const endpoints = [
    { addresses: ['10.0.0.2'], conditions: { ready: false } },
    { addresses: ['10.0.0.1', '10.0.0.9'] },
  ];
  expect(trimEndpointSlice({ metadata, endpoints }).endpoints).toEqual([
    { address: '10.0.0.1', ready: true },
    { address: '10.0.0.2', ready: false },
  ]);
  expect(
    trimEndpointSlice({ metadata, addressType: 'FQDN', endpoints: [{ addresses: ['a.test'] }] }).endpoints,
  ).toEqual([]);
});

it('gives every failed attempt at a sandbox the same entry', () => {
  const event = { reason: 'FailedCreatePodSandBox', involvedObject: metadata, source: { host: 'n' } };
  expect(trimSandboxEvent({ ...event, message: `sandbox "${'c'.repeat(64)}": no IP addresses available` })).toEqual({
    namespace: 'web',
    pod: 'a',
    node: 'n',
    message: 'sandbox: no IP addresses available',
  });
  expect(trimSandboxEvent({ ...event, reason: 'Pulled' })).toBeUndefined();
});
