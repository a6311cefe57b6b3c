import { expect, it, onTestFinished } from 'vitest';
import { FULL } from '../support/requirements.ts';
import * as faults from './faults/index.ts';
import { applyFix } from './fixes.ts';
import { failingTraffic, twoLans, verdictOf, waitFor, waitForTraffic } from './index.ts';
import { describeCluster, itNamesAndFixes, SHORT_GRACE } from './story.ts';

describeCluster('kubeadm with flannel VXLAN', twoLans(3), (stage) => {
  it('a healthy cluster opens nothing', async () => {
    const { cluster, podpath } = stage;
    await waitForTraffic(cluster);
    const graceEndsAt = Date.now() + SHORT_GRACE.silentSeconds * 1000;

    await waitFor('every grace period to end', () => Date.now() > graceEndsAt);

    await podpath.waitUntilHealthy();
    expect(await podpath.incidents()).toEqual([]);
    expect(podpath.receiver.requests).toEqual([]);
  });

  itNamesAndFixes(
    stage,
    faults.securityGroupBlocksVxlan('node-2'),
    faults.routeLost('node-3', 'node-2'),
    faults.forwardingSwitchedOff('node-2'),
    faults.iptablesDropsVxlan('node-3'),
  );

  it('with the overlay and cluster DNS both dead, reports still arrive and both causes are named', async () => {
    const { cluster, podpath } = stage;
    const [dns, overlay] = [faults.coreDnsCrashes('node-1'), faults.tunnelDeviceDown('node-1')];
    await podpath.waitUntilHealthy();
    const earlier = (await podpath.incidents()).length;

    onTestFinished(await dns.inject(cluster));
    onTestFinished(await overlay.inject(cluster));

    const failing = await failingTraffic(cluster);
    expect(failing).toEqual(expect.arrayContaining(['node-1: dns', 'node-2: dns', 'node-2: pod node-1']));
    const { finding } = await podpath.waitForIncident(overlay);
    const { finding: dnsFinding } = await podpath.waitForIncident(dns);

    await applyFix(cluster, finding);
    await applyFix(cluster, dnsFinding);

    await podpath.waitUntilHealthy();
    const opened = (await podpath.incidents()).slice(earlier).map((incident) => verdictOf(incident.finding));
    expect(opened.sort()).toEqual([dns, overlay].map(verdictOf));
  });

  if (FULL) {
    it('known-bad-version: a kernel with a known fault is only a hint while traffic flows', async () => {
      const { cluster, podpath } = stage;
      const { kernel } = cluster.node('node-2').versions;
      const hint = async () => (await podpath.health()).findings.find(({ rule }) => rule === 'known-bad-version');

      await cluster.reboot('node-2', { kernel: '6.8.0-56-generic' });

      expect(await waitFor('the hint', hint)).toMatchObject({ severity: 'info', nodes: ['node-2'] });
      await podpath.waitUntilHealthy();
      await cluster.reboot('node-2', { kernel });
      await waitFor('the hint to go', async () => !(await hint()));
    });

    itNamesAndFixes(
      stage,
      faults.fdbEntryLost('node-2', 'node-3'),
      // Straight after a tunnel fault, whose probes must not be remembered as proof that the underlay works.
      faults.cutOffFromPeers('node-3'),
      faults.tunnelDeviceDown('node-2'),
      faults.startedWithAnotherPort('node-2'),
      faults.vpnClientTakesPodRange('node-3'),
      faults.nftablesDropsForwarding('node-2'),
      faults.legacyIptablesDropsForwarding('node-3'),
      faults.masqueradeChainEmptied('node-2'),
      faults.defaultRouteLost('node-3'),
      faults.calicoLeftARoute('node-2', 'node-3'),
      faults.agentCrashesAfterLosingItsDevice('node-3'),
      faults.kubeProxyCrashes('node-2'),
      faults.serviceRulesFlushed('node-3'),
      faults.securityGroupBlocksNodePorts('node-2'),
      faults.coreDnsCrashes('node-1'),
      faults.coreDnsForwardsToItself('node-1'),
      faults.resolverInPodRange('node-1', 'node-3'),
      faults.bridgeKeepsAnOldRange('node-2'),
      faults.reporterCrashes('node-3'),
      faults.dropThatNoTableShows('node-3'),
      // The fixes of these two change the cluster for good.
      faults.pathMtuShrinks('node-3'),
      faults.tunnelPortTaken('node-2'),
    );
  }
});
