import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { diagnose } from '../../diagnosis/diagnose.ts';
import { commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';
import { between, fromNode, mesh, together, toNode, withLoss } from '../../testing/lossy-network.ts';
import { seeded } from '../../testing/random.ts';
import { Watcher } from '../../testing/watcher.ts';

const ID = 'packet-loss';
const lossy = (size, dropping, zones = 1) => withLoss(mesh(size, zones), dropping, seeded(1));
const is = (name) => (node) => node === name;
const inZone = (zone, zones) => (node) => Number(node.slice(1)) % zones === zone;
const statedRate = (finding) => Number.parseFloat(finding.summary) / 100;

describe(ID, () => {
  it('names the node, the direction and the rate, whatever the size and the chance', () => {
    const cases = fc.record({
      size: fc.constantFrom(3, 4, 17),
      rate: fc.constantFrom(0.05, 0.1, 0.2, 0.4, 0.7),
      direction: fc.constantFrom('to', 'from'),
      seed: fc.nat(),
    });
    fc.assert(
      fc.property(cases, ({ size, rate, direction, seed }) => {
        const dropping = together((direction === 'to' ? toNode : fromNode)('n2', rate), () => 0.002);
        const [finding, ...others] = withLoss(mesh(size), dropping, seeded(seed), 1000).alarms();

        expect([finding.rule, finding.nodes, others]).toEqual([ID, ['n2'], []]);
        expect(finding.summary).toContain(`of the packets ${direction} n2 are lost`);
        expect(Math.abs(statedRate(finding) - rate)).toBeLessThan(rate / 3);
      }),
      { numRuns: 30 },
    );
  });

  it('tells a link, a pair of zones, a zone, two nodes and the whole cluster apart', () => {
    const summaryOf = (scenario) =>
      scenario.alarms().map(({ summary, nodes }) => [summary.replace(/^\S+ /, ''), nodes.length]);

    expect(summaryOf(lossy(6, between(is('n1'), is('n4'), 0.1)))).toEqual([
      ['of the packets between n1 and n4 are lost.', 2],
    ]);
    expect(summaryOf(lossy(9, between(inZone(0, 3), inZone(2, 3), 0.1), 3))).toEqual([
      ['of the packets between zone z0 and zone z2 are lost.', 6],
    ]);
    expect(
      summaryOf(
        lossy(
          9,
          between(inZone(1, 3), (node) => !inZone(1, 3)(node), 0.1),
          3,
        ),
      ),
    ).toEqual([['of the packets into and out of zone z1 are lost.', 3]]);
    expect(lossy(4, together(toNode('n1', 0.1), toNode('n3', 0.1))).verdicts()).toEqual([`${ID}: n1, n3`]);
    expect(summaryOf(lossy(5, () => 0.05))).toEqual([['of the packets between all nodes are lost.', 5]]);
  });

  it('says from the hosts whether the underlay or the overlay loses them', () => {
    const dropping = toNode('n2', 0.1);
    const summaryWith = (hosts) => withLoss(mesh(4), dropping, seeded(1), 200, hosts).finding(ID).summary;

    expect(summaryWith(dropping)).toMatch(/lost in the underlay\.$/);
    expect(summaryWith(() => 0)).toMatch(/lost in the overlay\.$/);
  });

  it('is confirmed only by a counter that grew enough to explain the loss', () => {
    const counting = (counter) =>
      lossy(4, toNode('n2', 0.1))
        .add('n2', 'counters', { seconds: 60, ...counter })
        .finding(ID);
    const overflow = counting({ source: 'softnet', name: 'dropped', grewBy: 9000 });

    expect([overflow.confidence, overflow.summary]).toEqual(['confirmed', expect.stringContaining('backlog')]);
    expect(commandsOf(overflow, 'now')).toContain('net.core.netdev_max_backlog=4000');
    expect(counting({ source: 'ethtool', name: 'linklocal_allowance_exceeded', grewBy: 9000 }).confidence).toBe(
      'likely',
    );
    expect(counting({ source: 'link', name: 'tx_errors', device: 'flannel.1', grewBy: 9000 }).confidence).toBe(
      'likely',
    );
    expect(counting({ source: 'softnet', name: 'dropped', grewBy: 2 }).confidence).toBe('likely');
    expect(counting({ source: 'link', name: 'rx_dropped', device: 'eth0', grewBy: 9000 }).confidence).toBe('likely');
    expect(counting({ source: 'tcp', name: 'RetransSegs', grewBy: 9000 }).summary).not.toContain('because');
  });

  it("is a warning from 2% and critical from 20%, or from the cluster's own limits", () => {
    const severityAt = (rate, lossLimits) =>
      diagnose({ ...withLoss(mesh(4), toNode('n2', rate), seeded(1), 3000).state(), lossLimits }).findings[0]?.severity;

    expect([0.002, 0.016, 0.03, 0.25].map((rate) => severityAt(rate))).toEqual([
      undefined,
      'info',
      'warning',
      'critical',
    ]);
    expect(severityAt(0.03, { warningPercent: 5 })).toBe('info');
    expect(severityAt(0.1, { criticalPercent: 5 })).toBe('critical');
  });

  it('lets no rule draw a contrast from a lossy path, and takes DNS as its impact', () => {
    const cluster = lossy(4, toNode('n2', 0.4))
      .probe('n0', 'pod-large', 'fail', { to: 'n2' })
      .fail({ kind: 'pod', from: 'n1', to: 'n2' })
      .add('n0', 'counts', { kind: 'dns-direct', to: 'n2', address: '10.244.2.53', sent: 100, lost: 40 });

    expect(cluster.verdicts()).toEqual([`${ID}: n2`]);
    expect(cluster.finding(ID).impact.summary).toContain('DNS');
  });

  it('takes neither a starved node nor one that is rebooting for a lossy network', () => {
    const starved = lossy(4, toNode('n2', 0.4)).add('n2', 'starved', { lateMillis: 900 });

    expect(starved.verdicts()).toEqual([]);
    expect(lossy(4, toNode('n2', 0.4)).settling('n2').verdicts()).toEqual([]);
  });

  it('finds loss on the way out while the paths between pods are sound', () => {
    const finding = mesh(4).add('n3', 'counts', { kind: 'egress', sent: 200, lost: 30 }).finding(ID);

    expect([finding.nodes, finding.severity]).toEqual([['n3'], 'warning']);
    expect(textOf(finding)).toContain('15% of the connections from pods on n3 to the outside');
  });

  it('does not resolve because its node has become starved', () => {
    const [watcher, cluster] = [new Watcher(), lossy(4, toNode('n2', 0.1))];
    for (const second of [0, 20]) watcher.look(cluster.state(), second);
    watcher.look(cluster.add('n2', 'starved', { lateMillis: 900 }).state(), 40);

    expect(watcher.told).toEqual([`opened warning ${ID}: n2`]);
  });

  it('opens nothing for the look-ups whose counts outlast it', () => {
    const watcher = new Watcher();
    const echo = (cluster) =>
      cluster.add('n0', 'counts', { kind: 'dns-direct', to: 'n2', address: '10.244.2.53', sent: 300, lost: 30 });
    for (const second of [0, 20, 40]) watcher.look(echo(lossy(4, toNode('n2', 0.1))).state(), second);
    for (const second of [60, 80, 100, 120]) watcher.look(echo(mesh(4)).state(), second);

    expect(watcher.told).toEqual([`opened warning ${ID}: n2`, 'resolved']);
  });

  it('says nothing while its nodes test clean one by one, unless one stays lossy', () => {
    const [both, one] = [together(toNode('n1', 0.1), toNode('n3', 0.1)), toNode('n3', 0.1)];
    const toldBy = (seconds) => {
      const watcher = new Watcher();
      for (const second of [0, 20]) watcher.look(lossy(4, both).state(), second);
      for (let second = 40; second <= seconds; second += 20) watcher.look(lossy(4, one).state(), second);
      return watcher.told;
    };

    expect(toldBy(100)).toEqual([`opened warning ${ID}: n1, n3`]);
    expect(toldBy(160)).toEqual([`opened warning ${ID}: n1, n3`, `updated warning ${ID}: n3`]);
  });

  it('stays one incident while the rate wanders, is never healthy meanwhile, and then resolves', () => {
    const [watcher, random] = [new Watcher(), seeded(2)];
    const statuses = new Set();
    for (const [step, rate] of [0.05, 0.05, 0.018, 0.04, 0.25, 0.25, 0.18, 0.22, 0.17].entries()) {
      watcher.look(withLoss(mesh(4), toNode('n2', rate), random, 1000).state(), step * 20);
      statuses.add(watcher.diagnosis.status);
    }
    const lastToSaySo = withLoss(mesh(4), toNode('n2', 0.2), random).set(['n1', 'n2', 'n3'], 'counts', []);
    for (const second of [200, 220]) watcher.look(lastToSaySo.state(), second);
    watcher.look(mesh(4).set(EVERY_NODE, 'counts', []).state(), 240);

    expect(watcher.told).toEqual([`opened warning ${ID}: n2`, `updated critical ${ID}: n2`, 'resolved']);
    expect([...statuses]).toEqual(['unknown', 'degraded', 'broken']);
    expect(watcher.diagnosis.status).toBe('healthy');
  });
});
