import { TestReporter } from '@podpath/api/testing';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startReceiver } from '../support/receiver.ts';
import { describeInBothModes, runPodpath, type Service, startService } from '../support/service.ts';
import { addCluster, captureFolder, eventually, newOrg } from './support.ts';

const HOUR = 3_600_000;
const iso = (time: number) => new Date(time).toISOString();

describeInBothModes('the service', (mode) => {
  let service: Service;
  let receiver: Awaited<ReturnType<typeof startReceiver>>;
  beforeAll(async () => {
    [service, receiver] = await Promise.all([startService(mode), startReceiver()]);
  });
  afterAll(async () => {
    receiver?.close();
    await service?.close();
  });

  /** An organisation with a webhook, at a path of its own. */
  async function orgWithWebhook(path: string) {
    const { call } = await newOrg(service);
    const { secret } = (await call('POST', '/v1/channels', { type: 'webhook', url: receiver.url + path })).body;
    return { call, secret, types: () => receiver.messages(path).map(({ type }) => type) };
  }

  it('carries a broken overlay to REST, Slack and a signed webhook, and then its recovery', async () => {
    const { call, secret, types } = await orgWithWebhook('/main');
    await call('POST', '/v1/channels', { type: 'slack', url: `${receiver.url}/slack` });
    const cluster = await addCluster(service, call, 'prod');
    const env = { PODPATH_URL: service.url, PODPATH_TOKEN: cluster.token };
    expect(await runPodpath(['push', captureFolder('multicloud')], { env })).toMatchObject({ code: 0 });

    expect(await cluster.health()).toMatchObject({ status: 'broken' });
    const [incident, ...others] = (await call('GET', '/v1/incidents?status=open')).body.data;
    expect(others).toEqual([]);
    expect(incident.finding.rule).toBe('endpoint-unreachable');
    expect((await call('GET', '/v1/clusters')).body.data).toMatchObject([
      { status: 'broken', openIncidentCount: 1, nodeCount: 3 },
    ]);

    await eventually(() => expect(types()).toEqual(['incident.opened']));
    const { body, headers } = receiver.requests.find(({ path }) => path === '/main');
    expect(new Webhook(secret).verify(body, headers)).toMatchObject({ data: { incident: { id: incident.id } } });
    await eventually(() => expect(JSON.stringify(receiver.messages('/slack'))).toContain('public-ip-overwrite'));

    await cluster.push('multicloud-fixed');
    expect(await cluster.health()).toMatchObject({ status: 'healthy' });
    await eventually(() => expect(types()).toEqual(['incident.opened', 'incident.resolved']));
  });

  it('acknowledges an incident once, and traces its broken path', async () => {
    const { call } = await newOrg(service);
    const cluster = await addCluster(service, call, 'lost');
    await cluster.push('routes-lost');
    await cluster.health();
    const [{ id, finding }] = (await call('GET', '/v1/incidents?cluster=lost')).body.data;

    const acknowledge = async (method: string) => (await call(method, `/v1/incidents/${id}/acknowledge`)).body;
    const acknowledged = await acknowledge('POST');
    expect(acknowledged.acknowledgedBy).toMatchObject({ type: 'key', name: 'admin' });
    expect(await acknowledge('POST')).toEqual(acknowledged);
    expect((await acknowledge('DELETE')).acknowledgedAt).toBeNull();

    const { from, to } = finding.impact.examples.find(({ kind }) => kind === 'pod');
    expect((await call('GET', `/v1/clusters/lost/trace?from=${from}&to=${to}`)).body.hops).not.toHaveLength(0);
    expect((await call('GET', `/v1/clusters/lost/trace?from=${from}&to=nowhere`)).body.code).toBe('not-found');
  });

  it('evaluates each capture at its own time, however quickly they come', async () => {
    const { call } = await newOrg(service);
    const cluster = await addCluster(service, call, 'quick');
    const start = Date.now() - 3 * HOUR;
    await cluster.push('multicloud-fixed', start);
    await cluster.push('multicloud', start + HOUR);
    await cluster.push('multicloud-fixed', start + 2 * HOUR);

    expect(await cluster.health()).toMatchObject({ status: 'healthy', evaluatedAt: iso(start + 2 * HOUR) });
    expect((await call('GET', '/v1/incidents')).body.data).toMatchObject([
      { openedAt: iso(start + HOUR), resolvedAt: iso(start + 2 * HOUR) },
    ]);
    const at = async (part: string, time: number) =>
      (await call('GET', `/v1/clusters/quick/${part}?at=${iso(time)}`)).body;
    expect((await at('health', start + HOUR / 2)).status).toBe('healthy');
    expect((await at('health', start + 1.5 * HOUR)).status).toBe('broken');
    expect((await at('matrix', start + 1.5 * HOUR)).cells).toContainEqual(
      expect.objectContaining({ kind: 'pod', result: 'fail' }),
    );
    expect((await at('nodes', start)).data.map(({ reporting }) => reporting)).toEqual(['fresh', 'fresh', 'fresh']);
    expect(await at('nodes', start - 1)).toMatchObject({ code: 'time-not-kept', from: iso(start) });
  });

  it('plans probes for live nodes, notices their silence, and resolves when they are back', async () => {
    const { call, types } = await orgWithWebhook('/live');
    const cluster = await addCluster(service, call, 'live', { grace: { silentSeconds: 4, confirmSeconds: 0 } });
    const nodes = [new TestReporter('a'), new TestReporter('b')];
    for (const [index, node] of nodes.entries()) {
      await cluster.report(
        node.change({ probe: [{ running: true, podAddresses: [`10.42.${index}.2`], hostPort: 9787 }] }),
      );
    }
    const everyoneReports = async () => (await Promise.all(nodes.map((node) => cluster.report(node.quiet()))))[0].body;
    await eventually(async () =>
      expect((await everyoneReports()).plan.peers).toMatchObject([{ node: 'b', podAddresses: ['10.42.1.2'] }]),
    );

    await eventually(() => expect(receiver.messages('/live')[0].data.incident.finding.rule).toBe('reporter-silent'));
    await eventually(async () => {
      await everyoneReports();
      expect(types()).toContain('incident.resolved');
    });
    await call('DELETE', '/v1/clusters/live');
  });

  it("resolves a deleted cluster's incidents, and ends its token", async () => {
    const { call, types } = await orgWithWebhook('/deleted');
    const cluster = await addCluster(service, call, 'doomed');
    await cluster.push('multicloud');
    await cluster.health();

    expect((await call('DELETE', '/v1/clusters/doomed')).status).toBe(204);
    await eventually(() => expect(types()).toEqual(['incident.opened', 'incident.resolved']));
    expect((await cluster.report(new TestReporter('a').quiet())).status).toBe(401);
  });

  it('loses nothing to kill -9 just after an acknowledgement, with the receiver down', async () => {
    const { call, types } = await orgWithWebhook('/crash');
    const cluster = await addCluster(service, call, 'crash');
    receiver.status = 503;
    await cluster.push('multicloud');
    await cluster.push('multicloud-fixed');
    await service.stop('SIGKILL');

    receiver.status = 200;
    await service.start();
    await eventually(() => expect(types()).toEqual(['incident.opened', 'incident.resolved']));
  });

  it('has logged no fault and no secret, and stops cleanly', async () => {
    expect(await service.stop()).toEqual(service.processes.map(() => 0));
    expect(service.logs()).not.toMatch(/"level":"error"|pp[kt]_[0-9a-f]{20}|whsec_|for-the-tests/);
  });
});
