import { expect, it } from 'vitest';
import { ADMIN_KEY, runPodpath } from '../support/service.ts';
import {
  cpuRunsShort,
  DATABASE_CHECK,
  databaseRefusesNode,
  dnsPodDrops,
  type Fault,
  fabricDelays,
  fabricLoses,
} from './faults/index.ts';
import { type Cluster, oneLan, verdictOf, waitFor } from './index.ts';
import { describeCluster, type Stage } from './story.ts';

/** An incident of loss or latency resolves about a minute after the repair. */
const TO_RESOLVE_MS = 150_000;
const LIMIT = { timeout: 300_000 };

function itIsOneIncident(stage: Stage, fault: Fault<Cluster>, summary: RegExp): void {
  it(`${fault.rule}: ${fault.story}`, LIMIT, async () => {
    const { cluster, podpath } = stage;
    await podpath.waitUntilHealthy();
    const earlier = (await podpath.incidents()).length;
    const opened = async () => (await podpath.incidents()).slice(earlier);

    const undo = await fault.inject(cluster);
    const { finding } = await podpath.waitForIncident(fault).finally(undo);

    expect(finding.summary).toMatch(summary);
    await waitFor('it to resolve', async () => (await opened()).every(({ resolvedAt }) => resolvedAt), TO_RESOLVE_MS);
    expect((await opened()).map((incident) => verdictOf(incident.finding))).toEqual([verdictOf(fault)]);
  });
}

describeCluster('a lossy or slow fabric', oneLan(4), (stage) => {
  itIsOneIncident(stage, fabricLoses('node-2', 'to', 0.4), /% of the packets to node-2/);
  itIsOneIncident(stage, fabricDelays('node-3', 100), /1\d\d ms/);
});

describeCluster(
  'what a sound fabric does not rule out',
  oneLan(3, { dnsPods: 2 }),
  (stage) => {
    itIsOneIncident(stage, dnsPodDrops('node-2', 0.3), /\d+%/);
    itIsOneIncident(stage, databaseRefusesNode('node-3'), /orders-db/);

    it('node-starved: a node that is short of CPU is neither lossy nor slow', LIMIT, async () => {
      const { cluster, podpath } = stage;
      await podpath.waitUntilHealthy();
      const earlier = await podpath.incidents();
      const fault = cpuRunsShort('node-3');
      const verdicts = async () => (await podpath.health()).findings.map(verdictOf);

      const undo = await fault.inject(cluster);
      await waitFor(fault.story, async () => (await verdicts()).includes(verdictOf(fault))).finally(undo);

      expect(await podpath.incidents()).toEqual(earlier);
    });

    it('stops a rolling upgrade that brings 10% loss, and passes one that brings none', LIMIT, async () => {
      const { cluster, podpath } = stage;
      await podpath.waitUntilHealthy();
      const env = { PODPATH_URL: podpath.localUrl, PODPATH_KEY: ADMIN_KEY };
      const since = new Date().toISOString();
      const gate = () => runPodpath(['gate', '--cluster', 'lab', '--since', since, '--wait', '2m'], { env });
      await cluster.upgrade('node-1', { os: 'Hardened Linux 2' });
      expect(await gate()).toMatchObject({ code: 0 });

      const fault = fabricLoses('node-2', 'from', 0.1);
      await Promise.all([cluster.upgrade('node-2', { os: 'Hardened Linux 2' }), fault.inject(cluster)]);

      expect(await gate()).toMatchObject({ code: 1, output: expect.stringContaining('regressed') });
      await podpath.waitForIncident(fault);
      await waitFor('the blame', async () => {
        expect((await podpath.incidents()).at(-1)).toMatchObject({ upgrade: { verdict: 'regressed' } });
        return true;
      });
    });
  },
  { env: () => ({ PODPATH_CHECKS: JSON.stringify([DATABASE_CHECK]) }) },
);
