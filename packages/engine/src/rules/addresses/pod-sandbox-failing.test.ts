import { describe, expect, it } from 'vitest';
import { capture, textOf, withStuckPod } from '../../testing/index.ts';
import { secondsUntilOpen } from '../../testing/unchanging.ts';

const ID = 'pod-sandbox-failing';
const MESSAGE = 'failed to setup network for sandbox: plugin type="calico" failed: connection is unauthorized';
const stuck = (message) => withStuckPod(capture('calico-vxlan'), 'node1', 'web', message);
const twoWaiting = (age) =>
  ['a', 'b'].reduce((cluster, name) => withStuckPod(cluster, 'node1', name, undefined, age), capture('calico-vxlan'));

describe(ID, () => {
  it("quotes the plugin's error, while old pods pass their probes", () => {
    expect(stuck(MESSAGE).live().verdicts()).toEqual(['pod-sandbox-failing: node1']);
    expect(textOf(stuck(MESSAGE).finding(ID))).toContain('unauthorized');
  });

  it.each([
    [15, 'plugin type="flannel" failed (add): failed to find plugin "flannel" in path [/opt/cni/bin]'],
    [15, 'netplugin failed with no error message: fork/exec /opt/cni/bin/bridge: exec format error'],
    [15, MESSAGE],
    [120, 'plugin type="cilium-cni" failed (add): unable to create endpoint: putEndpointIdTooManyRequests'],
    [120, 'plugin type="flannel" failed (add): open /run/flannel/subnet.env: no such file or directory'],
  ])('opens an incident after %i s for: %s', (seconds, message) => {
    expect(secondsUntilOpen(stuck(message), ID)).toBe(seconds);
  });

  it('is possible for several overdue pods without events', () => {
    expect(twoWaiting(600).alarms()).toMatchObject([{ rule: ID, nodes: ['node1'], confidence: 'possible' }]);
  });

  it('spares young pods, one slow pod, an image fault and an old event', () => {
    expect(twoWaiting(4).verdicts()).toEqual([]);
    expect(stuck().verdicts()).toEqual([]);
    expect(stuck('failed to get sandbox image "pause:3.9"').verdicts()).toEqual([]);
    expect(
      stuck(MESSAGE)
        .updateCluster('pods', ({ name }) => name === 'web', { status: 'Running', ips: ['10.233.90.70'] })
        .verdicts(),
    ).toEqual([]);
  });

  it('says nothing without the pods', () => {
    expect(twoWaiting(600).dropFromCluster('pods').verdicts()).toEqual([]);
  });
});
