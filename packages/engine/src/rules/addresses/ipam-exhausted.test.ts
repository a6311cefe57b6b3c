import { describe, expect, it } from 'vitest';
import { capture, withPodStatus, withStuckPod } from '../../testing/index.ts';

const ID = 'ipam-exhausted';
const MESSAGE = 'failed to allocate for range 0: no IP addresses available in range set: 10.42.1.1-10.42.1.254';

function fullRange() {
  const pods = Array.from({ length: 253 }, (_, index) => ({
    namespace: 'shop',
    name: `web-${index}`,
    node: 'pi-2',
    ips: [`10.42.1.${index + 2}`],
    status: 'Running',
  }));
  return capture('host-gw').addToCluster('pods', ...pods);
}

describe(ID, () => {
  it("takes the plugin's word, and is the one finding", () => {
    expect(withStuckPod(capture('host-gw'), 'pi-2', 'web', MESSAGE).alarms()).toMatchObject([
      { rule: ID, nodes: ['pi-2'], confidence: 'confirmed' },
    ]);
  });

  it('counts the pods where there are no events', () => {
    expect(withStuckPod(fullRange(), 'pi-2', 'web').alarms()).toMatchObject([
      { rule: ID, nodes: ['pi-2'], confidence: 'likely' },
    ]);
  });

  it('spares a full range while no pod waits', () => {
    expect(fullRange().verdicts()).toEqual([]);
  });

  it('leaves the same words from AWS to a crashed agent', () => {
    const node = 'ip-10-60-21-96.eu-west-1.compute.internal';
    const cluster = withStuckPod(
      capture('aws-vpc-pasted'),
      node,
      'web',
      'add cmd: failed to assign an IP address to container',
    );

    expect(cluster.verdicts()).toEqual([`ipam-exhausted: ${node}`]);
    expect(withPodStatus(cluster, 'aws-node', 'CrashLoopBackOff', node).verdicts()).toEqual([
      `cni-agent-down: ${node}`,
    ]);
  });

  it('says nothing without the pods', () => {
    expect(withStuckPod(fullRange(), 'pi-2', 'web').dropFromCluster('pods').finding(ID)).toBeUndefined();
  });
});
