import { Webhook } from 'standardwebhooks';
import { expect, it } from 'vitest';
import { applyFix } from './fixes.ts';
import { failingTraffic, multicloud, waitFor, waitForTraffic } from './index.ts';
import { describeCluster } from './story.ts';

const PUBLIC_ADDRESSES = { 'vps-001': '198.51.100.31', 'vps-002': '198.51.100.47' };

describeCluster('two nodes behind 1:1 NAT at one provider, and a third elsewhere', multicloud, (stage) => {
  it('one incident names the two, Slack and the webhook carry the fix, and the fix resolves it', async () => {
    const { cluster, podpath } = stage;
    const verifier = new Webhook(podpath.webhookSecret);
    const sentTo = (path) => podpath.receiver.requests.filter((request) => request.path === path);
    const events = () => sentTo('/webhook').map(({ body, headers }) => verifier.verify(body, headers));
    expect(await failingTraffic(cluster)).toContain('online-01: pod vps-001');

    const opened = await waitFor('the webhook', () => events()[0]);
    const slackMessage = await waitFor('the Slack message', () => sentTo('/slack')[0]?.body);

    const { id, finding } = opened.data.incident;
    expect(opened.type).toBe('incident.opened');
    expect(finding).toMatchObject({ rule: 'endpoint-unreachable', nodes: Object.keys(PUBLIC_ADDRESSES) });
    const commands = finding.fix.flatMap((step) => step.commands);
    for (const [node, address] of Object.entries(PUBLIC_ADDRESSES)) {
      const command = commands.find((line) => line.includes(node) && line.includes(`public-ip-overwrite=${address}`));
      expect(command).toMatch(/^kubectl annotate/);
      expect(slackMessage).toContain(command);
    }

    await applyFix(cluster, finding);

    await waitForTraffic(cluster);
    await podpath.waitUntilHealthy();
    const resolved = await waitFor('the resolution', () => events().find(({ type }) => type === 'incident.resolved'));
    expect(resolved.data.incident.id).toBe(id);
    expect(await podpath.incidents()).toHaveLength(1);
  });
});
