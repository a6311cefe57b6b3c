// Exceptions, archiving, routing, the fleet file and availability, through the API and the workers in this process.
import { afterAll, describe, expect, it } from 'vitest';
import { exceptionEndsHandler } from '../../workers/src/housekeep/exceptions.ts';
import { retentionHandler } from '../../workers/src/housekeep/retention.ts';
import { notifyHandlers } from '../../workers/src/notify/index.ts';
import { DAY, HOUR, iso, MINUTE, openTestService } from '../../workers/src/testing/index.ts';
import { startReceiver } from '../support/receiver.ts';

const service = await openTestService({ PODPATH_ALLOW_PRIVATE_WEBHOOKS: 'true' });
const receiver = await startReceiver();
afterAll(() => Promise.all([service.close(), receiver.close()]));

const { clock, services, newCluster, newOrg, work } = service;
const RULE = 'endpoint-unreachable';
const hook = (name: string, filter = {}) => ({ name, type: 'webhook', url: `${receiver.url}/${name}`, filter });

async function runDue(...handlers) {
  for (const handler of handlers) for (const { key } of await handler.due(100)) await work(handler, key);
}

/** Routes what has happened, and returns each message as `channel kind`. */
async function messagesOf({ call }) {
  await runDue(notifyHandlers(services).find(({ kind }) => kind === 'notify'));
  return (await call('GET', '/v1/deliveries')).body.data.map(({ channel, kind }) => `${channel.name} ${kind}`).sort();
}

async function brokenCluster(org?, name = 'prod') {
  const cluster = await newCluster(name, org);
  await cluster.push('multicloud', clock.now - MINUTE);
  const { findings } = await cluster.get('health');
  return { ...cluster, nodes: findings[0].nodes };
}

async function adminOf(org, clusterLabels) {
  return service.as((await org.call('POST', '/v1/keys', { role: 'admin', clusterLabels })).body.key);
}

describe('an exception', () => {
  it('closes the incident, leaves the finding in sight, and alerts again at its end', async () => {
    const cluster = await brokenCluster();
    const spec = { cluster: 'prod', rule: RULE, nodes: cluster.nodes, reason: 'moving', endsAt: iso(clock.now + HOUR) };
    expect((await cluster.call('POST', '/v1/exceptions', spec)).body).toMatchObject({
      owner: 'admin',
      status: 'active',
    });
    await cluster.evaluate();
    expect(await cluster.get('health')).toMatchObject({
      status: 'healthy',
      findings: [{ accepted: { reason: 'moving' } }],
    });
    expect(await cluster.incidents()).toMatchObject([{ status: 'resolved', closedAs: 'accepted' }]);
    expect((await cluster.call('GET', '/v1/metrics')).body).not.toContain(RULE);

    clock.now += HOUR;
    await runDue(exceptionEndsHandler(services));
    await cluster.evaluate();
    expect((await cluster.get('health')).status).toBe('broken');
    expect((await cluster.incidents()).map(({ status }) => status).sort()).toEqual(['open', 'resolved']);
  });

  it("follows a cluster's labels, and never reaches another organisation", async () => {
    const [cluster, stranger] = [await brokenCluster(), await brokenCluster()];
    const statusWith = async ({ call, evaluate, get }, labels) => {
      await call('PATCH', '/v1/clusters/prod', { labels });
      await evaluate();
      return (await get('health')).status;
    };
    const put = () =>
      cluster.call('PUT', '/v1/exceptions/lab', { labels: { env: 'lab' }, rule: RULE, reason: 'a lab' });
    expect([(await put()).status, (await put()).status]).toEqual([201, 200]);
    expect((await cluster.call('GET', '/v1/audit?action=exception')).body.data).toHaveLength(1);
    expect(await statusWith(cluster, { env: 'lab', team: 'net' })).toBe('healthy');
    expect(await statusWith(stranger, { env: 'lab' })).toBe('broken');
    expect(await statusWith(cluster, { env: 'prod' })).toBe('broken');
  });
});

it('archives a cluster: its name is free, its token ends, and its incidents stay', async () => {
  const org = await newOrg();
  await org.call('POST', '/v1/channels', hook('ops'));
  const blue = await brokenCluster(org);
  expect((await org.call('POST', '/v1/clusters/prod/archive')).body).toMatchObject({
    status: 'unknown',
    archivedAt: iso(clock.now),
  });
  expect((await blue.send(blue.reporter('a').change({}))).status).toBe(401);
  expect((await org.call('POST', `/v1/clusters/${blue.id}/tokens`, {})).body.code).toBe('conflict');
  expect(await messagesOf(org)).toEqual(['ops opened', 'ops resolved']);

  const green = await newCluster('prod', org);
  clock.now += 10 * MINUTE;
  await blue.evaluate();
  const ids = async (path: string) => (await org.call('GET', path)).body.data.map((row) => (row.cluster ?? row).id);
  expect([await ids('/v1/clusters'), await ids('/v1/clusters?archived=true')]).toEqual([[green.id], [blue.id]]);
  expect((await org.call('GET', '/v1/incidents')).body.data).toMatchObject([
    { cluster: { id: blue.id, name: 'prod' }, closedAs: 'cluster-archived' },
  ]);
  const report = `/v1/availability?from=${iso(clock.now - HOUR)}&to=${iso(clock.now)}`;
  const { data } = (await org.call('GET', report)).body;
  expect(data.find(({ cluster }) => cluster.id === blue.id).seconds).toMatchObject({ broken: 60, unknown: 3540 });
  expect((await org.call('DELETE', `/v1/clusters/${blue.id}`)).status).toBe(204);
  expect(await ids(report)).toEqual([green.id]);
});

describe('routing', () => {
  it('tells those whom it said it would, and warns of a cluster that nobody covers', async () => {
    const org = await newOrg();
    await org.call('POST', '/v1/channels', hook('prod-only', { clusters: ['prod'], severities: ['critical'] }));
    expect((await org.call('POST', '/v1/clusters', { name: 'lab' })).body.warnings).toEqual([
      expect.stringContaining('No channel covers lab'),
    ]);
    await org.call('POST', '/v1/channels', hook('rest', { fallback: true, exclude: { clusters: ['lab'] } }));
    await brokenCluster(org, 'prod');
    await brokenCluster(org, 'edge');
    const { data, warnings } = (await org.call('GET', '/v1/routing')).body;
    const told = data.map(({ cluster, channels }) => [
      cluster.name,
      ...channels.map(({ name, severities }) => `${name} ${severities}`),
    ]);
    expect(told).toEqual([['edge', 'rest critical,warning'], ['lab'], ['prod', 'prod-only critical', 'rest warning']]);
    expect(warnings).toEqual([expect.stringContaining('No channel covers lab,')]);
    expect(await messagesOf(org)).toEqual(['prod-only opened', 'rest opened']);
  });

  it('accepts a mistyped rule, and names the nearest', async () => {
    const { status, body } = await (await newOrg()).call('POST', '/v1/channels', hook('typo', { rules: ['dns-donw'] }));
    expect([status, body.warnings]).toEqual([201, ['There is no rule "dns-donw". Did you mean "dns-down"?']]);
  });

  it("keeps what a team's admin makes to the team's clusters", async () => {
    const org = await newOrg();
    const team = await adminOf(org, { team: 'apps' });
    await brokenCluster(org);
    expect((await team('POST', '/v1/channels', hook('apps'))).body.filter).toEqual({ labels: { team: 'apps' } });
    expect((await team('PATCH', '/v1/channels/apps', { filter: { clusters: ['prod'] } })).body.filter.labels).toEqual({
      team: 'apps',
    });
    expect((await team('PUT', '/v1/channels/apps', hook('apps', { labels: { team: 'net' } }))).status).toBe(403);
    expect(await messagesOf(org)).toEqual([]);
    const accept = (scope) => team('POST', '/v1/exceptions', { ...scope, rule: RULE, reason: 'ours' });
    expect((await accept({ cluster: 'prod' })).status).toBe(404);
    expect((await accept({ labels: { env: 'lab' } })).body.labels).toEqual({ env: 'lab', team: 'apps' });
    await team('POST', '/v1/fleet', { clusters: [], channels: [], prune: true });
    expect((await org.call('GET', '/v1/fleet')).body).toMatchObject({ clusters: [{ name: 'prod' }], channels: [] });
  });
});

describe('a fleet', () => {
  const fleet = {
    clusters: [{ name: 'prod', labels: { env: 'prod' }, tokenHash: 'a'.repeat(64) }, { name: 'lab' }],
    channels: [hook('ops')],
    exceptions: [{ name: 'lab-mtu', cluster: 'lab', rule: 'mtu-mismatch', reason: 'known' }],
  };

  it('is applied whole or not at all, once, and loses nothing without prune', async () => {
    const { call } = await newOrg();
    const apply = async (body) =>
      (await call('POST', '/v1/fleet', body)).body.changes.map(({ action, name, fields, secret }) =>
        [action, name, action === 'update' && fields.map(({ field }) => field), secret && 'with a secret']
          .filter(Boolean)
          .join(' '),
      );
    const auditLength = async () => (await call('GET', '/v1/audit')).body.data.length;
    const atFirst = await auditLength();
    const bad = await call('POST', '/v1/fleet', { ...fleet, exceptions: [{ ...fleet.exceptions[0], cluster: 'lba' }] });
    expect(bad.body.errors).toEqual([{ field: 'body.exceptions.0', message: 'There is no cluster lba.' }]);
    expect(await apply({ ...fleet, dryRun: true })).toEqual([
      'create lab',
      'create prod',
      'create ops',
      'create lab-mtu',
    ]);
    expect(await auditLength()).toBe(atFirst);

    expect(await apply(fleet)).toEqual([
      'create lab with a secret',
      'create prod',
      'create ops with a secret',
      'create lab-mtu',
    ]);
    const applied = await auditLength();
    expect([await apply(fleet), await apply({ clusters: [] }), await apply({ prune: true })]).toEqual([[], [], []]);
    expect(await auditLength()).toBe(applied);
    expect(JSON.stringify((await call('GET', '/v1/fleet')).body)).not.toMatch(/127\.0\.0\.1|whsec|aaaa/);

    const changed = {
      clusters: [{ name: 'prod', tokenHash: 'b'.repeat(64) }],
      channels: [{ ...hook('ops'), url: `${receiver.url}/new` }],
    };
    expect(await apply({ ...changed, prune: true })).toEqual([
      'update prod labels,tokenHash',
      'archive lab',
      'update ops destination',
      'delete lab-mtu',
    ]);
  });
});

describe('availability', () => {
  it("matches a history worked out by hand, across a month's end and gaps, also once that is pruned", async () => {
    const time = (text: string) => Date.parse(`${text.startsWith('23') ? '2031-01-31' : '2031-02-01'}T${text}Z`);
    clock.now = time('23:50:00');
    const cluster = await newCluster();
    const nodes = { a: cluster.reporter('a'), b: cluster.reporter('b') };
    const routes = [{ destination: '0.0.0.0/0', gateway: '192.168.0.1', device: 'eth0' }];
    async function probe(result: string) {
      for (const [name, node] of Object.entries(nodes)) {
        await cluster.send(node.change({ routes, probes: [{ kind: 'pod', to: name === 'a' ? 'b' : 'a', result }] }));
      }
      await cluster.evaluate();
    }
    async function passUntil(end: string, { reporting = true } = {}) {
      while (clock.now < time(end)) {
        clock.now += 20_000;
        for (const node of reporting ? Object.values(nodes) : []) await cluster.send(node.quiet());
        await cluster.evaluate();
      }
    }

    await probe('ok');
    await passUntil('23:56:00');
    // The fault is confirmed by the next reports, at 23:56:20.
    await probe('fail');
    await passUntil('23:58:00');
    await cluster.call('POST', `/v1/incidents/${(await cluster.incidents())[0].id}/acknowledge`);
    await passUntil('00:02:00');
    await probe('ok');
    await passUntil('00:03:00');
    // The reporters pause. Their facts are stale 100 s later, at 00:04:40.
    await passUntil('00:06:00', { reporting: false });
    await probe('ok');
    // The whole service stops. Its next evaluation was due at 00:07:40.
    clock.now = time('00:20:00');
    await probe('ok');
    await passUntil('00:21:00');

    async function expectBothMonths() {
      const figures = async (from: string, to: string) =>
        (await cluster.call('GET', `/v1/availability?from=${from}&to=${to}`)).body.data[0];
      expect(await figures('2031-01-01T00:00:00Z', '2031-02-01T00:00:00Z')).toMatchObject({
        seconds: { healthy: 360, degraded: 0, broken: 220, unknown: 31 * 86_400 - 580 },
        incidents: { opened: 1, acknowledged: 1, resolved: 1 },
        meanSecondsToAcknowledge: 100,
        meanSecondsToResolve: 340,
        causes: [{ rule: 'unexplained-loss', incidents: 1 }],
      });
      expect(await figures('2031-02-01T00:00:00Z', '2031-02-01T00:21:00Z')).toMatchObject({
        seconds: { healthy: 160 + 100 + 60, degraded: 0, broken: 120, unknown: 80 + 740 },
        incidents: { opened: 0 },
      });
      return figures;
    }
    await expectBothMonths();
    clock.now += 40 * DAY;
    await work(retentionHandler(services), cluster.id);
    const figures = await expectBothMonths();
    // Nothing has evaluated it since, so its last status holds only until the evaluation that was due.
    expect((await figures('2031-02-01T00:21:00Z', iso(clock.now))).seconds.healthy).toBeLessThanOrEqual(100);

    await cluster.evaluate();
    clock.now += 400 * DAY;
    await work(retentionHandler(services), cluster.id);
    expect((await figures('2031-01-01T00:00:00Z', '2031-03-01T00:00:00Z')).seconds).toMatchObject({
      healthy: 0,
      broken: 0,
    });
  });

  it('lets a capture speak for a day at most', async () => {
    const cluster = await brokenCluster();
    const from = iso(clock.now - MINUTE);
    for (const days of [3, 40]) {
      clock.now += days * DAY;
      await work(retentionHandler(services), cluster.id);
      expect(
        (await cluster.call('GET', `/v1/availability?from=${from}&to=${iso(clock.now)}`)).body.data[0].seconds.broken,
      ).toBe(86_400);
    }
  });
});
