// A rollout is when faults are most likely, so churn must neither raise an alarm nor hide one.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { gate } from '../history/gate.ts';
import { effort } from '../testing/effort.ts';
import { LiveCluster } from '../testing/live-cluster.ts';

const names = (count) => Array.from({ length: count }, (_, index) => `node-${index}`);
const fourNodes = () => new LiveCluster('a', 'b', 'c', 'd');

/** The confirmation, and the next report of a failing node. */
const CONFIRMING = 6;

/** Starts a fault, repeats a round of churn until an incident opens or 15 minutes pass, and gives the seconds it took. */
function secondsToOpen(cluster, round) {
  const began = cluster.second;
  cluster.statuses.clear();
  for (let turn = 0; cluster.events.length === 0 && cluster.second < began + 900; turn++) round(turn);
  return (cluster.events[0]?.second ?? Number.POSITIVE_INFINITY) - began;
}

function reboot(cluster, name, down, up) {
  cluster.powerOff(name);
  cluster.run(down);
  cluster.powerOn(name);
  cluster.run(up);
}

describe('services that fail on all of 16 nodes', () => {
  const replace = (cluster, turn) => {
    cluster.powerOff(`node-${turn}`);
    cluster.run(50);
    cluster.remove(`node-${turn}`);
    cluster.join(`node-${turn + 16}`);
    cluster.run(10);
  };

  it.each([
    ['nothing else happens', (cluster) => cluster.run(10), 3.5],
    ['the nodes reboot in turn', (cluster, turn) => reboot(cluster, `node-${turn % 16}`, 60, 10), 122.5],
    ['one node is replaced each minute', replace, 123.5],
  ])('open an incident while %s, and are not healthy until then', (_, round, seconds) => {
    const cluster = new LiveCluster(...names(16));
    const failedAt = cluster.now + 500;
    cluster.servicesFail = true;

    expect(secondsToOpen(cluster, (turn) => round(cluster, turn))).toBe(seconds);
    expect(cluster.statuses).toEqual(new Set(['unknown', 'broken']));
    expect(new Map(cluster.open[0].tracking.onsets).get('node-15')).toBe(failedAt);
  });
});

describe('a node that restarts again and again', () => {
  const restartProbe = (cluster) => {
    cluster.machine('b').probeRunning = false;
    cluster.run(20);
    cluster.restartProbe('b');
    cluster.run(40);
  };

  it.each([
    ['pods', 'machine', 'cutOff', (cluster) => reboot(cluster, 'b', 20, 40)],
    ['pods', 'probe pod', 'cutOff', restartProbe],
    ['services', 'machine', 'withoutServices', (cluster) => reboot(cluster, 'b', 20, 40)],
  ])('hides a fault of its %s for seven minutes and one more start of its %s', (_, __, fault, round) => {
    const cluster = fourNodes();
    cluster[fault].add('b');
    expect(secondsToOpen(cluster, () => round(cluster))).toBeLessThanOrEqual(420 + 20 + 20 + CONFIRMING);
    expect(cluster.open.map(({ finding }) => finding.nodes)).toEqual([['b']]);
  });

  it('gets a whole grace period again after it has been down for long', () => {
    const cluster = fourNodes();
    cluster.cutOff.add('b');
    cluster.withoutServices.add('b');
    reboot(cluster, 'b', 30, 30);
    cluster.machine('b').ready = false;
    reboot(cluster, 'b', 900, 60);
    cluster.cutOff.clear();
    cluster.run(40);
    cluster.withoutServices.clear();
    cluster.run(200);
    expect(cluster.story).toEqual(['opened node-down', 'resolved node-down']);
  });

  it('does not hide a peer that is cut off', () => {
    const cluster = new LiveCluster('a', 'b', 'c');
    cluster.cutOff.add('c');
    cluster.powerOff('b');
    const seconds = secondsToOpen(cluster, (turn) => reboot(cluster, turn % 2 ? 'a' : 'b', 1, 1));
    expect(seconds).toBeLessThan(30);
  });
});

describe('the status', () => {
  it('stays healthy through a reboot that only the rebooting node suffers from', () => {
    const cluster = fourNodes();
    cluster.statuses.clear();
    cluster.powerOff('b');
    cluster.run(200);
    cluster.cutOff.add('b');
    cluster.withoutServices.add('b');
    cluster.powerOn('b');
    cluster.run(30);
    cluster.cutOff.clear();
    cluster.run(30);
    cluster.withoutServices.clear();
    cluster.run(200);
    expect([...cluster.statuses]).toEqual(['healthy']);
  });

  it("is unknown while another node's services fail meanwhile", () => {
    const cluster = fourNodes();
    cluster.powerOff('b');
    cluster.withoutServices.add('a');
    cluster.run(50);
    expect(cluster.diagnosis.status).toBe('unknown');
    cluster.withoutServices.clear();
    cluster.run(1);
    expect(cluster.diagnosis.status).toBe('healthy');
  });

  it('is unknown while a machine that answers has yet to report on its lost pod traffic', () => {
    const cluster = fourNodes();
    cluster.machine('b').reporting = false;
    cluster.cutOff.add('b');
    cluster.run(20);
    expect([cluster.diagnosis.status, cluster.story]).toEqual(['unknown', []]);
  });
});

describe('the gate', () => {
  const ask = ({ state, diagnosis }, node) =>
    gate({ state, diagnosis, upgrades: [], faults: [], since: state.at - 60_000, node });

  it('clears a node beside one that is rebooting', () => {
    const cluster = fourNodes();
    cluster.powerOff('b');
    cluster.run(30);
    expect([ask(cluster, 'a').verdict, ask(cluster, 'b').verdict]).toEqual(['clean', 'cannot-tell']);
  });

  it('waits while a failure on any node that stays is in its grace period', () => {
    const cluster = fourNodes();
    cluster.powerOff('b');
    cluster.withoutServices.add('a');
    cluster.run(30);
    for (const node of 'ac') expect(ask(cluster, node)).toMatchObject({ verdict: 'cannot-tell', pending: true });
  });

  it('waits for a node whose probes fail, when a warning about another keeps the status from being unknown', () => {
    const cluster = fourNodes();
    cluster.powerOff('d');
    cluster.machine('d').ready = false;
    cluster.run(330);
    expect([cluster.diagnosis.status, ask(cluster, 'a').verdict]).toEqual(['degraded', 'clean']);
    cluster.cutOff.add('b');
    cluster.run(1);
    expect(cluster.diagnosis.status).toBe('degraded');
    expect(ask(cluster, 'a')).toMatchObject({ verdict: 'cannot-tell', pending: true, waitingFor: ['a'] });
  });

  it('does not clear a node whose probes fail because of a warning about its peer', () => {
    const cluster = fourNodes();
    cluster.cutOff.add('b');
    cluster.run(30);
    const findings = cluster.diagnosis.findings.map((finding) => ({ ...finding, severity: 'warning' }));
    const diagnosis = { ...cluster.diagnosis, status: 'degraded', findings };
    expect(ask({ state: cluster.state, diagnosis }, 'a')).toMatchObject({ verdict: 'cannot-tell', pending: false });
  });
});

describe('under any churn', () => {
  const step = fc.record({
    action: fc.constantFrom('reboot', 'replace', 'drain', 'restart the probe'),
    node: fc.nat(2),
    away: fc.integer({ min: 1, max: 200 }),
    networkLate: fc.integer({ min: 0, max: 60 }),
    pause: fc.integer({ min: 1, max: 20 }),
  });
  const steps = fc.array(step, { minLength: 1, maxLength: 4 });

  /** One of `pool` goes away and comes back, or is replaced. */
  function churn(cluster, pool, { action, node, away, networkLate, pause }) {
    const name = pool[node];
    if (action === 'restart the probe') cluster.machine(name).probeRunning = false;
    else if (action === 'drain') cluster.machine(name).taints = ['karpenter.sh/disrupted'];
    else cluster.powerOff(name);
    cluster.run(away);
    if (action === 'restart the probe') cluster.restartProbe(name);
    else if (action === 'reboot') cluster.powerOn(name);
    else {
      cluster.remove(name);
      pool[node] = `${name}+`;
      cluster.join(pool[node]);
    }
    cluster.cutOff.add(pool[node]);
    cluster.run(networkLate);
    cluster.cutOff.delete(pool[node]);
    cluster.run(pause);
  }

  it('a lasting fault on a node that stays opens within two minutes, and is never healthy', () => {
    const fault = fc.constantFrom('withoutServices', 'cutOff');
    fc.assert(
      fc.property(steps, fault, (steps, fault) => {
        const [cluster, pool] = [new LiveCluster('faulty', 'steady', ...names(3)), names(3)];
        cluster[fault].add('faulty');
        const seconds = secondsToOpen(cluster, (turn) => churn(cluster, pool, steps[turn % steps.length]));
        expect(seconds).toBeLessThanOrEqual((fault === 'cutOff' ? 0 : 120) + CONFIRMING);
        expect(cluster.statuses).not.toContain('healthy');
      }),
      { numRuns: effort(2, 8), seed: 11 },
    );
  });

  it('a lasting fault on the node that keeps restarting opens at its first start after seven minutes', () => {
    const restart = fc.record({
      isReboot: fc.boolean(),
      down: fc.integer({ min: 1, max: 200 }),
      up: fc.integer({ min: 2 * CONFIRMING, max: 110 }),
    });
    const restarts = fc.array(restart, { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(restarts, fc.constantFrom('withoutServices', 'cutOff'), (restarts, fault) => {
        const cluster = fourNodes();
        cluster[fault].add('b');
        const seconds = secondsToOpen(cluster, (turn) => {
          const { isReboot, down, up } = restarts[turn % restarts.length];
          if (isReboot) return reboot(cluster, 'b', down, up);
          cluster.machine('b').probeRunning = false;
          cluster.run(down);
          cluster.restartProbe('b');
          cluster.run(up);
        });
        // The fault is first seen after the first start, and cannot be confirmed while the node is down.
        const longestDown = Math.max(...restarts.map(({ down }) => down));
        expect(seconds).toBeLessThanOrEqual(restarts[0].down + 420 + longestDown + 2 * CONFIRMING);
      }),
      { numRuns: effort(3, 12), seed: 11 },
    );
  });

  it('nothing opens without a fault, though services fail for a while at each step', () => {
    fc.assert(
      fc.property(steps, (steps) => {
        const [cluster, pool] = [new LiveCluster('steady', 'other', ...names(3)), names(3)];
        for (const step of [...steps, ...steps]) {
          cluster.servicesFail = true;
          churn(cluster, pool, { ...step, away: Math.min(step.away, 40), pause: 0 });
          cluster.servicesFail = false;
          cluster.run(step.pause);
          churn(cluster, pool, step);
        }
        cluster.run(320);
        expect(cluster.story).toEqual([]);
      }),
      { numRuns: effort(1, 5), seed: 11 },
    );
  });
});
