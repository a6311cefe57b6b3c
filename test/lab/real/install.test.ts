import { expect, it } from 'vitest';
import { routeLost } from '../faults/index.ts';
import { oneLan, waitFor, waitForTraffic } from '../index.ts';
import { play } from '../story.ts';
import { listPods } from './pods.ts';
import { describeRealCluster } from './story.ts';

describeRealCluster('the reporters on real nodes, installed by the manual', oneLan(2), (stage) => {
  it('find a healthy cluster, with no container restarted', async () => {
    const { cluster, podpath } = stage;
    await waitForTraffic(cluster);
    await podpath.waitUntilHealthy();

    const pods = await listPods(cluster.kube, 'app.kubernetes.io/part-of=podpath');
    expect(pods.map(({ status }) => status.containerStatuses[0].restartCount)).toEqual([0, 0, 0, 0, 0]);
    expect(podpath.receiver.requests).toEqual([]);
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
