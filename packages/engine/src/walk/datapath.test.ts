import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE } from '../testing/index.ts';
import { distinct } from '../view/index.ts';
import { flowOfProbe } from './testing/probe-flows.ts';
import { trace } from './trace/trace.ts';
import { walk } from './walk.ts';

function walksOf(name: string, ok: boolean) {
  const view = capture(name).view();
  const probes = view.nodes.flatMap((node) => view.probes.from(node.name)).filter((probe) => probe.ok === ok);
  const direct = probes.filter(({ to, kind }) => to !== undefined || kind === 'egress');
  return direct.flatMap((probe) => flowOfProbe(view, probe) ?? []).map((flow) => walk(view, flow));
}

describe("a walk through Cilium's maps", () => {
  it.each(['cilium-real', 'cilium-real-apps'])('delivers what the probes of %s delivered', (name) => {
    expect(distinct(walksOf(name, true).map(({ outcome }) => outcome))).toEqual(['delivered']);
  });

  it.each([
    ['cilium-real-stale-ipcache', 'ipcache on node-1'],
    ['cilium-real-rp-filter', 'rp-filter on node-2'],
  ])('finds where every failed probe of %s dies', (name, place) => {
    expect(distinct(walksOf(name, false).map(({ drop }) => `${drop?.reason} on ${drop?.node}`))).toEqual([place]);
  });

  const healthy = () => capture('cilium-real-apps');
  const toWeb = (cluster) => trace(cluster.state(), 'shop/web', '10.244.0.75:80');
  const withoutEntry = () => healthy().remove('node-1', 'ipcache', ({ prefix }) => prefix === '10.244.0.75/32');

  it('reaches a verdict for a service', () => {
    expect(trace(healthy().state(), 'node-1', 'kube-system/kube-dns:53').outcome).toBe('delivered');
  });

  it('falls back on the tunnel map', () => {
    expect(toWeb(withoutEntry()).hops.map(({ entry }) => entry)).toContain('tunnel map 10.244.0.0 192.168.60.13');
    expect(toWeb(withoutEntry().set('node-1', 'tunnelMap', [])).drop).toMatchObject({ reason: 'ipcache' });
    expect(toWeb(withoutEntry().drop('node-1', 'tunnelMap')).outcome).toBe('unknown');
  });

  it("follows a live reporter's summary", () => {
    const summary = [{ prefix: '10.244.0.0/24', endpoint: '192.168.60.13' }];
    expect(toWeb(healthy().set('node-1', 'ipcache', summary)).outcome).toBe('delivered');
  });

  it('stays unknown without the maps, and while the agent is unwell', () => {
    const blind = toWeb(healthy().drop(EVERY_NODE, 'ipcache'));
    expect(blind.outcome).toBe('unknown');
    expect(blind.notChecked).toContainEqual({ node: 'node-1', fact: 'ipcache' });
    const problems = [{ part: 'Kubernetes', state: 'Failure' }];
    expect(toWeb(healthy().set('node-3', 'agentStatus', [{ problems }])).outcome).toBe('unknown');
  });
});
