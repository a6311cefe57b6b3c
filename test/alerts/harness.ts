// The API and the notify worker in this process, on a clock that the test moves, with loopback receivers.
import { randomUUID } from 'node:crypto';
import { finding, startReceiver } from '@podpath/alerts/testing';
import { openTestApi, type TestApi } from '@podpath/api/testing';
import { createCluster, incidents, recordEvents } from '@podpath/store';
import { eq } from 'drizzle-orm';
import { expect, onTestFinished } from 'vitest';
import { notifyHandlers } from '../../workers/src/notify/index.ts';

export const MINUTE = 60_000;

export const JOB = { signal: new AbortController().signal, wake() {} };

export function openAlertsApi() {
  return openTestApi({ PODPATH_ALLOW_PRIVATE_WEBHOOKS: 'true', PODPATH_PUBLIC_URL: 'https://podpath.example' });
}

/** Writes incidents and their events as the evaluation would. */
export async function openIncident(ctx, cluster, overrides = {}, blame = null) {
  const found = finding(overrides);
  const { rule, severity } = found;
  const times = { openedAt: ctx.now(), updatedAt: ctx.now(), acknowledgedAt: null };
  const incident = { id: randomUUID(), finding: found, blame, ...times };
  const record = (type, event) => recordEvents(ctx, cluster, ctx.now(), [{ type, incident, ...event }]);
  await ctx.db.insert(incidents).values({
    ...incident,
    orgId: ctx.orgId,
    clusterId: cluster.id,
    rule,
    severity,
    tracking: { paths: [], onsets: [] },
  });
  await record('incident.opened');
  return {
    id: incident.id,
    update(changes, { notify = true } = {}) {
      incident.finding = { ...incident.finding, ...changes };
      return record('incident.updated', { notify });
    },
    async resolve() {
      await ctx.db.update(incidents).set({ resolvedAt: ctx.now() }).where(eq(incidents.id, incident.id));
      await record('incident.resolved');
    },
  };
}

/** A new organisation with one cluster. Its channels are removed after the test, so that no other test serves them. */
export async function startScene(api: TestApi) {
  const org = await api.newOrg();
  const handlers = notifyHandlers(api.services);

  async function ok(method, path, body) {
    const reply = await org.call(method, path, body);
    expect(reply.status, JSON.stringify(reply.body)).toBeLessThan(300);
    return reply.body;
  }

  /** Moves the clock on, and does all the work that is then due. */
  async function run(elapsedMs = 0) {
    api.clock.now += elapsedMs;
    for (let busy = true; busy; ) {
      busy = false;
      for (const handler of handlers) {
        const due = await handler.due(100);
        await Promise.all(due.map(({ key }) => handler.run(key, JOB)));
        busy ||= due.length > 0;
      }
    }
  }

  async function addChannel(fields = {}, receiver = undefined) {
    const listener = receiver ?? (await startReceiver());
    const channel = await ok('POST', '/v1/channels', { type: 'webhook', url: listener.url, ...fields });
    const path = `/v1/channels/${channel.id}`;
    onTestFinished(async () => {
      await org.call('DELETE', path);
      await listener.close();
    });
    return {
      ...channel,
      path,
      receiver: listener,
      types: () => listener.requests.map(({ json }) => json.type.replace('incident.', '')),
      ids: () => listener.requests.map(({ headers }) => headers['webhook-id']),
      /** By kind. */
      async deliveries() {
        const { data } = await ok('GET', `/v1/deliveries?channel=${channel.id}`);
        return Object.fromEntries(data.map((delivery) => [delivery.kind, delivery]));
      },
    };
  }

  const addCluster = async (name, labels = {}) => (await createCluster(org.ctx, { name, labels })).cluster;
  const cluster = await addCluster('prod', { env: 'prod' });
  const open = (overrides, blame) => openIncident(org.ctx, cluster, overrides, blame);
  const fromNow = (ms) => new Date(api.clock.now + ms).toISOString();
  return { ...org, handlers, ok, run, addChannel, addCluster, cluster, open, fromNow };
}

export type Scene = Awaited<ReturnType<typeof startScene>>;
