import { describe, expect, it } from 'vitest';
import { someOf } from '../testing/effort.ts';
import { capture } from '../testing/index.ts';
import { singleFaults, withWalkedFailures } from '../testing/single-faults.ts';
import { knockOnFailures } from './knock-on.ts';

describe('one fault in the tables of a healthy node', () => {
  it.each(
    someOf([
      ['calico-ipip-ipvs', 'os-2'],
      ['calico-vxlan', 'node1'],
      ['dual-stack', 'ds-2'],
      ['flannel-wireguard', 'site-1'],
      ['host-gw', 'pi-2'],
      ['kubelets-flannel', 'node-2'],
    ]),
  )(
    'gives one finding, on that node, in %s',
    (name, node) => {
      const harmful = singleFaults(capture(name), node)
        .map((fault) => ({ fault: fault.name, cluster: withWalkedFailures(fault.make(capture(name))) }))
        .filter(({ cluster }) => cluster.view().probes.faults.length > 0);
      const isRight = ([first, ...others]) =>
        others.length === 0 && first?.endsWith(`: ${node}`) && !/^unexplained/.test(first);
      const verdicts = harmful.map(({ fault, cluster }) => ({ fault, found: cluster.verdicts() }));

      expect(harmful.length).toBeGreaterThan(3);
      expect(verdicts.filter(({ found }) => !isRight(found))).toEqual([]);
    },
    60_000,
  );
});

describe("the wake of a pod's dead gateway", () => {
  function wakeIn(cluster) {
    const view = cluster.fail({ kind: 'pod', from: 'node-2', to: 'node-2' }).view();
    const gateway = view.probes.failing.filter(({ kind }) => kind === 'pod');
    return knockOnFailures(view, gateway).map(({ kind, from }) => `${kind} ${from}`);
  }

  it("holds its node's egress, and the outside names that its DNS server looks up", () => {
    const cluster = capture('cilium-real').fail({ kind: 'egress', from: 'node-2' }, { kind: 'dns-upstream' });
    expect(wakeIn(cluster)).toEqual(expect.arrayContaining(['egress node-2', 'dns-upstream node-1']));
  });

  it("leaves out another node's egress", () => {
    expect(wakeIn(capture('cilium-real').fail({ kind: 'egress', from: 'node-1' }))).toEqual(['pod node-2']);
  });
});
