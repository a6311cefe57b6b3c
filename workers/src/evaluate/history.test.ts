import { incidentEvents } from '@podpath/store';
import { eq } from 'drizzle-orm';
import { afterAll, describe, expect, it } from 'vitest';
import { replayHandler } from '../replay/handler.ts';
import { DAY, HOUR, iso, openTestService } from '../testing/index.ts';

const { clock, services, close, newCluster, newOrg, work, job } = await openTestService();
afterAll(close);

const [BEFORE, CLEAN, REGRESSED] = ['upgrade-os-1-before', 'upgrade-os-2-clean', 'upgrade-os-3-regressed'];
const start = clock.now - 5 * HOUR;
const hour = (count: number) => iso(start + count * HOUR);

/** The captures are an hour apart, and are pushed in the given order. */
async function pushed(captures: string[], order = [...captures.keys()], name = 'prod', org = undefined) {
  const cluster = await newCluster(name, org);
  for (const index of order) await cluster.push(captures[index], start + index * HOUR);
  return cluster;
}

const eventsOf = ({ ctx }) =>
  services.db.select().from(incidentEvents).where(eq(incidentEvents.orgId, ctx.orgId)).orderBy(incidentEvents.position);

describe('captures', async () => {
  const org = await newOrg();
  const prod = await pushed([BEFORE, CLEAN, REGRESSED], undefined, 'prod', org);
  const verdicts = async ({ get }) => (await get('upgrades')).data.map(({ incidents, ...upgrade }) => upgrade);

  it('give the same upgrades and blame in reverse order, and the late blame is told of', async () => {
    const reversed = await pushed([BEFORE, CLEAN, REGRESSED], [2, 1, 0]);
    expect(await verdicts(reversed)).toEqual(await verdicts(prod));
    const [[expected], [incident]] = [await prod.incidents(), await reversed.incidents()];
    expect(incident.changes).toEqual(expected.changes);
    expect(await eventsOf(reversed)).toMatchObject([
      { type: 'incident.opened', blame: { upgrade: null } },
      { type: 'incident.updated', notify: true, blame: { upgrade: { id: expected.upgrade.id } } },
    ]);
  });

  it('show a regression that was rolled back before its capture arrived', async () => {
    const late = await pushed([CLEAN, REGRESSED, CLEAN], [0, 2, 1]);
    expect((await verdicts(late)).map(({ verdict, changes }) => [verdict, changes[1].to])).toEqual([
      ['clean', 'Ubuntu 20.04.6 LTS'],
      ['regressed', 'Ubuntu 22.04.5 LTS'],
    ]);
    expect(await late.incidents()).toEqual([]);
  });

  it('forget what a capture said once it is pushed again for the same time', async () => {
    const cluster = await pushed([BEFORE, CLEAN]);
    await cluster.push(BEFORE, start + HOUR);
    expect(await verdicts(cluster)).toEqual([]);
  });

  it('list the same changes however small the pages are', async () => {
    const { data: all } = await prod.get('changes');
    const paged = [];
    for (
      let page = await prod.get('changes?limit=3');
      ;
      page = await prod.get(`changes?limit=3&cursor=${page.nextCursor}`)
    ) {
      paged.push(...page.data);
      if (!page.nextCursor) break;
    }
    expect(paged).toEqual(all);
    expect((await prod.get(`changes?from=${hour(-24)}`)).data).toEqual(all);
    expect(all.map(({ text }) => text)).toContain('health changed from healthy to broken (vtep-mac-mismatch)');
    expect((await prod.get(`changes?node=prod-1&to=${hour(1)}`)).data).toEqual([
      {
        at: hour(1),
        node: 'prod-1',
        fact: 'nodes',
        text: 'node prod-1: kubelet changed from v1.31.4+k3s1 to v1.31.5+k3s1',
      },
    ]);
  });

  it.each([
    [`diff?from=${hour(2)}&to=${hour(1)}`, 'invalid-request'],
    [`changes?from=${hour(2)}&to=${hour(1)}`, 'invalid-request'],
    [`diff?from=${hour(-1)}`, 'time-not-kept'],
    [`changes?to=${hour(50)}`, 'time-not-kept'],
  ])('refuse a bad range, and say what is kept (%#)', async (path, code) => {
    expect(await prod.get(path)).toMatchObject({ code, from: hour(0), detail: expect.stringContaining(hour(0)) });
  });

  it('are replayed with progress, and without an alert', async () => {
    const events = await eventsOf(prod);
    const { status, body } = await prod.call('POST', '/v1/clusters/prod/replays', { rule: 'vtep-mac-mismatch' });
    expect([status, body.status, body.progress]).toEqual([202, 'queued', { done: 0, total: 3 }]);
    await replayHandler(services).run(body.id, { ...job, signal: AbortSignal.abort() });
    expect(await prod.get(`replays/${body.id}`)).toMatchObject({ status: 'running', progress: { done: 1 } });
    await work(replayHandler(services), body.id);
    expect(await prod.get(`replays/${body.id}`)).toMatchObject({
      status: 'done',
      findings: [{ nodes: ['prod-3', 'prod-4'], startedAt: hour(2), endedAt: null }],
    });
    expect(await eventsOf(prod)).toEqual(events);
    expect((await prod.call('POST', '/v1/clusters/prod/replays', { rule: 'no-such' })).status).toBe(400);
  });

  it("warn the organisation's like clusters that are next, and nobody else", async () => {
    await pushed([BEFORE], undefined, 'staging', org);
    await pushed([REGRESSED], undefined, 'ahead', org);
    await pushed(['host-gw'], undefined, 'unlike', org);
    const stranger = await pushed([BEFORE]);
    expect((await org.call('GET', '/v1/risks')).body.data).toMatchObject([
      {
        cluster: { name: 'staging' },
        regressedCluster: { name: 'prod' },
        rules: ['vtep-mac-mismatch'],
        preconditions: ['flannel (vxlan)', 'os Ubuntu 20.04.6 LTS'],
      },
    ]);
    expect((await stranger.call('GET', '/v1/risks')).body.data).toEqual([]);
  });

  it('come a page at a time, each with its whole upgrade', async () => {
    const own = await newOrg();
    await pushed([BEFORE, REGRESSED], undefined, 'prod', own);
    for (const name of ['b', 'a-2', 'a']) await pushed([BEFORE], undefined, name, own);
    const first = (await own.call('GET', '/v1/risks?limit=2')).body;
    const second = (await own.call('GET', `/v1/risks?limit=2&cursor=${first.nextCursor}`)).body;

    expect([first, second].map(({ data }) => data.map(({ cluster }) => cluster.name))).toEqual([['a', 'a-2'], ['b']]);
    expect(second.nextCursor).toBeNull();
    expect((await own.call('GET', '/v1/clusters/prod/upgrades')).body.data).toContainEqual(second.data[0].upgrade);
  });

  it('go on warning once their cluster is archived, and warn no archived cluster', async () => {
    const risks = async () => (await org.call('GET', '/v1/risks')).body.data;
    await org.call('POST', '/v1/clusters/prod/archive');
    expect(await risks()).toMatchObject([{ cluster: { name: 'staging' }, regressedCluster: { name: 'prod' } }]);
    await org.call('POST', '/v1/clusters/staging/archive');
    expect(await risks()).toEqual([]);
  });
});

describe('a live cluster', () => {
  const NAMES = ['a', 'b', 'c'];
  const probesOf = (node: string, broken?: string) =>
    NAMES.filter((to) => to !== node).map((to) => ({
      kind: 'pod',
      to,
      result: [node, to].includes(broken) ? 'fail' : 'ok',
    }));
  const forwarding = (value: string) => [{ key: 'net.ipv4.ip_forward', value }];

  async function live() {
    const cluster = await newCluster();
    const kubernetes = cluster.reporter();
    const nodes = Object.fromEntries(NAMES.map((name) => [name, cluster.reporter(name)]));
    const setKernels = async (kernels: Record<string, string>) => {
      const kubeNode = (name: string, index: number) => ({
        name,
        ready: true,
        internalIps: [`192.168.0.${index + 1}`],
        externalIps: [],
        podCidrs: [`10.244.${index}.0/24`],
        versions: { kubelet: 'v1.33.1', kernel: kernels[name] ?? '6.1.0' },
      });
      await cluster.send(kubernetes.change({ nodes: NAMES.map(kubeNode) }));
      await cluster.evaluate();
    };
    const wait = async (seconds: number) => {
      clock.now += seconds * 1000;
      for (const reporter of [kubernetes, ...Object.values(nodes)]) await cluster.send(reporter.quiet());
      await cluster.evaluate();
    };
    const breakNode = async (broken: string) => {
      await cluster.send(nodes[broken].change({ sysctls: forwarding('0') }));
      for (const name of NAMES) await cluster.send(nodes[name].change({ probes: probesOf(name, broken) }));
      await cluster.evaluate();
      for (const seconds of [10, 10]) await wait(seconds);
    };
    for (const [index, name] of NAMES.entries()) {
      const routes = [{ destination: '0.0.0.0/0', gateway: '192.168.0.254', device: 'eth0' }];
      const probe = [{ running: true, podAddresses: [`10.244.${index}.2`], hostPort: 9787 }];
      await cluster.send(nodes[name].change({ routes, probe, probes: probesOf(name), sysctls: forwarding('1') }));
    }
    await setKernels({});
    await wait(30);
    const since = iso(clock.now);
    return { ...cluster, setKernels, wait, breakNode, gate: (more = '') => cluster.get(`gate?since=${since}${more}`) };
  }

  it('clears an upgrade by quiet reports alone, and never by stale ones', async () => {
    const { setKernels, wait, gate, get, evaluate } = await live();
    expect(await gate()).toMatchObject({ verdict: 'cannot-tell', reason: expect.stringContaining('No version') });
    await setKernels({ a: '6.8.0' });
    expect(await gate()).toMatchObject({ pending: true, waitingFor: ['a'], upgrades: [{ verdict: 'in-progress' }] });
    await wait(20);
    expect((await get('upgrades')).data).toMatchObject([{ verdict: 'clean', nodes: ['a'] }]);
    expect((await gate()).verdict).toBe('clean');
    expect((await gate('&node=b')).verdict).toBe('clean');
    expect(await gate(`&node=b&probedAfter=${iso(clock.now)}`)).toMatchObject({
      verdict: 'cannot-tell',
      waitingFor: ['b'],
    });

    clock.now += DAY;
    await evaluate();
    expect([(await gate()).verdict, (await gate('&node=a')).verdict]).toEqual(['cannot-tell', 'cannot-tell']);
  });

  it('opens an incident with its upgrade and the change that matters', async () => {
    const cluster = await live();
    await cluster.setKernels({ a: '6.8.0' });
    await cluster.breakNode('a');
    const [{ type, blame }] = await eventsOf(cluster);
    expect([type, blame.upgrade.changes]).toEqual([
      'incident.opened',
      [{ component: 'kernel', from: '6.1.0', to: '6.8.0' }],
    ]);
    expect(blame.changes).toMatchObject([{ text: 'sysctl net.ipv4.ip_forward on a: value changed from 1 to 0' }]);
    expect([(await cluster.gate()).verdict, (await cluster.gate('&node=a')).verdict]).toEqual([
      'regressed',
      'regressed',
    ]);
  });

  it('shows the last relevant change where no upgrade is to blame, and then cannot tell', async () => {
    const { setKernels, wait, breakNode, incidents, gate } = await live();
    await setKernels({ a: '6.8.0' });
    await wait(20);
    await breakNode('b');
    expect(await incidents()).toMatchObject([{ upgrade: null, changes: [{ node: 'b', fact: 'sysctls' }] }]);
    expect(await gate()).toMatchObject({
      verdict: 'cannot-tell',
      pending: false,
      reason: expect.stringContaining('critical'),
    });
  });

  it('takes the blame back when the other nodes get the upgrade and stay well', async () => {
    const { setKernels, wait, breakNode, incidents } = await live();
    await setKernels({ a: '6.8.0' });
    await wait(20);
    await wait(20);
    await breakNode('a');
    expect((await incidents())[0].upgrade).not.toBeNull();
    await setKernels({ a: '6.8.0', b: '6.8.0', c: '6.8.0' });
    await wait(20);
    expect((await incidents())[0].upgrade).toBeNull();
  });
});
