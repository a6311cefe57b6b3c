import { describe, expect, it } from 'vitest';
import { countTrain } from '../probing/train.ts';
import { type Conditions, LossyNetwork } from '../testing/lossy-network.ts';
import { rateOf, total } from './evidence.ts';
import { TRIES_PER_STEP } from './meter.ts';

const SEEDS = [1, 2];

async function quiet(peers: number, seed = 1) {
  const network = new LossyNetwork(peers, seed);
  await network.run(30);
  return network;
}

const towards = (peer: string, conditions: Conditions) => (target) => (target.to === peer ? conditions : {});
const published = (network: LossyNetwork) => () => network.facts.counts.length > 0;
const pods = (network: LossyNetwork) => network.facts.counts.filter(({ kind }) => kind === 'pod');
const path = (network: LossyNetwork, kind: string, to: string) =>
  network.facts.counts.find((one) => one.kind === kind && one.to === to);

describe('a train', () => {
  const answers = (text: string) =>
    [...text].map((mark) => (mark === '.' ? undefined : { rttMicros: 1, seen: Number(mark) }));

  it('counts only between its first answer and its last', () => {
    expect(countTrain(answers('...123....'), 0)).toMatchObject({ sent: 1, lost: 0 });
    expect(countTrain(answers('.....'), 0)).toMatchObject({ sent: 0, lost: 0, answered: 0 });
  });

  it("tells the two directions apart by the responder's count", () => {
    expect(countTrain(answers('.1..23.5'), 0)).toMatchObject({ sent: 5, lost: 3, lostOutbound: 2, longestGap: 2 });
  });

  it('gives no direction for an older responder', () => {
    expect(countTrain([{ rttMicros: 1 }, undefined, { rttMicros: 1 }], 0)).toMatchObject({
      lost: 1,
      lostOutbound: undefined,
    });
  });
});

describe('a quiet node', () => {
  it('sends no train', async () => {
    const network = await quiet(16);
    await network.run(600);
    expect([network.sent, network.changes]).toEqual([[], []]);
  });

  it.each([3, 16])('with %i peers publishes nothing in an hour of 0.2% loss, and tries little', async (peers) => {
    const network = await quiet(peers);
    network.conditions = () => ({ out: 0.002, back: 0.002 });
    await network.run(3600);
    expect(network.changes).toEqual([]);
    expect(total(network.sent.flat().map(({ tries }) => ({ sent: tries, lost: 0 }))).sent / 3600).toBeLessThan(15);
  });
});

describe('loss', () => {
  const cases = [3, 16].flatMap((peers) => [0.05, 0.1, 0.2, 0.4, 0.7].map((rate) => ({ peers, rate })));

  it.each(cases)(
    'of $rate to all of $peers peers is told soon, with all of them, under the cap',
    async ({ peers, rate }) => {
      for (const seed of SEEDS) {
        const network = await quiet(peers, seed);
        network.conditions = ({ to }) => (to === 'self' ? {} : { back: rate });
        expect(await network.run(60, published(network))).toBeLessThanOrEqual(rate < 0.2 ? 40 : 24);
        expect(pods(network)).toHaveLength(peers);
        await network.run(280);
        expect(Math.abs(rateOf(total(pods(network))) / rate - 1)).toBeLessThan(1 / 3);
        expect(pods(network).every(({ lostOutbound }) => lostOutbound === 0)).toBe(true);
        for (const trains of network.sent)
          expect(trains.reduce((sum, { tries }) => sum + tries, 0)).toBeLessThanOrEqual(TRIES_PER_STEP);
      }
    },
  );

  it.each(SEEDS)('of 5% on one link comes with its underlay and its well neighbours (%i)', async (seed) => {
    const network = await quiet(3, seed);
    network.conditions = towards('n3', { out: 0.05 });
    expect(await network.run(120, published(network))).toBeLessThan(Infinity);
    await network.run(300);
    const { sent, lost, lostOutbound } = path(network, 'pod', 'n3');
    expect(Math.abs(lost / sent / 0.05 - 1)).toBeLessThan(1 / 3);
    expect(lostOutbound).toBe(lost);
    expect(path(network, 'host', 'n3').lost).toBeGreaterThan(0);
    expect(path(network, 'pod', 'n1')).toMatchObject({ lost: 0 });
  });

  it('is stored ever more rarely while its rate holds', async () => {
    const network = await quiet(3);
    network.conditions = towards('n3', { out: 0.2 });
    await network.run(600);
    const early = network.changes.length;
    await network.run(3600);
    expect(early).toBeLessThan(15);
    expect(network.changes.length - early).toBeLessThan(6);
  });

  it.each(SEEDS)('is followed as it wanders, with no gap, and is withdrawn once it has gone (%i)', async (seed) => {
    const network = await quiet(3, seed);
    for (const rate of [0.4, 0.05, 0.25]) {
      network.conditions = towards('n3', { out: rate });
      await network.run(180);
      expect(Math.abs(rateOf(path(network, 'pod', 'n3')) / rate - 1)).toBeLessThan(0.45);
    }
    expect(network.changes.every(({ counts }) => counts.length > 0)).toBe(true);
    network.conditions = () => ({});
    const seconds = await network.run(300, () => !published(network)());
    expect(seconds).toBeGreaterThan(30);
    expect(seconds).toBeLessThan(100);
  });

  it.each(SEEDS)('in the wake of the pod network is withdrawn no later than its cause (%i)', async (seed) => {
    const network = await quiet(3, seed);
    network.conditions = () => ({ back: 0.1 });
    await network.run(90);
    expect(path(network, 'dns', undefined).lost).toBeGreaterThan(7);
    network.conditions = () => ({});
    await network.run(200, () => pods(network).every(({ lost }) => lost === 0));
    expect(network.facts.counts.filter(({ lost }) => lost > 0)).toEqual([]);
  });

  it('at one DNS pod is told apart from the other pod and from the path to its node', async () => {
    const network = await quiet(3);
    network.conditions = ({ kind, to }) => ({
      out: kind === 'dns' ? 0.15 : kind === 'dns-direct' && to === 'n2' ? 0.3 : 0,
    });
    await network.run(90, published(network));
    expect(path(network, 'dns-direct', 'n2').lost).toBeGreaterThan(7);
    expect([path(network, 'dns-direct', 'n1').lost, path(network, 'pod', 'n2').lost]).toEqual([0, 0]);
  });

  it('is counted by connections where UDP is filtered', async () => {
    const network = await quiet(3);
    network.results.retarget(network.results.targets.filter(({ target }) => !/pod-(udp|large)/.test(target.kind)));
    network.conditions = towards('n3', { out: 0.2 });
    await network.run(60, published(network));
    expect(path(network, 'pod', 'n3').lost).toBeGreaterThan(7);
  });
});

describe('what is not loss', () => {
  it('a path that breaks in the middle of a train, and mends in the middle of another', async () => {
    const network = await quiet(3);
    for (let repeat = 0; repeat < 5; repeat++) {
      for (const isDead of [(share) => share > 0.5, () => true, (share) => share < 0.5, () => false]) {
        network.conditions = ({ to }, share) => ({ out: to === 'n3' && isDead(share) ? 1 : 0 });
        network.quality.meter.hearDoubt('n3', network.now);
        await network.run(2);
      }
    }
    expect(network.sent.length).toBeGreaterThan(0);
    expect(network.changes).toEqual([]);
  });

  it('one short outage', async () => {
    const network = await quiet(3);
    network.quality.meter.hearDoubt('n3', network.now);
    network.conditions = (_, share) => ({ out: share > 0.2 && share < 0.8 ? 1 : 0 });
    await network.run(2);
    network.conditions = () => ({ out: 0.002 });
    await network.run(120);
    expect(network.changes).toEqual([]);
  });

  it("a dead DNS pod's share of the queries", async () => {
    const network = await quiet(3);
    network.conditions = ({ kind, to }) => ({
      out: kind === 'dns-direct' ? Number(to === 'n2') : kind.startsWith('dns') ? 0.5 : 0,
    });
    await network.run(12);
    network.setResults(({ kind, to }) => kind !== 'dns-direct' || to !== 'n2');
    await network.run(120);
    expect(network.changes).toEqual([]);
  });

  it('a lossy path that then fails', async () => {
    const network = await quiet(3);
    network.conditions = towards('n3', { out: 0.3 });
    await network.run(60);
    network.setResults(({ to }) => to !== 'n3');
    await network.run(2);
    expect(network.facts.counts).toEqual([]);
  });
});

describe('latency', () => {
  it('of 100 ms more is told with the usual figure, which an hour of it does not move', async () => {
    const network = await quiet(3);
    network.conditions = towards('n3', { rttMs: 100.5 });
    expect(await network.run(60, published(network))).toBeLessThan(30);
    await network.run(3600);
    expect(path(network, 'pod', 'n3')).toMatchObject({ lost: 0, rttMicros: 100_500, usualRttMicros: 500 });
    expect(path(network, 'pod', 'n1').usualRttMicros).toBeUndefined();
    network.conditions = () => ({});
    expect(await network.run(120, () => !published(network)())).toBeLessThan(60);
  });

  it('that a far peer has always had is no trouble', async () => {
    const network = new LossyNetwork(3);
    network.conditions = towards('n3', { rttMs: 150 });
    await network.run(600);
    expect(network.changes).toEqual([]);
  });

  it('is not what a starved peer shows', async () => {
    const network = await quiet(3);
    network.conditions = towards('n3', { peerLateMs: 600 });
    network.results.retarget(network.results.targets.filter(({ target }) => target.kind !== 'dns-direct'));
    await network.run(300);
    expect(network.changes).toEqual([]);
  });

  it('is not what a starved sender shows, which says once that it is starved', async () => {
    const network = await quiet(3);
    network.lateMs = 400;
    await network.run(300);
    expect(network.facts).toMatchObject({ counts: [], starved: [{ lateMillis: 400, cpuPressure: 90 }] });
    expect(network.changes).toHaveLength(1);
    network.lateMs = 5;
    await network.run(40);
    expect(network.facts.starved).toEqual([]);
  });
});

describe('a survey', () => {
  it.each([1, 3, 16])(
    'of %i peers is made once for each value, and stands until the next is complete',
    async (peers) => {
      const network = await quiet(peers);
      network.quality.surveyor.want('a');
      expect(await network.run(20, () => network.facts.survey.length > 0)).toBeLessThanOrEqual(6);
      const steps = network.sent.length;
      await network.run(60);
      expect(network.sent).toHaveLength(steps);
      expect(network.facts.survey).toEqual([
        { id: 'a', sent: expect.toSatisfy((sent) => sent >= 300), lost: 0, rttMicros: 500 },
      ]);

      network.conditions = () => ({ out: 0.1 });
      network.quality.surveyor.want('b');
      await network.run(2);
      expect(network.facts.survey[0].id).toBe('a');
      await network.run(6);
      expect(network.facts.survey).toMatchObject([{ id: 'b', lost: expect.toSatisfy((lost) => lost > 15) }]);
    },
  );
});
