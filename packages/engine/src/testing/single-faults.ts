// Every single fault that can be made in a node's tables, with the probes failing that the walk says would fail.
import type { NodeEntries } from '@podpath/snapshot/wire';
import { dnsNodes, type Probe } from '../view/index.ts';
import { flowOfProbe } from '../walk/testing/probe-flows.ts';
import { walk } from '../walk/walk.ts';
import type { Scenario } from './scenario.ts';

export interface Fault {
  name: string;
  make(cluster: Scenario): Scenario;
}

export function singleFaults(healthy: Scenario, node: string): Fault[] {
  function losses<Name extends keyof NodeEntries>(fact: Name, where: (entry: NodeEntries[Name]) => unknown): Fault[] {
    const texts = healthy.entries(node, fact).flatMap((entry) => (where(entry) ? [JSON.stringify(entry)] : []));
    return texts.map((text) => ({
      name: `${node} loses ${text} from its ${fact}`,
      make: (cluster) => cluster.remove(node, fact, (entry) => JSON.stringify(entry) === text),
    }));
  }
  const switches = healthy
    .entries(node, 'sysctls')
    .filter(({ key, value }) => value === '1' && /ip_forward$|\.forwarding$|bridge-nf-call/.test(key));
  return [
    ...losses('routes', ({ table }) => table === undefined),
    ...losses('rules', () => true),
    ...losses('neighbours', ({ state }) => state === 'PERMANENT'),
    ...losses('fdb', ({ destination }) => destination),
    ...switches.map(({ key }) => ({
      name: `${node} has ${key} = 0`,
      make: (cluster: Scenario) => cluster.sysctl(node, key, '0'),
    })),
  ];
}

/** Fails each probe whose packet the tables drop, and the look-ups of outside names once a DNS server has no way out. */
export function withWalkedFailures(cluster: Scenario): Scenario {
  const view = cluster.view();
  const isDropped = (probe: Probe): boolean => {
    const flow = flowOfProbe(view, probe);
    const drop = flow && walk(view, flow).drop;
    return drop !== undefined && !drop.afterUnknown;
  };
  const dropped = view.nodes.flatMap(({ name }) => view.probes.from(name)).filter(isDropped);
  for (const { from, kind, to, address } of dropped) {
    const isMeant = (result: NodeEntries['probes']): boolean =>
      result.kind === kind && result.to === to && result.address === address;
    cluster.update(from, 'probes', isMeant, { result: 'fail' });
  }
  if (dropped.some(({ kind, from }) => kind === 'egress' && dnsNodes(view).includes(from))) {
    cluster.update([...cluster.nodes.keys()], 'probes', ({ kind }) => kind === 'dns-upstream', { result: 'fail' });
  }
  return cluster;
}
