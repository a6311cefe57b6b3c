import { expect, it, onTestFinished } from 'vitest';
import { applyFix } from '../fixes.ts';
import { oneLan, verdictOf, waitFor } from '../index.ts';
import { addressesLeaked, cniProgramDeleted, freeLeakedAddresses, NEW_POD } from './faults.ts';
import { isReady } from './pods.ts';
import { policyCases } from './policy-cases.ts';
import { describeRealCluster } from './story.ts';

describeRealCluster('new pods, and their policies', oneLan(2), (stage) => {
  let earlier = 0;

  async function provoke(fault) {
    await stage.podpath.waitUntilHealthy();
    const startedAt = Date.now();
    earlier = (await stage.podpath.incidents()).length;
    onTestFinished(await fault.inject(stage.cluster));
    const { finding } = await stage.podpath.waitForIncident(fault);
    console.info(`${fault.rule} opened after ${Math.round((Date.now() - startedAt) / 1000)} s`);
    return finding;
  }

  async function expectRecovery(fault) {
    const { cluster, podpath } = stage;
    await waitFor('the pod to start', async () => isReady(await cluster.kube.get(NEW_POD)), cluster.patienceMs);
    await podpath.waitUntilHealthy();
    const opened = (await podpath.incidents()).slice(earlier);
    expect(opened.map(({ finding }) => verdictOf(finding))).toEqual([verdictOf(fault)]);
  }

  const [missing, leaked] = [cniProgramDeleted('node-2'), addressesLeaked('node-1')];

  it(`${missing.rule}: ${missing.story}`, async () => {
    const finding = await provoke(missing);
    expect(finding.evidence[0].text).toMatch(/default\/checkout .*failed to find plugin "flannel"/);

    await applyFix(stage.cluster, finding);

    await expectRecovery(missing);
  });

  it(`${leaked.rule}: ${leaked.story}`, async () => {
    await stage.podpath.setGrace({ joiningSeconds: 20 });
    const finding = await provoke(leaked);
    expect(finding.evidence[0].text).toContain('no IP addresses available');

    await applyFix(stage.cluster, finding);
    expect((await stage.cluster.kube.get(stage.cluster.node('node-1').ref)).spec.unschedulable).toBe(true);
    await freeLeakedAddresses(stage.cluster, 'node-1');

    await expectRecovery(leaked);
  });

  policyCases(stage);
});
