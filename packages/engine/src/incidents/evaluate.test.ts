import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { IN_GRACE_PERIOD } from '../finding.ts';
import { effort } from '../testing/effort.ts';
import { capture } from '../testing/index.ts';
import { LiveCluster } from '../testing/live-cluster.ts';
import { evaluate } from './evaluate.ts';

const fourNodes = () => new LiveCluster('a', 'b', 'c', 'd');

describe('a fault', () => {
  it('opens one incident within seconds, and resolves it when its paths pass', () => {
    const cluster = fourNodes();
    expect(cluster.diagnosis?.status).toBe('healthy');
    cluster.cutOff.add('b');
    cluster.run(5);
    expect(cluster.story).toEqual(['opened unexplained-loss']);
    expect(cluster.diagnosis?.findings[0]?.nodes).toEqual(['b']);
    cluster.run(600);
    cluster.cutOff.clear();
    cluster.run(1);
    expect(cluster.story).toEqual(['opened unexplained-loss', 'resolved unexplained-loss']);
    expect(cluster.diagnosis?.status).toBe('healthy');
  });

  it('is neither healthy nor an incident while it is being confirmed', () => {
    const cluster = fourNodes();
    cluster.cutOff.add('b');
    cluster.run(1);
    expect(cluster.diagnosis?.status).toBe('unknown');
    expect(cluster.diagnosis?.notChecked[0]).toMatchObject({ what: IN_GRACE_PERIOD, nodes: ['b'] });
    cluster.cutOff.clear();
    cluster.run(60);
    expect(cluster.story).toEqual([]);
  });

  it('stays one incident when it spreads', () => {
    const cluster = new LiveCluster('a', 'b', 'c', 'd', 'e');
    cluster.cutOff.add('b');
    cluster.run(30);
    cluster.cutOff.add('c');
    cluster.run(30);
    expect(cluster.story).toEqual(['opened unexplained-loss', 'updated unexplained-loss']);
    expect(cluster.open.map(({ finding }) => finding.nodes)).toEqual([['b', 'c']]);
  });

  it('does not resolve on silence', () => {
    const cluster = fourNodes();
    cluster.cutOff.add('b');
    cluster.run(30);
    for (const name of 'abcd') cluster.machine(name).reporting = false;
    cluster.run(900);
    expect(cluster.story.filter((event) => event.startsWith('resolved'))).toEqual([]);
    expect(cluster.diagnosis?.status).toBe('broken');
  });

  it('resolves when its node is deleted', () => {
    const cluster = fourNodes();
    cluster.cutOff.add('b');
    cluster.run(30);
    cluster.remove('b');
    cluster.run(5);
    expect(cluster.story).toEqual(['opened unexplained-loss', 'resolved unexplained-loss']);
  });

  it('is named beside a rebooting node, which is not blamed', () => {
    const cluster = new LiveCluster('a', 'b', 'c', 'd', 'e');
    cluster.powerOff('d');
    cluster.run(10);
    cluster.cutOff.add('b');
    cluster.run(5);
    expect(cluster.open.map(({ finding }) => finding.nodes)).toEqual([['b']]);
    cluster.run(120);
    cluster.powerOn('d');
    cluster.run(200);
    expect(cluster.story).toEqual(['opened unexplained-loss']);
  });

  it('on a node that never worked since it booted waits two minutes, and no longer', () => {
    const cluster = fourNodes();
    cluster.powerOff('b');
    cluster.run(40);
    cluster.cutOff.add('b');
    cluster.powerOn('b');
    cluster.run(119);
    expect(cluster.story).toEqual([]);
    cluster.run(8);
    expect(cluster.story).toEqual(['opened unexplained-loss']);
  });
});

describe('churn', () => {
  it('opens nothing for a node that reports its own failures as it shuts down', () => {
    const cluster = fourNodes();
    cluster.cutOff.add('b');
    cluster.run(1);
    cluster.powerOff('b');
    cluster.run(200);
    cluster.cutOff.clear();
    cluster.powerOn('b');
    cluster.run(400);
    expect(cluster.story).toEqual([]);
  });

  it('opens nothing for a node that an autoscaler is taking apart', () => {
    const cluster = fourNodes();
    cluster.machine('b').taints = ['ToBeDeletedByClusterAutoscaler'];
    cluster.run(1);
    cluster.cutOff.add('b');
    cluster.run(200);
    cluster.remove('b');
    cluster.run(400);
    expect(cluster.story).toEqual([]);
  });

  it('forgives a service that sends probes to a node that has just gone', () => {
    const cluster = fourNodes();
    cluster.powerOff('b');
    cluster.withoutServices.add('a');
    cluster.run(50);
    cluster.withoutServices.clear();
    cluster.powerOn('b');
    cluster.run(400);
    expect(cluster.story).toEqual([]);
  });

  it("does not count the service's own outage as silence", () => {
    const cluster = fourNodes();
    cluster.serviceUp = false;
    cluster.run(3600);
    for (const name of 'abcd') cluster.machine(name).reporting = false;
    cluster.serviceUp = true;
    cluster.run(90);
    expect(cluster.diagnosis?.status).toBe('unknown');
    for (const name of 'abcd') cluster.machine(name).reporting = true;
    cluster.run(400);
    expect(cluster.story).toEqual([]);
  });

  it('waits for reporters that are backing off after that outage, however short the grace for silence', () => {
    const state = capture('host-gw').live().silentFor('pi-2', 600_000).state();
    const upFor = (seconds: number) =>
      evaluate({
        state: { ...state, ingestUpSince: state.at - seconds * 1000 },
        open: [],
        grace: { silentSeconds: 20 },
      });

    expect(upFor(40).transitions).toEqual([]);
    expect(upFor(40).nextDueAt).toBe(state.at + 5000);
    expect(upFor(45).transitions).toMatchObject([{ type: 'opened', finding: { rule: 'reporter-silent' } }]);
  });

  it('gives one warning for a machine that stays dead, and resolves it when the machine is back', () => {
    const cluster = fourNodes();
    cluster.powerOff('b');
    cluster.machine('b').ready = false;
    cluster.run(270);
    expect(cluster.story).toEqual([]);
    cluster.run(600);
    expect(cluster.diagnosis?.status).toBe('degraded');
    cluster.powerOn('b');
    cluster.run(30);
    expect(cluster.story).toEqual(['opened node-down', 'resolved node-down']);
  });

  it('opens nothing, in any order of joins, reboots and removals', () => {
    const step = fc.record({
      action: fc.constantFrom('join', 'reboot', 'remove'),
      away: fc.integer({ min: 1, max: 240 }),
      networkLate: fc.integer({ min: 0, max: 90 }),
      pause: fc.integer({ min: 1, max: 40 }),
    });
    fc.assert(
      fc.property(fc.array(step, { maxLength: 5 }), (steps) => {
        const cluster = fourNodes();
        const spare = ['d'];
        for (const [index, { action, away, networkLate, pause }] of steps.entries()) {
          const name = action === 'join' ? `new-${index}` : (spare.pop() ?? 'c');
          if (action === 'join') cluster.join(name);
          else {
            cluster.powerOff(name);
            cluster.run(away);
            if (action === 'remove' && name !== 'c') {
              cluster.remove(name);
              continue;
            }
            cluster.powerOn(name);
          }
          cluster.cutOff.add(name);
          cluster.run(networkLate);
          cluster.cutOff.clear();
          cluster.run(pause);
          if (name !== 'c') spare.push(name);
        }
        cluster.run(320);
        expect(cluster.story).toEqual([]);
      }),
      { numRuns: effort(3, 12) },
    );
  });
});

describe('captures', () => {
  it('open and resolve at once, and are never due again', () => {
    const broken = evaluate({ state: capture('multicloud').state(), open: [] });
    expect(broken.transitions).toMatchObject([{ type: 'opened', finding: { rule: 'endpoint-unreachable' } }]);
    expect(broken.nextDueAt).toBeUndefined();

    const open = JSON.parse(JSON.stringify([{ id: 'one', ...broken.transitions[0] }]));
    expect(evaluate({ state: capture('multicloud').state(), open }).transitions).toEqual([]);
    expect(evaluate({ state: capture('multicloud-fixed').state(), open }).transitions).toEqual([
      { type: 'resolved', id: 'one' },
    ]);
  });

  it('do not resolve an incident by lacking probes', () => {
    const [opened] = evaluate({ state: capture('multicloud').state(), open: [] }).transitions;
    const state = capture('multicloud-fixed').withoutProbes().state();
    expect(evaluate({ state, open: [{ id: 'one', ...opened }] }).transitions).toEqual([]);
  });
});
