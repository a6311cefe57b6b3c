import { describe, expect, it } from 'vitest';
import { openReportsApi } from '../testing/reports.ts';

const { clock, newCluster, reporterFor, countRows } = await openReportsApi();
const PASSING = { probes: [{ kind: 'pod', to: 'b', result: 'ok' }] };
const losing = (lost, extra = {}) => ({
  samples: { kinds: { pod: [45, lost, 400] }, peers: { b: [45, lost, 400] }, ...extra },
});

async function twoNodes(facts = {}) {
  const [cluster, a] = [await newCluster(), reporterFor('a')];
  await cluster.send(reporterFor('b').change({ probes: [] }));
  await cluster.send(a.change({ ...PASSING, ...facts }));
  return { ...cluster, a };
}

describe('partial loss', () => {
  it("has the engine look at an older reporter's lossy samples, now and then, and stores no history for them", async () => {
    const { a, wakes, state } = await twoNodes();
    const rows = await countRows();

    expect([await wakes(a.quiet(losing(1))), await wakes(a.quiet(losing(9))), await wakes(a.quiet(losing(9)))]).toEqual(
      [false, true, false],
    );
    expect((await state()).nodes.get('a').gauges.lossySamples.peers).toEqual({ b: [45, 9, 400] });
    clock.now += 6000;
    expect(await wakes(a.quiet(losing(9, { totals: { pod: [900, 9] } })))).toBe(false);
    expect(await countRows()).toEqual(rows);
  });

  it("shows a path's counts in the matrix and the list of nodes, by the cluster's own limits", async () => {
    const { call } = await twoNodes({ counts: [{ kind: 'pod', to: 'b', sent: 400, lost: 20, rttMicros: 500 }] });
    const cell = async () => (await call('GET', '/v1/clusters/prod/matrix')).body.cells[0];

    expect(await cell()).toMatchObject({ result: 'ok', quality: 'lossy', lossRatio: 0.05, latencyMs: 0.5 });
    expect((await call('GET', '/v1/clusters/prod/nodes')).body.data[0].lossRatio).toBe(0.05);
    await call('PATCH', '/v1/clusters/prod', { lossLimits: { warningPercent: 10 } });
    expect((await cell()).quality).toBe('passing');
  });

  it('refuses limits that contradict each other', async () => {
    const { call } = await newCluster();
    const { status, body } = await call('PATCH', '/v1/clusters/prod', {
      lossLimits: { warningPercent: 9, criticalPercent: 5 },
    });

    expect([status, JSON.stringify(body)]).toEqual([400, expect.stringContaining('must not be above')]);
  });

  it("gives Prometheus counters, latency by kind, and the cluster's labels", async () => {
    const { a, send, call } = await twoNodes();
    await call('PATCH', '/v1/clusters/prod', { labels: { 'example.com/team': 'net' } });
    await send(a.quiet(losing(2, { totals: { pod: [900, 7] } })));

    expect((await call('GET', '/v1/metrics')).body.split('\n')).toEqual(
      expect.arrayContaining([
        'podpath_cluster_info{cluster="prod",label_example_com_team="net"} 1',
        '# TYPE podpath_probes_sent_total counter',
        'podpath_probes_sent_total{cluster="prod",node="a",kind="pod"} 900',
        'podpath_probes_lost_total{cluster="prod",node="a",kind="pod"} 7',
        'podpath_probe_latency_seconds{cluster="prod",node="a",kind="pod"} 0.0004',
      ]),
    );
  });
});
