import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { capture } from '../../testing/index.ts';
import { TraceError } from './error.ts';
import { trace } from './trace.ts';

const state = capture('docker-forward-policy-harmless').state();

describe('trace', () => {
  it.each([
    ['kube-2', { to: { kind: 'pod', node: 'kube-2', address: '10.244.1.2' }, protocol: 'tcp' }],
    [' kube-2:80 ', { to: { kind: 'pod' }, port: 80 }],
    ['host:kube-2:22', { to: { kind: 'host', node: 'kube-2', address: '192.168.8.12' }, port: 22 }],
    ['default/echo-5a7ff', { to: { kind: 'pod', node: 'kube-3' } }],
    ['kube-system/kube-proxy-eaf7d', { to: { kind: 'host', node: 'kube-2' } }],
    ['kube-system/kube-dns', { to: { kind: 'service', address: '10.96.0.10' }, protocol: 'udp', port: 53 }],
    ['service:default/echo-1:main', { to: { kind: 'service', backend: '10.244.1.2' }, port: 7799 }],
    ['default/kubernetes:443', { to: { kind: 'service', address: '10.96.0.1' } }],
    ['10.96.0.102', { to: { kind: 'service' }, port: 7799 }],
    ['10.244.2.77:8080', { to: { kind: 'pod', node: 'kube-3' }, port: 8080 }],
    ['192.168.8.13', { to: { kind: 'host', node: 'kube-3' } }],
    ['203.0.113.9:443', { to: { kind: 'outside' } }],
  ])('reaches %j', (to, flow) => {
    expect(trace(state, 'kube-1', to)).toMatchObject({ outcome: 'delivered', flow });
  });

  it('goes by the family of an address, or by the option', () => {
    const dual = capture('dual-stack').state();
    expect(trace(dual, 'ds-1', '[FD00:10:244:1:0::2]:80').flow).toMatchObject({
      from: { address: 'fd00:10:244::2' },
      to: { node: 'ds-2' },
    });
    expect(trace(dual, 'host:ds-1', 'ds-2', { family: 6 }).flow.to.address).toBe('fd00:10:244:1::2');
  });

  it('says where the packet dies, with the entry that decided', () => {
    const { summary, hops } = trace(capture('vxlan-over-wireguard-one-way').state(), 'metal-02', 'metal-01');
    expect(summary).toMatch(/^The request is dropped on metal-01\. .*site-forward/);
    expect(hops.at(-1)).toMatchObject({ verdict: 'dropped', entry: 'iptables -t filter -A site-forward -j DROP' });
  });

  it.each([
    ['kube-9', 'kube-1', {}, 'not-found', 'no node "kube-9": the cluster has kube-1, kube-2 and kube-3'],
    ['kube-1', '__proto__', {}, 'not-found', 'no node "__proto__"'],
    ['kube-1', 'default/web', {}, 'not-found', 'no pod or service default/web'],
    ['kube-1', 'kube-system/kube-dns:54', {}, 'not-found', 'has no port 54; it has 53/udp'],
    ['kube-1', 'default/echo-1', { backend: '10.244.2.2' }, 'not-found', 'only to 10.244.1.2'],
    ['default/echo-1', 'kube-1', {}, 'invalid', 'cannot start at a service'],
    ['kube-1:80', 'kube-2', {}, 'invalid', 'belongs to the destination'],
    ['kube-1', 'kube-2:70000', {}, 'invalid', 'from 1 to 65535'],
    ['kube-1', 'kube-2:80', { port: 81 }, 'invalid', 'two ports'],
    ['kube-1', 'kube-2:80', { protocol: 'icmp' }, 'invalid', 'ICMP has no ports'],
    ['kube-1', 'kube-2', { family: 6 }, 'invalid', 'IPv6'],
    ['203.0.113.1', '203.0.113.2', {}, 'invalid', 'neither end'],
    ['', 'kube-1', {}, 'invalid', 'is not one of NODE'],
  ] as const)('refuses %j to %j with %j', (from, to, options, problem, message) => {
    expect(() => trace(state, from, to, options)).toThrow(
      expect.objectContaining({ problem, message: expect.stringContaining(message) }),
    );
  });

  it('asks which is meant when a pod and a service share a name', () => {
    const twins = capture('host-gw').addToCluster('pods', {
      namespace: 'default',
      name: 'echo-1',
      ips: [],
      status: 'Pending',
    });
    expect(() => trace(twins.state(), 'pi-1', 'default/echo-1')).toThrow(
      'write pod:default/echo-1 or service:default/echo-1',
    );
  });

  it('answers or refuses whatever is typed', () => {
    const pieces = fc.constantFrom(
      'kube-1',
      'host:',
      'default/',
      'echo-1',
      ':',
      '80',
      '[',
      ']',
      '::1',
      '10.244.1.2',
      '0.0.0.0',
      '127.0.0.1',
    );
    const end = fc.array(fc.oneof(pieces, pieces, fc.string()), { maxLength: 3 }).map((parts) => parts.join(''));
    const answerTo = (from: string, to: string) => {
      try {
        return trace(state, from, to).summary;
      } catch (error) {
        if (error instanceof TraceError) return error.message;
        throw error;
      }
    };
    fc.assert(
      fc.property(end, end, (from, to) => !answerTo(from, to).endsWith('undefined.')),
      { numRuns: 1000 },
    );
  });
});
