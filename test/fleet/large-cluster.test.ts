// The engine alone, on a cluster too large for a full mesh, where it takes its short cuts.
import { diagnose, evaluate, planFor, trace } from '@podpath/engine';
import { describe, expect, it } from 'vitest';
import { ClusterModel, FAULTS } from './index.ts';

const AT = Date.parse('2026-01-01T00:00:00Z');

function largeCluster() {
  const model = new ClusterModel(120, 5);
  const heard = (facts) => ({ facts, lastSeenAt: AT });
  const nodes = new Map(model.machines.map((machine) => [machine.name, heard(model.tablesOf(machine))]));
  const state = { at: AT, cluster: heard(model.clusterFacts()), nodes };
  const { roster } = evaluate({ state, open: [] });
  const peersOf = (machine) => model.peersIn(planFor(roster, machine.name, AT).peers);
  const report = (machine, facts) => nodes.set(machine.name, heard({ ...nodes.get(machine.name).facts, ...facts }));
  // Its DNS probes then go to nodes that it has no pod probe for.
  const victim = model.machines.slice(2).find((one) => peersOf(one).every(({ machine }) => machine.index > 1));

  function inject(fault) {
    victim.fault = fault;
    report(victim, model.tablesOf(victim));
    for (const machine of model.machines) report(machine, model.probesOf(machine, peersOf(machine)));
  }

  return { model, state, victim, report, inject };
}

const verdicts = (state) => diagnose(state).findings.map(({ rule, nodes }) => `${rule}: ${nodes}`);

describe('in a cluster of 120 nodes', () => {
  it.each(FAULTS)('%s is one finding, with the DNS failures that follow from it', (fault) => {
    const { state, victim, inject } = largeCluster();
    inject(fault);
    expect(verdicts(state)).toEqual([`${fault}: ${victim.name}`]);
  });

  it("a walk is not remembered past a change in its receiver's firewall", () => {
    const { state, victim, report, inject } = largeCluster();
    inject('tunnel-blocked');
    diagnose(state);
    const input = { table: 'filter', name: 'INPUT', policy: 'ACCEPT', rules: ['-p udp -m udp --dport 8472 -j DROP'] };
    report(victim, { iptablesLegacy: { chunks: [{ hash: 'drop', entries: [input] }] } });
    expect(diagnose(state)).toEqual(diagnose(structuredClone(state)));
    expect(verdicts(state)).toEqual([`iptables-backend-split: ${victim.name}`]);
  });

  it.each([0, 57, 119])('a trace to a service reaches backend %i, and knows of all', (index) => {
    const { model, state } = largeCluster();
    const backend = model.machine(index).podAddress(2);
    const { outcome, service } = trace(state, model.machine(5).name, '10.43.0.20', { port: 9788, backend });
    expect([outcome, service.backend, service.backends.length]).toEqual(['delivered', backend, 120]);
  });
});
