import { gzipSync } from 'node:zlib';
import { chunkHash } from '@podpath/snapshot/wire';
import { readRollups } from '@podpath/store';
import { describe, expect, it } from 'vitest';
import { iso, kernel, openReportsApi, resolver } from '../testing/reports.ts';

const { clock, newCluster, reporterFor, countRows } = await openReportsApi({
  PODPATH_MAX_NODES: '3',
  PODPATH_TRUSTED_PROXIES: '1',
});

describe('a quiet report', () => {
  it('updates the last-seen row, and nothing else', async () => {
    const { wakes, state } = await newCluster();
    const node = reporterFor('a');
    expect(await wakes(node.change(kernel(1)))).toBe(true);
    const rows = await countRows();
    clock.now += 25_000;
    expect(await wakes(node.quiet({ gauges: { uptimeSeconds: 60 } }))).toBe(false);
    expect((await state()).nodes.get('a')).toMatchObject({ lastSeenAt: clock.now, gauges: { uptimeSeconds: 60 } });
    expect(await countRows()).toEqual(rows);
  });

  it('wakes the engine when it ends a silence, which history keeps', async () => {
    const { wakes, state } = await newCluster();
    const node = reporterFor('a');
    const start = clock.now;
    await wakes(node.change(kernel(1)));
    clock.now += 25_000;
    await wakes(node.quiet());
    clock.now += 600_000;
    expect(await wakes(node.quiet())).toBe(true);
    expect((await state(start + 10_000)).nodes.get('a').lastSeenAt).toBe(start + 10_000);
    expect((await state(start + 500_000)).nodes.get('a').lastSeenAt).toBeCloseTo(start + 25_000, -1);
  });

  it('wakes the engine when conntrack use crosses 90%, either way', async () => {
    const { wakes } = await newCluster();
    const node = reporterFor('a');
    await wakes(node.change({ sysctls: [{ key: 'net.netfilter.nf_conntrack_max', value: '1000' }] }));
    const woke = [];
    for (const conntrackCount of [899, 900, 950, 100, 200])
      woke.push(await wakes(node.quiet({ gauges: { conntrackCount } })));
    expect(woke).toEqual([false, true, false, true, false]);
  });

  it('gets the plan, with the probe key, only when it has another', async () => {
    const { send, cluster } = await newCluster();
    const node = reporterFor('a');
    const { body } = await send(node.change(kernel(1)));
    expect(body).toMatchObject({ nextReportSeconds: 3, plan: { key: cluster.probeKey, peers: [] } });
    expect((await send(node.quiet({ planId: body.plan.id }))).body.plan).toBeUndefined();
  });

  it('stores a rollup once, however often it comes', async () => {
    const { send, ctx, cluster } = await newCluster();
    const node = reporterFor('a');
    await send(node.change(kernel(1)));
    const hour = (Math.floor(clock.now / 3_600_000) - 1) * 3_600_000;
    const samples = { kinds: { pod: [100, 1, 250] }, peers: { b: [100, 1, 250] } };
    for (const _ of [1, 2]) await send(node.quiet({ rollups: [{ hour: iso(hour), ...samples }] }));
    expect(await readRollups(ctx, cluster, 0, clock.now)).toEqual([{ node: 'a', hour, samples }]);
  });
});

describe('a change', () => {
  it('may be gzip, and comes from the address that the trusted proxy saw', async () => {
    const { sendRaw, state } = await newCluster();
    const body = gzipSync(JSON.stringify(reporterFor('__proto__').change(kernel(1))));
    await sendRaw(body, { 'content-encoding': 'gzip', 'x-forwarded-for': '203.0.113.66, 198.51.100.31' });
    expect((await state()).nodes.get('__proto__').remoteAddress).toBe('198.51.100.31');
  });

  it("is dated by the service's clock, however wrong the reporter's is", async () => {
    const { send, state } = await newCluster();
    const report = reporterFor('a', -86_400_000).change(kernel(1));
    clock.now += 5000;
    await send({ ...report, sentAt: iso(clock.now - 86_400_000) });
    expect((await state()).nodes.get('a').facts.host.since).toBe(clock.now - 5000);
  });

  it('is asked for the chunks that only another cluster has sent', async () => {
    const [ours, theirs] = [await newCluster(), await newCluster()];
    const report = reporterFor('a').change(kernel(1));
    await theirs.send(report);
    expect((await ours.send({ ...report, chunks: [] })).body).toMatchObject({
      code: 'chunks-missing',
      missing: report.chunks.map(chunkHash),
    });
    await ours.send({ version: 1, kind: 'chunks', chunks: report.chunks });
    expect((await ours.send({ ...report, chunks: [] })).status).toBe(200);
  });

  it('is asked for the whole state when the digests differ', async () => {
    const { send, kernelAt } = await newCluster();
    const node = reporterFor('a');
    await send(node.change(kernel(1)));
    node.change(resolver('never sent'));
    expect((await send(node.change(kernel(2)))).body.code).toBe('state-unknown');
    expect((await send(node.quiet())).body.code).toBe('state-unknown');
    expect(await kernelAt()).toBe('1');
  });

  it('is refused from a second cluster, until an admin rebinds the token', async () => {
    const { send, call } = await newCluster();
    await send(reporterFor().change({}, { clusterUid: 'first' }));
    const stranger = reporterFor().change({}, { clusterUid: 'second' });
    expect(await send(stranger)).toMatchObject({ status: 409, body: { code: 'cluster-mismatch' } });
    await call('PATCH', '/v1/clusters/prod', { uid: null });
    expect((await send(stranger)).status).toBe(200);
    expect((await call('GET', '/v1/clusters/prod')).body.uid).toBe('second');
  });

  it('from a replaced process never displaces its successor, unless that falls silent', async () => {
    const { send, kernelAt } = await newCluster();
    const [old, successor] = [reporterFor('a'), reporterFor('a')];
    await send(old.change(kernel(1)));
    clock.now += 1000;
    const straggler = old.change(kernel(2));
    clock.now += 1000;
    await send(successor.change(kernel(3)));
    await send({ ...straggler, sentAt: iso(clock.now) });
    expect([await kernelAt(clock.now - 500), await kernelAt(clock.now), await kernelAt()]).toEqual(['2', '3', '3']);

    clock.now += 100_000;
    await send(old.change(kernel(4), { full: true }));
    expect(await kernelAt()).toBe('4');
  });

  it('leaves unchanged facts and shared chunks as the same objects', async () => {
    const { send, state } = await newCluster();
    const [a, b] = [reporterFor('a'), reporterFor('b')];
    for (const node of [a, b]) await send(node.change({ ...kernel(1), ...resolver('same') }));
    const before = (await state()).nodes;
    clock.now += 1000;
    await send(a.change({ ...kernel(2), ...resolver('same') }));
    const after = (await state()).nodes;

    expect(after.get('b').facts).toBe(before.get('b').facts);
    expect(after.get('a').facts.resolver).toBe(before.get('a').facts.resolver);
    expect(after.get('a').facts.resolver.chunks[0]).toBe(after.get('b').facts.resolver.chunks[0]);
    expect(after.get('a').facts.host.since).toBe(clock.now);
  });
});

describe('a bad report', () => {
  const good = reporterFor('a').change(kernel(1));
  const [hash] = good.changes[0].facts.host;
  const naming = (facts) => ({ ...good, changes: [{ ...good.changes[0], facts }] });

  it.each([
    ['another version', { ...good, version: 2 }, 'upgrade the service'],
    ['a missing field', { ...good, node: undefined }, 'body.node'],
    ['a wrong entry', { ...good, chunks: [...good.chunks, { fact: 'links', json: '[{"name":1}]' }] }, 'links'],
    ['a chunk of another fact', naming({ links: [hash] }), 'links names a chunk of host'],
    ['a chunk named twice', naming({ host: [hash, hash] }), 'twice'],
    ['changes out of order', { ...good, changes: [...good.changes, ...good.changes] }, 'rising order'],
    [
      'a capture from the future',
      { version: 1, kind: 'capture', at: '2999-01-01T00:00:00Z', cluster: {}, nodes: [] },
      'future',
    ],
  ])('with %s names the cause, and changes nothing', async (_, report, cause) => {
    const { send } = await newCluster();
    const rows = await countRows();
    expect((await send(report)).body).toMatchObject({ code: 'invalid-report', detail: expect.stringContaining(cause) });
    expect(await countRows()).toEqual(rows);
  });

  it('of one node too many names the limit', async () => {
    const { send } = await newCluster();
    for (const name of ['a', 'b', 'c', undefined]) expect((await send(reporterFor(name).change({}))).status).toBe(200);
    expect((await send(reporterFor('d').change({}))).body).toMatchObject({
      status: 422,
      detail: 'The limit is 3 nodes for each cluster.',
    });
  });
});
