import { LoadWatch } from '@podpath/api/node';
import { claimEvaluation, commitEvaluation, endWait, evaluations, ingestUpSince, revisions } from '@podpath/store';
import { eq } from 'drizzle-orm';
import { afterAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { HOUR, iso, MINUTE, openTestService } from '../testing/index.ts';
import { evaluateHandler } from './handler.ts';
import { evaluateNext } from './judge.ts';

const { clock, services, close, newCluster, job, as } = await openTestService();
afterAll(close);

// The clusters of earlier tests are never due again.
beforeEach(async () => {
  clock.now += HOUR;
  await services.db.delete(evaluations);
  Object.assign(services, { load: { isOverloaded: false } });
});

const handler = evaluateHandler(services, () => 1);
const probes = (to: string, result: string) => ({ probes: [{ kind: 'pod', to, result }] });

async function pair() {
  const cluster = await newCluster();
  const [a, b] = [cluster.reporter('a'), cluster.reporter('b')];
  await cluster.send(a.change(probes('b', 'ok')));
  await cluster.send(b.change(probes('a', 'ok')));
  await cluster.evaluate();
  const due = async () => (await handler.due(100)).find(({ key }) => key === cluster.id);
  return { ...cluster, a, b, due };
}

it('is urgent from the report of a failure until its incident opens', async () => {
  const { id, a, b, send, due, incidents } = await pair();
  await send(a.change({ links: [] }));
  expect((await due()).isUrgent).toBe(false);
  await send(a.change(probes('b', 'fail')));
  await send(b.change(probes('a', 'fail')));
  expect((await due()).isUrgent).toBe(true);

  clock.now = await handler.run(id, job);
  expect([(await due()).isUrgent, handler.isUrgent(id)]).toEqual([true, true]);
  for (const reporter of [a, b]) await send(reporter.quiet());
  await handler.run(id, job);
  await send(a.change({ routes: [] }));
  expect([(await incidents()).length, (await due()).isUrgent, handler.isUrgent(id)]).toEqual([1, false, false]);
});

it('is not urgent because one node after another falls silent, as they do when reports are lost', async () => {
  const { id, a, b, send, evaluate, get } = await pair();
  for (const node of [a, b]) {
    clock.now += 2000;
    await send(node.quiet());
  }
  clock.now += 99_000;
  await evaluate();
  const [{ isConfirming, dueAt }] = await services.db.select().from(evaluations).where(eq(evaluations.clusterId, id));
  expect([(await get('health')).status, dueAt - clock.now, isConfirming]).toEqual(['unknown', 1000, false]);
});

it('stays urgent while the reports that would confirm a first failure are late', async () => {
  const { id, a, b, send, evaluate, incidents } = await pair();
  await send(a.change(probes('b', 'fail')));
  await send(b.change(probes('a', 'fail')));
  await evaluate();
  clock.now += MINUTE;
  await evaluate();
  const [{ isConfirming }] = await services.db.select().from(evaluations).where(eq(evaluations.clusterId, id));
  expect([await incidents(), isConfirming]).toEqual([[], true]);
});

it('lets the burst of reports that a fault begins with share one evaluation', async () => {
  const { id, a, b, send, due } = await pair();
  const run = () => handler.run(id, { ...job, workerId: 'warm' });
  await send(a.change(probes('b', 'fail')));
  await run();
  await send(b.change(probes('a', 'fail')));
  const gapEndsAt = await run();
  expect([gapEndsAt - clock.now, (await due())?.key]).toEqual([400, id]);
  clock.now = gapEndsAt;
  await run();
  expect(await due()).toBeUndefined();
});

it('looks at each of many confirmations less often while it is starved of cores', async () => {
  let slowdown = 1;
  const starved = evaluateHandler(services, () => slowdown);
  const clusters = [await pair(), await pair(), await pair()];
  const run = ({ id }) => starved.run(id, { ...job, workerId: 'warm' });
  for (const cluster of clusters) {
    await cluster.send(cluster.a.change(probes('b', 'fail')));
    await run(cluster);
  }
  expect((await run(clusters[0])) - clock.now).toBe(400);
  slowdown = 4;
  expect((await run(clusters[0])) - clock.now).toBe(1200);
});

describe('once an incident is open', () => {
  const failing = (...peers) => ({ probes: peers.map((to) => ({ kind: 'pod', to, result: 'fail' })) });

  /** Node a reaches neither b nor c, and c has yet to probe a. */
  async function withIncident() {
    const cluster = await newCluster();
    const [a, b, c] = ['a', 'b', 'c'].map((name) => cluster.reporter(name));
    for (const [index, node] of [a, b, c].entries()) {
      const probe = [{ running: true, podAddresses: [`10.0.${index}.2`], hostPort: 9787 }];
      await cluster.send(node.change({ probe, ...[failing('b', 'c'), failing('a'), probes('b', 'ok')][index] }));
    }
    for (let round = 0; round < 3; round++) {
      clock.now += 3 * MINUTE;
      for (const node of [a, b, c]) await cluster.send(node.quiet());
      await cluster.evaluate();
    }
    expect(await cluster.incidents()).not.toEqual([]);
    clock.now += 4000;
    const due = async () => (await handler.due(100)).find(({ key }) => key === cluster.id);
    return { ...cluster, c, due };
  }

  it('lets one more witness of the same failure wait ten seconds', async () => {
    const { c, send, due } = await withIncident();
    await send(c.change(failing('a')));
    expect(await due()).toBeUndefined();
    clock.now += 10_000;
    expect(await due()).toMatchObject({ isUrgent: false, dueAt: clock.now });
  });

  it('ends that wait for a caller who needs the answer', async () => {
    const { id, ctx, c, send, due } = await withIncident();
    await send(c.change(failing('a')));
    await endWait(ctx, id);
    expect(await due()).toMatchObject({ dueAt: clock.now });
  });

  it('lets nothing wait on Lambda, where no worker sweeps', async () => {
    const { c, send, due } = await withIncident();
    Object.assign(services, { load: undefined });
    await send(c.change(failing('a')));
    expect(await due()).toMatchObject({ dueAt: clock.now });
  });

  it.each([
    ['a failure of another kind', { probes: [{ kind: 'host', to: 'a', result: 'fail' }] }, true],
    ['a failure towards another node', failing('a', 'b'), true],
    ['a failure that comes with other changes', { ...failing('a'), links: [] }, true],
    ['a recovery', probes('a', 'ok'), false],
  ])('does not let %s wait, even behind a witness', async (_, facts, isUrgent) => {
    const { c, send, due } = await withIncident();
    await send(c.change(failing('a')));
    await send(c.change(facts));
    expect(await due()).toMatchObject({ isUrgent, dueAt: clock.now });
  });
});

it('finds an urgent cluster behind more than it asks for', async () => {
  const [first, last] = [await pair(), await pair()];
  await first.send(first.a.change({ links: [] }));
  clock.now += 1000;
  await last.send(last.a.change(probes('b', 'fail')));
  expect((await handler.due(1)).map(({ key }) => key)).toEqual([first.id, last.id]);
});

it('does not count a cluster as behind because it changes during every evaluation', async () => {
  const { id, a, send, due } = await pair();
  await send(a.change({ links: [] }));
  for (let minutes = 0; minutes < 3; minutes++) {
    clock.now += MINUTE;
    const lease = await claimEvaluation(services, id);
    const outcome = await evaluateNext(lease, services.states);
    await send(a.change({ sysctls: [{ key: 'net.core.somaxconn', value: String(minutes) }] }));
    await commitEvaluation(lease, outcome);
  }
  expect(clock.now - (await due()).dueAt).toBeLessThan(1000);
});

it('leaves a cluster to the worker that has it in memory, but only for a moment', async () => {
  const { id, a, send, due } = await pair();
  const wake = vi.fn();
  const runAs = (workerId: string) => handler.run(id, { ...job, wake, workerId });
  await send(a.change({ links: [] }));
  await runAs('warm');
  await send(a.change({ routes: [] }));
  await runAs('cold');
  expect(wake.mock.calls).toEqual([['evaluate', id, { workerId: 'warm', isUrgent: false }]]);
  expect(await due()).toBeDefined();
  clock.now += 1000;
  await runAs('cold');
  expect(await due()).toBeUndefined();
});

it('slows quiet reports and says so while the workers are behind, and not for long after', async () => {
  const load = new LoadWatch(services);
  Object.assign(services, { load });
  const clusters = [await pair(), await pair(), await pair(), await pair(), await pair()];
  const [{ a, b, send }] = clusters;
  await send(b.change({ probe: [{ running: true, podAddresses: ['10.0.0.2'], hostPort: 9787 }] }));
  await send(a.change({ probe: [{ running: true, podAddresses: ['10.0.0.1'], hostPort: 9787 }] }));
  await clusters[0].evaluate();
  const afterLooking = async (ms: number) => {
    clock.now += ms;
    await load.look(0, 2500);
    const waits = [];
    // At one second of each cycle, a node's own turn is the usual 25 s away.
    for (const _ of [1, 2]) {
      waits.push((await send(a.quiet())).body.nextReportSeconds);
      clock.now += 1000;
    }
    return [Math.max(...waits) > 25 ? 'longer' : waits[0], (await as()('GET', '/readyz')).body.status];
  };
  for (const cluster of clusters) await cluster.send(cluster.b.change({ links: [] }));
  expect(await afterLooking(4000)).toEqual([25, 'ok']);
  expect(await afterLooking(2000)).toEqual(['longer', 'degraded']);
  await services.db.update(evaluations).set({ evaluatedRevision: 1000, dueAt: null });
  expect(await afterLooking(MINUTE)).toEqual(['longer', 'degraded']);
  expect(await afterLooking(2 * MINUTE)).toEqual([25, 'ok']);
});

it('lets nodes with a failure slow down under overload, but not while that failure is being confirmed', async () => {
  const { a, b, send, evaluate, incidents } = await pair();
  Object.assign(services, { load: { isOverloaded: true } });
  const isUnhurriedAfter = async (ms: number) => {
    clock.now += ms;
    await send(b.quiet());
    return (await send(a.quiet())).body.unhurried;
  };
  await send(a.change(probes('b', 'fail')));
  await send(b.change(probes('a', 'fail')));
  await evaluate();
  expect(await isUnhurriedAfter(4000)).toBeUndefined();
  await evaluate();
  expect([(await incidents()).length, await isUnhurriedAfter(4000)]).toEqual([1, true]);
  Object.assign(services, { load: undefined });
  expect(await isUnhurriedAfter(4000)).toBeUndefined();
});

it('lets a change wait half a minute under overload, unless a probe fails or a failure is being confirmed', async () => {
  const { id, a, b, send, evaluate } = await pair();
  Object.assign(services, { load: { isOverloaded: true } });
  const waitOf = async (report) => {
    clock.now += 4000;
    await evaluate();
    await send(report());
    const [{ waitingSince }] = await services.db.select().from(revisions).where(eq(revisions.clusterId, id));
    return waitingSince - clock.now;
  };
  expect(await waitOf(() => a.change({ links: [] }))).toBe(30_000);
  // These results are stored already, so a report need not carry them.
  expect(await waitOf(() => ({ ...b.change(probes('b', 'ok')), chunks: [] }))).toBe(0);
  expect(await waitOf(() => a.change(probes('b', 'fail')))).toBe(0);
  expect(await waitOf(() => b.change({ links: [] }))).toBe(0);
});

it('takes a late report for a quiet one under overload, until the silence is long enough to be a finding', async () => {
  const { id, a, send, evaluate } = await pair();
  const wakesEngineAfter = async (ms: number, isOverloaded: boolean) => {
    Object.assign(services, { load: { isOverloaded } });
    clock.now += ms;
    await evaluate();
    const [before] = await services.db.select().from(revisions).where(eq(revisions.clusterId, id));
    await send(a.quiet());
    const [after] = await services.db.select().from(revisions).where(eq(revisions.clusterId, id));
    return after.revision > before.revision;
  };
  expect(await wakesEngineAfter(2 * MINUTE, true)).toBe(false);
  expect(await wakesEngineAfter(6 * MINUTE, true)).toBe(true);
  expect(await wakesEngineAfter(2 * MINUTE, false)).toBe(true);
});

it('counts no silence while it is too busy to answer every report', async () => {
  const load = new LoadWatch(services);
  async function upFor(lost: number): Promise<number> {
    for (let look = 0; look < 10; look++) {
      clock.now += 2500;
      for (let request = 0; request < 100; request++) load.count(request >= lost);
      await load.look(1, 2500);
    }
    return clock.now - (await ingestUpSince(services.db, clock.now));
  }
  expect([await upFor(0), load.isOverloaded]).toEqual([22_500, true]);
  expect(await upFor(5)).toBe(0);
});

it('lists the reporting nodes of a large cluster as they fall silent and return', async () => {
  const { reporter, send, evaluate, call } = await newCluster();
  const nodes = Array.from({ length: 30 }, (_, index) => reporter(`node-${10 + index}`));
  const listed = async () => {
    const [{ reportingNodeCount, lastReportAt }] = (await call('GET', '/v1/clusters')).body.data;
    return [reportingNodeCount, lastReportAt];
  };
  for (const node of nodes) await send(node.change({ links: [] }));
  await evaluate();
  clock.now += MINUTE;
  for (const node of nodes.slice(0, 28)) await send(node.quiet());
  const heardAt = iso(clock.now);
  expect(await listed()).toEqual([30, heardAt]);
  clock.now += 45_000;
  await evaluate();
  expect(await listed()).toEqual([28, heardAt]);
  await send(nodes[29].quiet());
  await evaluate();
  expect(await listed()).toEqual([29, iso(clock.now)]);
  // With no worker left, the stored count must not stand.
  clock.now += HOUR;
  expect((await listed())[0]).toBe(0);
});
