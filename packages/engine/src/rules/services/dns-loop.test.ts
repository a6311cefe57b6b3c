import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, withCorefile, withPodStatus } from '../../testing/index.ts';

const ID = 'dns-loop';
const stubbed = () =>
  capture('docker-forward-policy-harmless').set(EVERY_NODE, 'resolver', [{ nameservers: ['127.0.0.53'], search: [] }]);
const crashing = (cluster) => withPodStatus(cluster, 'coredns', 'CrashLoopBackOff').fail({ kind: 'dns' });

describe(ID, () => {
  it("gives the kubelet the real resolvers when CoreDNS inherits systemd's stub", () => {
    expect(crashing(stubbed()).verdicts()).toEqual(['dns-loop: kube-1']);
    expect(commandsOf(crashing(stubbed()).finding(ID), 'now')).toContain('/run/systemd/resolve/resolv.conf');
  });

  it('fires for a Corefile that forwards to its own service', () => {
    const cluster = withCorefile(capture('host-gw'), 'forward . 10.43.0.10:53').probe(
      EVERY_NODE,
      'dns-upstream',
      'fail',
    );

    expect(cluster.alarms()).toMatchObject([{ rule: ID, confidence: 'confirmed' }]);
  });

  it('spares the stub while CoreDNS runs, or does not use it', () => {
    expect(stubbed().probe(EVERY_NODE, 'dns-upstream', 'fail').finding(ID)).toBeUndefined();
    expect(crashing(withCorefile(stubbed(), 'forward . 192.0.2.53')).verdicts()).toEqual(['dns-down: kube-1']);
  });

  it('leaves it to dns-down without the resolvers', () => {
    expect(crashing(stubbed()).drop(EVERY_NODE, 'resolver').verdicts()).toEqual(['dns-down: kube-1']);
  });
});
