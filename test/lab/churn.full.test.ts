import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { machineDies, routeLost } from './faults/index.ts';
import { CLUSTER_REPORTER, type Cluster, lanNode, NODE_REPORTER, oneLan, PROBE, verdictOf, waitFor } from './index.ts';
import { describeCluster, play } from './story.ts';

/** After an outage a reporter may wait 30 s before it tries again, so silence must be allowed for longer. */
const grace = { joiningSeconds: 30, silentSeconds: 45 };

/** Long enough for peers to notice, and well within the grace period. */
const DOWNTIME_MS = 8000;

const HOURS_BEHIND = `globalThis.Date = class extends Date {
  static now() { return super.now() - 3 * 3600_000; }
  constructor(...given) { super(...(given.length ? given : [Date.now()])); }
};`;

function skewedClockOn(skewed: string) {
  const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(HOURS_BEHIND)}`;
  return (node: string) => (node === skewed ? { NODE_OPTIONS } : {});
}

async function rebootSlowly(cluster: Cluster, node: string) {
  await cluster.powerOff(node);
  await sleep(DOWNTIME_MS);
  await cluster.powerOn(node);
}

const options = { grace, env: skewedClockOn('node-2') };
describeCluster(
  'a cluster in churn, where one clock is hours behind',
  oneLan(3),
  (stage) => {
    const verdicts = async () => (await stage.podpath.incidents()).map(({ finding }) => verdictOf(finding));

    function itPagesNobody(title: string, churn: (cluster: Cluster) => Promise<unknown>) {
      it(`opens nothing when ${title}`, async () => {
        await stage.podpath.waitUntilHealthy();
        const earlier = await verdicts();

        await churn(stage.cluster);

        await stage.podpath.waitUntilHealthy();
        expect(await verdicts()).toEqual(earlier);
      });
    }

    itPagesNobody('one packet is lost', async ({ network }) => {
      const undo = await network.drop('node-3', '-p udp --dport 8472 -m limit --limit 1/day --limit-burst 1');
      const counters = () => network.lan('rack').router.run(['iptables-save', '--counters']);
      await waitFor('a packet to be lost', async () => /^\[1:\d+\] .* -j DROP/m.test(await counters()));
      await undo();
    });

    itPagesNobody('nodes join, one of them slowly', async (cluster) => {
      await cluster.join(lanNode(4));
      await cluster.register({ ...lanNode(5), labels: { 'karpenter.sh/capacity-type': 'spot' } });
      await sleep(DOWNTIME_MS);
      await cluster.workloads.scheduleAll();
    });

    itPagesNobody('a spot node vanishes, and its Node is deleted later', async (cluster) => {
      await cluster.powerOff('node-5');
      await sleep(DOWNTIME_MS);
      await cluster.markNotReady('node-5');
      await cluster.remove('node-5');
    });

    itPagesNobody('the node that runs DNS and the cluster reporter is drained and rebooted', async (cluster) => {
      await cluster.drain('node-1');
      await rebootSlowly(cluster, 'node-1');
      await cluster.uncordon('node-1');
    });

    itPagesNobody('the autoscaler takes a node away', async (cluster) => {
      await cluster.kubectl(['taint', 'node', 'node-4', 'ToBeDeletedByClusterAutoscaler=now:NoSchedule']);
      await cluster.drain('node-4');
      await cluster.remove('node-4');
    });

    itPagesNobody('podpath itself is updated, pod by pod', async ({ workloads }) => {
      for (const pod of [CLUSTER_REPORTER, NODE_REPORTER, PROBE].flatMap((name) => workloads.pods(name))) {
        await workloads.remove(pod);
        await sleep(DOWNTIME_MS / 4);
        await workloads.scheduleAll();
      }
    });

    it('still names a real fault while one node joins and another reboots', async () => {
      const { cluster } = stage;
      await cluster.register(lanNode(6));
      await cluster.powerOff('node-1');
      const fault = routeLost('node-2', 'node-3');

      const story = play(stage, fault);
      await sleep(DOWNTIME_MS);
      await Promise.all([story, cluster.powerOn('node-1')]);
    });

    itPagesNobody('the service is down for longer than a node may be silent', async () => {
      await stage.podpath.service.stop('SIGKILL');
      await sleep(grace.silentSeconds * 1000 + DOWNTIME_MS);
      await stage.podpath.service.start();
    });

    it('gives one node-down warning for a machine that stays dead, and nothing else came of the churn', async () => {
      const { cluster, podpath } = stage;
      const fault = machineDies('node-6');

      // Waiting for this one also outlasts every grace period that the churn began.
      await fault.inject(cluster);
      const { finding } = await podpath.waitForIncident(fault);
      await cluster.remove('node-6');
      await podpath.waitUntilHealthy();

      expect(finding.severity).toBe('warning');
      expect(await verdicts()).toEqual(['peer-entry-missing: node-2', 'node-down: node-6']);
    });
  },
  options,
);
