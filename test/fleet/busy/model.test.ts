import { diagnose, trace } from '@podpath/engine';
import { chunkFacts, entriesOf } from '@podpath/snapshot/wire';
import { describe, expect, it } from 'vitest';
import { BusyModel } from './model.ts';

const hashesOf = ({ iptables, nftables }) => [...iptables.chunks, ...nftables.chunks].map(({ hash }) => hash);
const added = (before, after) => hashesOf(after).filter((hash) => !hashesOf(before).includes(hash));

function stateOf(model) {
  const at = Date.now();
  const nodes = model.machines.map((machine) => {
    const peers = model.machines.filter((peer) => peer !== machine).map((peer) => ({ machine: peer }));
    return [machine.name, { facts: { ...model.tablesOf(machine), ...model.probesOf(machine, peers) }, lastSeenAt: at }];
  });
  return { at, cluster: { facts: model.clusterFacts(), lastSeenAt: at }, nodes: new Map(nodes) };
}

describe.each(['iptables', 'nftables'])('busy nodes in %s mode', (mode) => {
  const model = new BusyModel(4, mode, 250);
  const [first, second] = model.machines;

  it('have the chunks that a reporter cuts, whatever the order of their services', () => {
    for (const step of [7, 13]) {
      let turn = 0;
      const cut = chunkFacts(model.wholeRulesOf(first, () => (turn++ * step) % 251));
      expect(hashesOf(cut)).toEqual(hashesOf(model.rulesOf(first)));
    }
  });

  it('share every chunk that holds a service', () => {
    const others = new Set(hashesOf(model.rulesOf(second)));
    const { iptables, nftables } = model.rulesOf(first);
    const own = [...iptables.chunks, ...nftables.chunks].filter(({ hash }) => !others.has(hash));
    expect(own.length).toBeGreaterThan(30);
    expect(JSON.stringify(own.map(({ entries }) => entries))).not.toContain('application-');
  });

  it('are healthy, and let a packet through to a service', () => {
    const state = stateOf(model);
    expect(diagnose(state)).toMatchObject({ status: 'healthy', findings: [] });
    const { outcome, hops } = trace(state, first.podAddress(9), 'team-7/application-7');
    expect(hops.filter(({ verdict }) => verdict !== 'passed')).toEqual([]);
    expect(outcome).toBe('delivered');
  });

  it("change one chunk when another node's endpoint changes, and a few when their own does", () => {
    const before = model.machines.map((machine) => model.tablesOf(machine));
    const host = model.replaceEndpoint();
    const counts = model.machines.map((machine) => added(before[machine.index], model.tablesOf(machine)).length);
    expect(counts.toSpliced(host.index, 1)).toEqual([1, 1, 1]);
    expect(counts[host.index]).toBeLessThanOrEqual(5);
    expect(entriesOf(model.tablesOf(host).links)).toHaveLength(253);
  });
});
