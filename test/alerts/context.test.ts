import { afterAll, expect, it } from 'vitest';
import { openAlertsApi, startScene } from './harness.ts';

const api = await openAlertsApi();
afterAll(() => api.close());

const firstCommand = ({ finding }) => finding.fix[0].commands[0];

it("names the cluster's context in the API, webhooks and Slack, and tells nobody when it changes", async () => {
  const scene = await startScene(api);
  const hook = await scene.addChannel();
  const slack = await scene.addChannel({ type: 'slack' });
  await scene.ok('PATCH', '/v1/clusters/prod', { kubectlContext: 'my prod' });
  const incident = await scene.open();
  await scene.run();

  const named = "kubectl --context='my prod' annotate node";
  expect(firstCommand(hook.receiver.requests[0].json.data.incident)).toContain(named);
  expect(slack.receiver.requests[0].body).toContain(named);
  expect(firstCommand(await scene.ok('GET', `/v1/incidents/${incident.id}`))).toContain(named);

  await scene.ok('PUT', '/v1/clusters/prod', { labels: { env: 'prod' }, kubectlContext: 'other' });
  await scene.run(1000);
  expect(hook.types()).toEqual(['opened']);
  expect(firstCommand(await scene.ok('GET', `/v1/incidents/${incident.id}`))).toMatch(
    /^kubectl --context=other annotate/,
  );
});

it('keeps the context through a PUT that omits it, clears it with null, and refuses a line break', async () => {
  const scene = await startScene(api);
  await scene.ok('POST', '/v1/clusters', { name: 'eu', kubectlContext: 'eu' });
  expect((await scene.ok('PUT', '/v1/clusters/eu', {})).kubectlContext).toBe('eu');
  expect((await scene.ok('PATCH', '/v1/clusters/eu', { kubectlContext: null })).kubectlContext).toBeNull();
  const refused = await scene.call('PATCH', '/v1/clusters/eu', { kubectlContext: 'a\nb' });
  expect(refused).toMatchObject({ status: 400, body: { detail: expect.stringContaining('kubectlContext') } });
});
