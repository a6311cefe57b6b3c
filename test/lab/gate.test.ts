import { expect, it } from 'vitest';
import { ADMIN_KEY, runPodpath } from '../support/service.ts';
import { forwardingSwitchedOff } from './faults/index.ts';
import { oneLan, waitFor } from './index.ts';
import { describeCluster } from './story.ts';

describeCluster('a rolling upgrade', oneLan(3), (stage) => {
  /** The loop of the manual. Returns the nodes that it reached, and the gate's last answer. */
  async function rollOut(upgradeNode: (node: string) => Promise<unknown>) {
    const env = { PODPATH_URL: stage.podpath.localUrl, PODPATH_KEY: ADMIN_KEY };
    const since = new Date().toISOString();
    const reached: string[] = [];
    for (const { name } of stage.cluster.nodes.toReversed()) {
      await upgradeNode(name);
      reached.push(name);
      const gate = await runPodpath(['gate', '--cluster', 'lab', '--since', since, '--wait', '2m'], { env });
      if (gate.code !== 0) return { reached, ...gate };
    }
    return { reached, code: 0 };
  }

  it('that breaks each node it reaches is stopped by the gate after the first', async () => {
    const { cluster, podpath } = stage;
    await podpath.waitUntilHealthy();

    const result = await rollOut(async (node) => {
      await cluster.upgrade(node, { os: 'Hardened Linux 2' });
      await forwardingSwitchedOff(node).inject(cluster);
    });

    expect(result).toMatchObject({ reached: ['node-3'], code: 1, output: expect.stringContaining('forwarding-off') });
    const { body } = await waitFor('the webhook', () =>
      podpath.receiver.requests.find(({ path }) => path === '/webhook'),
    );
    expect(JSON.parse(body).data.incident).toMatchObject({
      upgrade: { verdict: 'regressed', nodes: ['node-3'], changes: [{ component: 'os', to: 'Hardened Linux 2' }] },
      changes: expect.arrayContaining([
        expect.objectContaining({ text: expect.stringContaining('net.ipv4.ip_forward') }),
      ]),
    });
  });
});
