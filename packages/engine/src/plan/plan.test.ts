import { chunkFacts } from '@podpath/snapshot/wire';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { capture, EVERY_NODE } from '../testing/index.ts';
import { ClusterView } from '../view/index.ts';
import { isKnownToFail, MOST_PEERS, planFor, ROTATION_MS } from './plan.ts';
import { buildRoster } from './roster.ts';

const names = (count) => Array.from({ length: count }, (_, index) => `node-${index}`);

/** From node reports alone. */
function rosterOf(count, { subnetOf = (_index) => 0, probesOf = (_name) => [] } = {}) {
  const nodes = names(count).map((name, index) => {
    const facts = chunkFacts({
      probe: [{ running: true, podAddresses: [`10.244.${index}.2`], podPort: 9788, hostPort: 9787 }],
      routes: [{ destination: '0.0.0.0/0', gateway: '172.16.0.1', device: 'eth0' }],
      addresses: [{ device: 'eth0', address: `172.16.${subnetOf(index)}.${index + 2}`, prefixLength: 24 }],
      probes: probesOf(name),
    });
    return [name, { facts, lastSeenAt: 0 }];
  });
  return buildRoster(new ClusterView({ at: 0, nodes: new Map(nodes) }));
}

const peersOf = (roster, node, now = 0) => planFor(roster, node, now).peers.map((peer) => peer.node);
const fixedPeersOf = (roster, node, now = 0) => planFor(roster, node, now).peers.filter((peer) => !peer.rotating);

it('plans a full mesh up to 17 nodes and 16 distinct peers above, and every node is probed', () => {
  fc.assert(
    fc.property(fc.integer({ min: 2, max: 60 }), fc.nat(), (count, now) => {
      const roster = rosterOf(count);
      for (const node of names(count)) {
        expect(new Set(peersOf(roster, node, now)).size).toBe(Math.min(count - 1, MOST_PEERS));
        expect(peersOf(roster, node, now)).not.toContain(node);
      }
      const probed = names(count).flatMap((node) => fixedPeersOf(roster, node, now).map((peer) => peer.node));
      expect(new Set(probed).size).toBe(count);
    }),
    { numRuns: 20 },
  );
});

it('rotates only the rotating peers', () => {
  const roster = rosterOf(200);
  const fixed = fixedPeersOf(roster, 'node-7');
  expect(planFor(roster, 'node-7', ROTATION_MS).id).not.toBe(planFor(roster, 'node-7', 0).id);
  expect(fixedPeersOf(roster, 'node-7', ROTATION_MS)).toEqual(fixed);
});

it('changes the fixed peers of only a few nodes when one joins', () => {
  const [before, after] = [rosterOf(200), rosterOf(201)];
  const moved = names(200).filter(
    (node) => JSON.stringify(fixedPeersOf(before, node)) !== JSON.stringify(fixedPeersOf(after, node)),
  );
  expect(moved).toHaveLength(4);
});

it('crosses into a subnet that has a single node', () => {
  const roster = rosterOf(100, { subnetOf: (index) => (index === 42 ? 1 : 0) });
  expect(peersOf(roster, 'node-3')).toContain('node-42');
});

it('keeps a failing pair in the plans of both ends', () => {
  const failure = { kind: 'pod', to: 'node-150', address: '10.244.150.2', result: 'fail' };
  const roster = rosterOf(200, { probesOf: (name) => (name === 'node-7' ? [failure] : []) });
  for (const now of [0, ROTATION_MS, 2 * ROTATION_MS]) {
    expect(peersOf(roster, 'node-7', now)).toContain('node-150');
    expect(peersOf(roster, 'node-150', now)).toContain('node-7');
  }
});

it('expects a further failure towards a node that three others cannot reach, but not towards one of those', () => {
  const failure = { kind: 'pod', to: 'node-9', address: '10.244.9.2', result: 'fail' };
  const seenBy = (count) => rosterOf(20, { probesOf: (name) => (names(count).includes(name) ? [failure] : []) });
  expect(isKnownToFail(seenBy(2), 'node-1', failure)).toBe(true);
  expect(isKnownToFail(seenBy(2), 'node-5', failure)).toBe(false);
  expect(isKnownToFail(seenBy(3), 'node-5', failure)).toBe(true);
  expect(isKnownToFail(seenBy(3), 'node-5', { kind: 'pod', to: 'node-1' })).toBe(false);
});

it('takes a failure for news where only large packets failed, or where every node has failures', () => {
  const large = (to) => ({ kind: 'pod-large', to, result: 'fail' });
  const roster = rosterOf(20, {
    probesOf: (name) =>
      names(4)
        .filter((to) => to !== name)
        .map(large),
  });
  expect(isKnownToFail(roster, 'node-9', large('node-0'))).toBe(true);
  expect(isKnownToFail(roster, 'node-9', { kind: 'pod', to: 'node-0' })).toBe(false);
  expect(isKnownToFail(roster, 'node-9', large('node-12'))).toBe(false);
});

it("names each of a peer's addresses, and its end of the tunnel", () => {
  const cluster = capture('multicloud').set(EVERY_NODE, 'probe', [{ running: true, podAddresses: [], hostPort: 9787 }]);
  const plan = planFor(buildRoster(cluster.view()), 'online-01', 0);
  expect(plan.tunnel).toEqual({ sourceAddress: '10.42.0.0' });
  expect(plan.peers.find((peer) => peer.node === 'vps-001')).toMatchObject({
    hostAddresses: ['10.64.212.31', '198.51.100.31'],
    tunnel: { port: 8472, vni: 1, mac: '66:7e:5d:51:c3:72', address: '10.42.1.0' },
  });
});

it('gives a node that it does not know no peers', () => {
  expect(peersOf(rosterOf(3), 'stranger')).toEqual([]);
});
