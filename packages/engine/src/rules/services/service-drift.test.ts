import { chunkFacts } from '@podpath/snapshot/wire';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { evaluate } from '../../incidents/evaluate.ts';
import { capture, editRules, NOW, textOf } from '../../testing/index.ts';
import { ClusterView } from '../../view/index.ts';
import { Sightings } from '../sightings.ts';
import { lastingDrifts } from './lasting-drift.ts';
import { ruleSetsOf } from './service-drift.ts';
import { serviceTablesIn } from './service-tables.ts';

const ID = 'service-rules-missing';
const replacing = (from, to) => (entries) => JSON.parse(JSON.stringify(entries).replaceAll(from, to));
const isWeb = ({ name, service = name }) => service === 'web';
const hung = () => capture('kube-proxy-hung');
const endpointOf = (cluster, service) =>
  cluster.cluster.endpointSlices.find((slice) => slice.service === service).endpoints[0].address;

describe('services that no probe uses', () => {
  it.each([
    ['host-gw', 'pi-2', 'iptables', '10.42.9.9'],
    ['jumbo-nftables', 'rack-b', 'nftables', '10.244.9.9'],
    ['calico-ipip-ipvs', 'os-2', 'ipvs', '10.233.99.9'],
  ])('finds a dead endpoint in %s', (name, node, fact, dead) => {
    const cluster = capture(name);
    cluster.edit(node, fact, replacing(endpointOf(cluster, 'echo-2'), dead));

    expect(cluster.verdicts()).toEqual([`${ID}: ${node}`]);
    expect(textOf(cluster.finding(ID).evidence)).toMatch(new RegExp(`default/echo-2.*${dead}`));
  });

  it.each([
    ['host-gw', 'pi-2', 'iptables'],
    ['jumbo-nftables', 'rack-b', 'nftables'],
    ['calico-ipip-ipvs', 'os-2', 'ipvs'],
  ])('finds a missing service in %s', (name, node, fact) => {
    const cluster = capture(name);
    const [address] = cluster.cluster.services.find((service) => service.name === 'echo-2').clusterIps;

    expect(cluster.edit(node, fact, replacing(address, '192.0.2.1')).verdicts()).toEqual([`${ID}: ${node}`]);
  });

  it('reads IPv6 rules', () => {
    const cluster = hung();
    const toIpv6 = (entries) =>
      JSON.parse(
        JSON.stringify(entries).replaceAll(/\b10\.(\d+)\.(\d+)\.(\d+)(:\d+)?/g, (_, a, b, c, port) =>
          port ? `[fd00::${a}:${b}:${c}]${port}` : `fd00::${a}:${b}:${c}`,
        ),
      );
    for (const node of cluster.nodes.keys())
      cluster.set(node, 'ip6tables', toIpv6(cluster.entries(node, 'iptables'))).set(node, 'iptables', []);
    cluster.editCluster('services', toIpv6).editCluster('endpointSlices', toIpv6);

    expect(cluster.verdicts()).toEqual([`${ID}: node-3`]);
    expect(textOf(cluster.finding(ID))).toContain('[fd00::244:0:6]:8080');
  });

  it('reads the legacy backend, and passes over stale rules beside the live ones', () => {
    const stale = hung().entries('node-3', 'iptables');
    const moved = hung().set('node-3', 'iptablesLegacy', stale).set('node-3', 'iptables', []);
    const leftOver = hung()
      .set('node-3', 'iptablesLegacy', stale)
      .set('node-3', 'iptables', hung().entries('node-2', 'iptables'));

    expect(moved.verdicts()).toEqual([`${ID}: node-3`]);
    expect(leftOver.finding(ID)).toBeUndefined();
  });

  it('finds a missing node port', () => {
    const cluster = editRules(capture('kubelets-flannel'), 'node-2', 'nat', 'KUBE-NODEPORTS', () => []);

    expect(textOf(cluster.finding(ID).evidence)).toContain('On node-2, no rule takes node port');
  });

  it('is only possible where no other node shows the right rules', () => {
    expect(hung().drop(['node-1', 'node-2'], 'iptables').alarms()).toMatchObject([{ confidence: 'possible' }]);
  });

  it.each([
    ['a headless service', (cluster) => cluster.updateCluster('services', isWeb, { clusterIps: [] })],
    ['an ExternalName', (cluster) => cluster.updateCluster('services', isWeb, { type: 'ExternalName' })],
    [
      "another proxy's service",
      (cluster) =>
        cluster.updateCluster('services', isWeb, { labels: { 'service.kubernetes.io/service-proxy-name': 'other' } }),
    ],
    ['a service without endpoints', (cluster) => cluster.updateCluster('endpointSlices', isWeb, { endpoints: [] })],
    ['a service whose slices were not saved', (cluster) => cluster.removeFromCluster('endpointSlices', isWeb)],
    ['a node whose rules were not saved', (cluster) => cluster.drop('node-3', 'iptables')],
    [
      'endpoints that are terminating',
      (cluster) =>
        cluster.editCluster('endpointSlices', (slices) => {
          const stopping = ['10.244.0.6', '10.244.1.8', '10.244.2.7'].map((address) => ({ address, ready: false }));
          return slices.map((slice) =>
            isWeb(slice) ? { ...slice, endpoints: [...slice.endpoints, ...stopping] } : slice,
          );
        }),
    ],
  ])('spares %s', (_, change) => {
    expect(change(hung()).finding(ID)).toBeUndefined();
  });

  it('spares rules that use only some endpoints, and a service that is newer than all rules', () => {
    const cluster = capture('host-gw');
    const slice = cluster.cluster.endpointSlices.find(({ service }) => service === 'echo-2');
    const service = cluster.cluster.services.find(({ name }) => name === 'echo-2');
    slice.endpoints.push({ address: '10.42.1.200', ready: true });
    cluster.addToCluster('services', { ...service, name: 'new', clusterIps: ['10.43.9.9'] });

    expect(cluster.addToCluster('endpointSlices', { ...slice, name: 'new', service: 'new' }).verdicts()).toEqual([]);
  });

  it('wants a Local service only where it has an endpoint', () => {
    const withoutRuleOn = (node) =>
      editRules(
        capture('host-gw').withoutProbes({ kind: ['service', 'host-service'] }),
        node,
        'nat',
        'KUBE-SERVICES',
        (rules) => rules.filter((rule) => !rule.includes('default/echo-1')),
      ).updateCluster('services', ({ name }) => name === 'echo-1', { internalTrafficPolicy: 'Local' });

    expect(withoutRuleOn('pi-1').verdicts()).toEqual([]);
    expect(withoutRuleOn('pi-2').verdicts()).toEqual([`${ID}: pi-2`]);
  });
});

/**
 * Plays a cluster in which the pod behind `echo-2` is replaced at the given seconds. Nodes read their rules on their
 * own schedules, the cluster reporter is 15 s behind, and the engine runs only on a change or when it asks to.
 */
function play({ seconds, replacedAt, frozen = [], thawedAt = Infinity, readEvery = 60, saysAge = true }) {
  const start = capture('host-gw').live().withoutProbes();
  const first = endpointOf(start, 'echo-2');
  const base = start.state();
  const addressAt = (second) => {
    const count = replacedAt.filter((at) => at <= second).length;
    return count === 0 ? first : `10.42.77.${count}`;
  };
  const known = new Map();
  const factsWith = (key, facts, name, entries, address) => {
    if (!known.has(key + address))
      known.set(key + address, { ...facts, ...chunkFacts({ [name]: replacing(first, address)(entries) }) });
    return known.get(key + address);
  };
  const story = [];
  let [open, memory, dueAt, before] = [[], undefined, NOW, []];
  for (let second = 0; second <= seconds; second += 5) {
    const at = NOW + second * 1000;
    const nodes = [...base.nodes].map(([name, { facts }], index) => {
      const age = (second + 20 * index) % readEvery;
      const address = addressAt(frozen.includes(name) && second - age < thawedAt ? -1 : second - age - 2);
      const gauges = saysAge ? { rulesAgeSeconds: age } : undefined;
      return [
        name,
        { facts: factsWith(name, facts, 'iptables', start.entries(name, 'iptables'), address), lastSeenAt: at, gauges },
      ];
    });
    const facts = factsWith(
      '',
      base.cluster.facts,
      'endpointSlices',
      start.cluster.endpointSlices,
      addressAt(second - 15),
    );
    const now = [facts, ...nodes.map(([, node]) => node.facts)];
    if (at < dueAt && now.every((one, index) => one === before[index])) continue;
    const result = evaluate({
      state: { ...base, at, cluster: { facts, lastSeenAt: at }, nodes: new Map(nodes) },
      open,
      memory,
    });
    [memory, dueAt, before] = [JSON.parse(JSON.stringify(result.memory)), result.nextDueAt, now];
    for (const { type, finding, tracking } of result.transitions) {
      open = type === 'resolved' ? [] : [{ id: 'incident', finding, tracking }];
      if (type !== 'updated') story.push({ type, second, nodes: finding?.nodes, confidence: finding?.confidence });
    }
  }
  return story;
}

describe('a live cluster', () => {
  const every = (period) => Array.from({ length: 600 / period }, (_, index) => 10 + index * period);

  it.each([
    ['one change', [10], true, 150],
    ['constant churn', every(20), true, 150],
    ['a reporter that does not say when it read the rules', [10], false, 160],
  ])('opens one incident for a frozen kube-proxy under %s', (_, replacedAt, saysAge, bound) => {
    const story = play({ seconds: 400, replacedAt, saysAge, frozen: ['pi-2'] });

    expect(story).toMatchObject([{ type: 'opened', nodes: ['pi-2'], confidence: 'confirmed' }]);
    expect(story[0].second).toBeLessThanOrEqual(bound);
  });

  it('resolves once the rules are written', () => {
    const story = play({ seconds: 400, replacedAt: [10], frozen: ['pi-2'], thawedAt: 200 });

    expect(story.map(({ type }) => type)).toEqual(['opened', 'resolved']);
  });

  it('waits longer, and is less sure, if every node differs alike', () => {
    const story = play({ seconds: 500, replacedAt: [10], frozen: ['pi-1', 'pi-2', 'pi-3'] });

    expect(story).toMatchObject([{ type: 'opened', confidence: 'likely' }]);
    expect(story[0].second).toBeGreaterThan(360);
  });

  it.each([15, 60, 400])('stays quiet under churn when rules are read every %i s', (readEvery) => {
    expect(play({ seconds: 600, replacedAt: every(20), readEvery })).toEqual([]);
    expect(play({ seconds: 600, replacedAt: [10], readEvery })).toEqual([]);
  });
});

describe('a large cluster', () => {
  it('gives nodes one digest, whatever the order of their rules and whatever else they hold', () => {
    const cluster = editRules(capture('host-gw'), 'pi-2', 'nat', 'KUBE-SERVICES', (rules) => rules.toReversed());
    cluster.add('pi-2', 'iptables', { table: 'nat', name: 'OTHER', rules: ['-j RETURN'] });

    expect(new Set(cluster.view().nodes.map(({ facts }) => serviceTablesIn(facts)[0].digest)).size).toBe(1);
  });

  const ADDRESSES = Array.from({ length: 600 }, (_, index) => `${index >> 8}.${index % 256}`);
  const ports = [{ protocol: 'tcp', port: 80 }];
  const source = (facts) => ({ facts: chunkFacts(facts), lastSeenAt: NOW });
  const cluster = () =>
    source({
      services: ADDRESSES.map((name) => ({
        namespace: 'a',
        name,
        type: 'ClusterIP',
        clusterIps: [`10.2.${name}`],
        ports,
      })),
      endpointSlices: ADDRESSES.map((name) => ({
        namespace: 'a',
        name,
        service: name,
        ports,
        endpoints: [{ address: `10.1.${name}`, ready: true }],
      })),
    });
  /** An even service among the faulty ones is missing from the node's rules, and an odd one leads to a dead pod. */
  const nodeWith = (faulty) =>
    source({
      ipvs: ADDRESSES.flatMap((name, index) => {
        const backends = [{ address: faulty.includes(index) ? '10.9.9.9' : `10.1.${name}`, port: 80, weight: 1 }];
        return faulty.includes(index) && index % 2 === 0 ? [] : [{ ...ports[0], address: `10.2.${name}`, backends }];
      }),
    });
  const setsOf = (faults) => {
    const nodes = new Map(faults.map((faulty, index) => [`n${index}`, nodeWith(faulty)]));
    const view = new ClusterView({ at: NOW, nodes, cluster: cluster() });
    return ruleSetsOf(view, view.nodes);
  };
  const faultsOn = (sets, index) =>
    sets
      .find(({ nodes }) => nodes.some(({ name }) => name === `n${index}`))
      .drifts.map(({ wanted }) => ADDRESSES.indexOf(wanted.service.name));

  it("finds exactly each node's own faults, though it reads only what differs from another node", () => {
    const faulty = fc.uniqueArray(fc.nat(ADDRESSES.length - 1), { maxLength: 3 });
    const property = fc.property(fc.array(faulty, { minLength: 2, maxLength: 4 }), (faults) => {
      const sets = setsOf(faults);
      for (const [index, own] of faults.entries()) expect(faultsOn(sets, index).sort()).toEqual(own.toSorted());
    });

    fc.assert(property, { seed: 1, numRuns: 8 });
  });

  /** The lasting differences at each moment, and the last memory. Every node has just read its rules. */
  function follow(moments) {
    let memory = [];
    const blamed = moments.map(([second, sources, facts = cluster()]) => {
      const at = NOW + second * 1000;
      const fresh = (one) => ({ ...one, lastSeenAt: at, gauges: { rulesAgeSeconds: 0 } });
      const nodes = new Map(sources.map((one, index) => [`n${index}`, fresh(one)]));
      const view = new ClusterView({ at, nodes, cluster: fresh(facts) });
      const sightings = new Sightings(at, memory);
      const found = lastingDrifts(view, view.nodes, sightings);
      memory = sightings.memory;
      return [...new Set(found.map(({ node }) => node))];
    });
    return { blamed, memory };
  }

  it('does not hand the clock of a lagging node to one that joins', () => {
    const [right, wrong] = [nodeWith([]), nodeWith([2])];
    const { blamed } = follow([
      [0, [right, wrong]],
      [40, [right, wrong, wrong]],
      [80, [right, right, wrong, wrong]],
      [120, [right, right, right, wrong]],
      [160, [right, right, right, wrong]],
    ]);

    expect(blamed).toEqual([[], [], [], [], ['n3']]);
  });

  it("times a Local service on each node from when that node's pod turns ready", () => {
    const [right, wrong] = [nodeWith([]), nodeWith([0])];
    const readyOn = (...nodes) =>
      source({
        services: ['0.0', '0.1'].map((name) => ({
          namespace: 'a',
          name,
          type: 'ClusterIP',
          internalTrafficPolicy: 'Local',
          clusterIps: [`10.2.${name}`],
          ports,
        })),
        endpointSlices: ['0.0', '0.1'].map((name) => ({
          namespace: 'a',
          name,
          service: name,
          ports,
          endpoints: nodes.map((node) => ({ address: `10.1.${name}`, ready: true, node })),
        })),
      });
    const { blamed } = follow([
      [0, [right, wrong, wrong, wrong], readyOn('n0', 'n1')],
      [30, [right, wrong, wrong, wrong], readyOn('n0', 'n1', 'n2')],
      [60, [right, right, wrong, wrong], readyOn('n0', 'n1', 'n2', 'n3')],
      [120, [right, right, right, wrong], readyOn('n0', 'n1', 'n2', 'n3')],
    ]);

    expect(blamed).toEqual([[], [], [], ['n3']]);
  });

  it('keeps a bounded number of clocks, and still has one for each stuck node', () => {
    const nodes = [nodeWith([]), ...Array(100).fill(nodeWith([...Array(60).keys()]))];
    const { blamed, memory } = follow([
      [0, nodes],
      [60, nodes],
    ]);

    expect(blamed[1]).toHaveLength(100);
    expect(memory.length).toBeLessThanOrEqual(2050);
  });

  it('compares a bounded number of rule sets, with the stalest among them', () => {
    const sets = setsOf([...Array.from({ length: 40 }, (_, node) => [node]), [100, 101, 102]]);

    expect(sets).toHaveLength(24);
    expect(faultsOn(sets, 40)).toHaveLength(3);
  });
});
