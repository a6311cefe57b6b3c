import { expect, it } from 'vitest';
import { capture } from '../../packages/engine/src/testing/index.ts';
import { overlayOf } from '../../packages/engine/src/testing/overlay.ts';
import * as faults from './faults/index.ts';
import { runStep, stepsFor, undoSteps } from './fixes.ts';
import { multicloud, oneLan, twoLans } from './index.ts';
import { runConfined } from './sandbox/confined.ts';
import { describeCluster, itNamesAndFixes, play, WITH_RESTARTS_MS } from './story.ts';

describeCluster("lasting fixes in a node's files", twoLans(3), (stage) => {
  // A veth computes no checksum, so this fault cannot be made, and the finding comes from a capture.
  it("checksum-offload: udev's rule turns the tunnel's offload off", async () => {
    const { cluster } = stage;
    const { host } = cluster.node('node-2');
    const finding = capture('upgrade-os-1-before')
      .update('prod-4', 'drivers', () => true, { driver: 'vmxnet3' })
      .fail(overlayOf('prod-4'))
      .pass({ kind: 'pod-icmp' })
      .finding('checksum-offload');
    const steps = stepsFor(finding, 'lasting')
      .filter(({ nodes }) => nodes?.includes('prod-4'))
      .map((step) => ({ ...step, nodes: ['node-2'] }));
    // `udevadm test` reads the rules, and prints the programs that udev would run for a new device.
    const offloadOfNewDevice = async () => {
      const script = [
        'ethtool -K flannel.1 tx-checksum-ip-generic on',
        `udevadm test --action=add /sys/class/net/flannel.1 2>&1 | sed -n "s/^run: '\\(.*ethtool.*\\)'$/\\1/p" | sh -e`,
        'ethtool -k flannel.1',
      ];
      const { stdout, stderr } = await runConfined(host, script.join('\n'));
      return (
        /^\ttx-checksum-ip-generic: (on|off)$/m.exec(stdout.slice(stdout.lastIndexOf('Features for')))?.[1] ?? stderr
      );
    };

    for (const step of steps) await runStep(cluster, step);
    expect(await offloadOfNewDevice()).toBe('off');

    await undoSteps(cluster, steps);
    expect(await offloadOfNewDevice()).toBe('on');
  });

  itNamesAndFixes(
    stage,
    faults.forwardingOffAtBoot('node-2'),
    faults.udevGivesEachTunnelItsMac('node-3'),
    faults.strictReversePathFilterAtBoot('node-2', 'node-3'),
    faults.bridgeNetfilterOffAtBoot('node-1'),
  );
});

describeCluster("lasting fixes in Calico's resources", oneLan(3, { cni: 'calico-vxlan' }), (stage) =>
  itNamesAndFixes(
    stage,
    faults.poolLosesNatOutgoing(['node-1', 'node-2', 'node-3']),
    faults.pathMtuStaysSmall('node-3'),
  ),
);

describeCluster("lasting fixes in k3s's files", oneLan(3, { distribution: 'k3s' }), (stage) =>
  itNamesAndFixes(stage, faults.pathMtuStaysSmall('node-3')),
);

describeCluster('lasting fixes for k3s in two clouds', { ...multicloud, versions: {} }, (stage) => {
  const fault = faults.nodesBehindNatAdvertisePrivateAddresses(['vps-001', 'vps-002']);
  it(`${fault.rule}: ${fault.story}`, () => play(stage, fault), WITH_RESTARTS_MS);
});
