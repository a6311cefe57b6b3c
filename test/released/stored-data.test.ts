// Upgrades the database of a4f552d in the middle of an incident, and lets that release's reporters carry on.
// The cases of a suite are one story, and run in order.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { describeInBothModes } from '../support/service.ts';
import { lostFields } from './contract.ts';
import { type Recording, readFixture } from './recording.ts';
import { openUpgraded, type Upgraded } from './upgraded.ts';

const recording: Recording = JSON.parse(readFixture('recording.json'));
const { dumpedAt, keys, tokens, answers, reports } = recording;

/** Today's engine works these out from the stored facts, so their values may be corrected ones. */
const WORKED_OUT = /\/(rules|risks|matrix|nodes|trace|diff|gate|changes|upgrades|performance)\b/;
const TICK_MS = 2000;

const answerTo = (path) => answers.find((answer) => answer.key === 'admin' && answer.path === path).reply;
const storedIncident = (name) =>
  answerTo('/v1/incidents').data.find(({ cluster, status }) => cluster.name === name && status === 'open');

/** A request is itself a use of its key. */
const withoutLastUse = (reply) =>
  JSON.parse(JSON.stringify(reply), (key, value) => (['lastUsedAt', 'requestId'].includes(key) ? undefined : value));

function sentSinceDump(notices, path) {
  return notices.filter((notice) => notice.path === path && notice.at >= dumpedAt).map(({ body }) => JSON.parse(body));
}

describeInBothModes('data stored by a4f552d', (mode) => {
  let service: Upgraded;
  beforeAll(async () => {
    service = await openUpgraded(mode, recording);
  });
  afterAll(() => service?.close());

  const get = async (path) => (await service.request(keys.admin, path)).reply;
  const hooksOf = (name, path = '/hook') =>
    sentSinceDump(service.notices, path).filter(({ data }) => data.cluster.name === name);
  const told = (hooks) => hooks.map(({ type, data }) => [type, data.incident.id]);

  /** Sends each report at its own time. The workers run every few seconds, and each report must fare as it did. */
  async function replay(sent, tokenOf, shift = 0) {
    let workedAt = 0;
    for (const report of sent) {
      const at = report.at + shift;
      if (at - workedAt >= TICK_MS) {
        await service.workAt(at);
        workedAt = at;
      }
      const { status, reply } = await service.send({ ...report, at }, tokenOf(report));
      // Whether chunks are missing depends on which of two reporters came first.
      if (report.status === 409) expect([200, 409]).toContain(status);
      else expect({ status, reply }).toMatchObject({ status: 200, reply: { nextReportSeconds: expect.any(Number) } });
    }
    await service.workAt(service.clock.now + TICK_MS);
  }

  if (mode === 'embedded') {
    it('is in a format that PGlite still opens', () => {
      expect(readFileSync(join(service.dataDir, 'database/PG_VERSION'), 'utf8').trim()).toBe(recording.embeddedVersion);
    });
  }

  it('gives each key the answers that the release gave', async () => {
    for (const { key, path, status, reply } of answers.filter(({ path }) => path.startsWith('/v1/'))) {
      const today = await service.request(keys[key], path);
      expect.soft(today.status, `${key} ${path}`).toBe(status);
      if (WORKED_OUT.test(path)) expect.soft(lostFields(reply, today.reply), path).toEqual([]);
      else expect.soft(today.reply, `${key} ${path}`).toMatchObject(withoutLastUse(reply));
    }
  });

  it("has every node's facts, and every upgrade", async () => {
    for (const { path, reply } of answers.filter(({ path }) => path.includes('/nodes/'))) {
      expect(Object.keys(reply.facts).length).toBeGreaterThan(3);
      expect((await get(path)).facts).toMatchObject(reply.facts);
    }
    for (const path of ['/v1/clusters/prod/upgrades', '/v1/clusters/metal/upgrades']) {
      expect(answerTo(path).data.map(({ verdict }) => verdict)).toContain('regressed');
      expect(await get(path)).toMatchObject(answerTo(path));
    }
  });

  it("decrypts every channel's secrets", () => {
    expect(service.destinations).toMatchObject(recording.destinations);
  });

  it('still refuses a revoked token', async () => {
    expect((await service.send(reports[0], recording.revokedToken)).status).toBe(401);
  });

  it('takes the reports that follow, with the old tokens', async () => {
    await replay(
      reports.filter(({ at }) => at >= dumpedAt),
      ({ cluster }) => tokens[cluster],
    );
  });

  it.each(['prod', 'edge'])(
    'carries on the open incident of %s without a second alert, and resolves it',
    async (name) => {
      const { id } = storedIncident(name);
      expect(told(hooksOf(name))).toEqual([['incident.resolved', id]]);
      expect((await get(`/v1/incidents?cluster=${name}`)).data[0]).toMatchObject({ id, status: 'resolved' });
      expect((await get(`/v1/clusters/${name}`)).status).toBe('healthy');
    },
  );

  it('ends the grace period that had begun, neither early nor after starting it again', async () => {
    const asReleased = sentSinceDump(recording.notices, '/hook').find(({ data }) => data.cluster.name === 'staging');
    const hooks = hooksOf('staging');
    expect(hooks.map(({ type }) => type)).toEqual(['incident.opened', 'incident.resolved']);
    expect(hooks[0].data.incident.finding.rule).toBe(asReleased.data.incident.finding.rule);
    // About 25 s of the wait had passed at the dump.
    expect(Math.abs(Date.parse(hooks[0].timestamp) - Date.parse(asReleased.timestamp))).toBeLessThan(10_000);
  });

  it('keeps a silenced incident quiet', async () => {
    expect(await get(`/v1/incidents/${storedIncident('metal').id}`)).toMatchObject({
      status: 'open',
      silenced: { by: [expect.any(String)] },
    });
    expect(hooksOf('metal')).toEqual([]);
  });

  it('sends the delivery that was waiting', () => {
    const { id } = storedIncident('prod');
    expect(told(hooksOf('prod', '/late'))).toEqual([
      ['incident.opened', id],
      ['incident.resolved', id],
    ]);
  });

  it('resolves the incident in the same Slack thread and PagerDuty alert', () => {
    for (const [path, field] of [
      ['/bot/chat.postMessage', 'thread_ts'],
      ['/pager/v2/enqueue', 'dedup_key'],
    ]) {
      const [asReleased] = sentSinceDump(recording.notices, path).map((body) => body[field]);
      expect(asReleased).toBeDefined();
      expect(sentSinceDump(service.notices, path).map((body) => body[field])).toEqual([asReleased]);
    }
  });

  it('sends webhooks that have every field, signed with the stored secret', () => {
    expect(lostFields(sentSinceDump(recording.notices, '/hook'), sentSinceDump(service.notices, '/hook'))).toEqual([]);
    const { body, headers } = service.notices.find(({ path }) => path === '/hook');
    const sentAt = new Date(Number(headers['webhook-timestamp']) * 1000);
    const signature = new Webhook(recording.destinations.hook.secret).sign(headers['webhook-id'], sentAt, body);
    expect(headers['webhook-signature'].split(' ')).toContain(signature);
  });

  it('gives a node that has lost its probe plan the plan that the release gave', async () => {
    const ofNode = reports.filter(({ cluster, body }) => cluster === 'prod' && JSON.parse(body).node === 'node-1');
    const { id: _, ...plan } = ofNode.findLast(({ reply }) => reply.plan).reply.plan;
    const last = ofNode.at(-1);
    const body = JSON.stringify({ ...JSON.parse(last.body), planId: undefined });
    expect(plan.peers).toHaveLength(2);
    expect((await service.send({ ...last, body }, tokens.prod)).reply.plan).toMatchObject(plan);
  });

  it("names the same faults when the release's reporters are installed afresh", async () => {
    const body = JSON.stringify({ name: 'fresh' });
    const { token } = (await service.request(keys.admin, '/v1/clusters', { method: 'POST', body })).reply;
    const sent = reports.filter(({ cluster }) => cluster === 'prod');
    await replay(sent, () => token, service.clock.now - sent[0].at);

    const faultsOf = async (name) =>
      (await get(`/v1/incidents?cluster=${name}`)).data.map(({ status, finding, upgrade }) => [
        status,
        finding.rule,
        finding.nodes,
        upgrade?.nodes,
      ]);
    expect(await faultsOf('fresh')).toEqual([
      ['resolved', 'host-firewall-drop', ['node-3'], undefined],
      ['resolved', 'forwarding-off', ['node-2'], ['node-2']],
    ]);
  });
});
