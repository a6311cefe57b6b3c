import { describe, expect, it } from 'vitest';
import { trimBalancerResource } from './balancers.ts';
import { trimApiService, trimWebhookEvent } from './control-plane.ts';
import { trimService } from './services.ts';

const apiService = (message, reason = 'FailedDiscoveryCheck') => ({
  metadata: { name: 'v1beta1.metrics.k8s.io' },
  spec: { service: { namespace: 'kube-system', name: 'metrics-server' }, caBundle: 'c2VjcmV0' },
  status: { conditions: [{ type: 'Available', status: 'False', reason, message }] },
});
const calling = (error) =>
  `failing or missing response from https://10.0.0.9:443/apis: Get "https://10.0.0.9": ${error}`;
const event = (url, error) => ({
  message: `Error creating: Internal error occurred: failed calling webhook "v.example.com": failed to call webhook: Post "${url}": ${error}`,
});

describe("the API server's calls", () => {
  it.each([
    ['context deadline exceeded', 'timeout'],
    ['dial tcp 10.0.0.9:443: i/o timeout', 'timeout'],
    ['net/http: request canceled while waiting for connection (Client.Timeout exceeded)', 'timeout'],
    ['dial tcp 10.0.0.9:443: connect: no route to host', 'unreachable'],
    ['Address is not allowed', 'unreachable'],
    ['No agent available', 'proxy'],
    ['proxy error from 127.0.0.1:6443 while dialing 10.0.0.9:10250, code 502: 502 Bad Gateway', 'proxy'],
    ['dial tcp 10.0.0.9:443: connect: connection refused', 'refused'],
    ['bad status from https://10.0.0.9: 504 deadline exceeded', 'other'],
    ['x509: certificate has expired', 'other'],
  ])('keeps of "%s" only that it is %s', (error, failure) => {
    expect(trimApiService(apiService(calling(error)))).toEqual({
      name: 'v1beta1.metrics.k8s.io',
      namespace: 'kube-system',
      service: 'metrics-server',
      port: 443,
      available: false,
      failure,
    });
    expect(trimWebhookEvent(event('https://hook.shop.svc:8443/check?token=secret&timeout=10s', error))).toEqual({
      webhook: 'v.example.com',
      namespace: 'shop',
      service: 'hook',
      port: 8443,
      failure,
    });
  });

  it.each([
    [9, '12:05:00', true],
    [9, '12:00:30', undefined],
    [2, '12:15:00', undefined],
  ])('judges whether %i failures from 12:00 to %s persist', (count, last, persists) => {
    const times = { count, firstTimestamp: '2030-01-01T12:00:00Z', lastTimestamp: `2030-01-01T${last}Z` };

    expect(trimWebhookEvent({ ...event('https://hook.shop.svc', 'i/o timeout'), ...times }).persists).toBe(persists);
  });

  it('passes over local APIs, calls that were never made, and webhooks outside the cluster', () => {
    expect(trimApiService({ metadata: { name: 'v1.apps' }, spec: {} })).toBeUndefined();
    expect(trimApiService(apiService('no addresses', 'MissingEndpoints'))).not.toHaveProperty('failure');
    expect(trimWebhookEvent(event('https://hooks.example.com/x', 'context deadline exceeded'))).toBeUndefined();
  });
});

describe('services and their balancers', () => {
  it('tells a balancer that waits from one whose status was not seen', () => {
    const service = { metadata: { name: 'web' }, spec: { type: 'LoadBalancer' } };

    expect(trimService({ ...service, status: { loadBalancer: {} } }).balancer).toEqual({ ips: [] });
    expect(trimService(service).balancer).toBeUndefined();
  });

  it("leaves out a BGP peer's password", () => {
    const peer = { kind: 'BGPPeer', metadata: { name: 'tor' }, spec: { password: 'secret', nodeSelectors: [] } };

    expect(trimBalancerResource(peer).spec).toEqual({ nodeSelectors: [] });
  });
});
