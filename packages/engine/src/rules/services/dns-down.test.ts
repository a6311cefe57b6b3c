import { describe, expect, it } from 'vitest';
import { capture, cutOff, EVERY_NODE, withCorefile, withPodStatus } from '../../testing/index.ts';

const ID = 'dns-down';
const mute = () => capture('host-gw').fail({ kind: 'dns' });
const withoutOutsideNames = () => capture('host-gw').probe(EVERY_NODE, 'dns-upstream', 'fail');

describe(ID, () => {
  it('blames the node of a crashing CoreDNS', () => {
    expect(withPodStatus(mute(), 'coredns', 'CrashLoopBackOff').alarms()).toMatchObject([
      { rule: ID, nodes: ['pi-1'], confidence: 'confirmed' },
    ]);
  });

  it("blames a node's own cache", () => {
    const cluster = capture('host-gw')
      .withoutProbes({ kind: 'dns' })
      .probe('pi-2', 'dns', 'fail', { address: '169.254.25.10' });

    expect(cluster.verdicts()).toEqual(['dns-down: pi-2']);
  });

  it('fires for outside names that used to resolve, or that the Corefile does not forward', () => {
    expect(withoutOutsideNames().live().verdicts()).toEqual(['dns-down: pi-1']);
    expect(withCorefile(withoutOutsideNames()).verdicts()).toEqual(['dns-down: pi-1']);
  });

  it('spares outside names that may never have resolved, and DNS behind a broken path', () => {
    expect(withCorefile(withoutOutsideNames(), 'forward . /etc/resolv.conf').verdicts()).toEqual([]);
    expect(cutOff(capture('host-gw'), 'pi-2').finding(ID)).toBeUndefined();
  });

  it('is only likely without the Kubernetes objects', () => {
    expect(mute().dropFromCluster().alarms()).toMatchObject([{ rule: ID, confidence: 'likely' }]);
  });

  it('fires for outside names that the Corefile sends to its own resolver, while pods reach the outside', () => {
    const cluster = withCorefile(withoutOutsideNames(), 'forward . 192.0.2.53');

    expect(cluster.alarms()).toMatchObject([{ rule: ID, confidence: 'likely' }]);
    expect(cluster.fail({ kind: 'egress' }).verdicts()).toEqual([]);
  });

  it('takes the queries of a node that has lost only some other peer', () => {
    const cluster = withPodStatus(capture('security-group-blocks-vxlan').fail({ kind: 'dns' }), 'coredns', 'Error');

    expect(cluster.verdicts()).toEqual(['tunnel-blocked: agent-b', 'dns-down: srv']);
  });
});
