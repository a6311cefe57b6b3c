import { PROBE_KINDS } from '@podpath/snapshot/wire';
import { expect, it } from 'vitest';
import { routeLost } from '../faults/index.ts';
import { oneLan, waitFor, waitForTraffic } from '../index.ts';
import { play } from '../story.ts';
import { listPods, REPORTER_PODS, restartsOf } from './pods.ts';
import { describeRealCluster } from './story.ts';

describeRealCluster('the reporters on real nodes, installed by the manual', oneLan(2), (stage) => {
  it('find a healthy cluster, with no container restarted', async () => {
    const { cluster, podpath } = stage;
    await waitForTraffic(cluster);
    await podpath.waitUntilHealthy();

    const pods = await listPods(cluster.kube, REPORTER_PODS);
    expect(pods.map(restartsOf)).toEqual([0, 0, 0, 0, 0]);
    expect(podpath.receiver.requests).toEqual([]);
  });

  it("collect every fact with the image's programs and the chart's privileges, and send every kind of probe", async () => {
    const { podpath } = stage;
    const { facts } = await podpath.request('GET', '/v1/clusters/lab/nodes/node-2');

    expect(Object.entries(facts).filter(([, fact]) => !fact.entries)).toEqual([]);
    expect(JSON.stringify(facts)).toContain('FLANNEL-POSTRTG');
    const unsent = async () => {
      const { cells } = await podpath.matrix();
      return PROBE_KINDS.filter((kind) => !cells.some((cell) => cell.kind === kind && cell.result === 'ok'));
    };
    // The chart was given no load balancer, and a tunnel probe is sent only when pods fail to reach each other.
    await expect
      .poll(unsent, { timeout: stage.cluster.patienceMs, interval: 1000 })
      .toEqual(['load-balancer', 'tunnel']);
  });

  it('name a fault in an alert, whose fix resolves it', async () => {
    const { receiver } = stage.podpath;

    await play(stage, routeLost('node-2', 'node-1'));

    const events = () => receiver.messages('/webhook').map(({ type, data }) => `${type} ${data.incident.finding.rule}`);
    await waitFor('the last alert', () => events().at(-1)?.includes('resolved'));
    expect(events().filter((event) => !event.includes('updated'))).toEqual([
      'incident.opened peer-entry-missing',
      'incident.resolved peer-entry-missing',
    ]);
  });
});
