// How well loss is located among 1,000 nodes, and how often a sound network raises an alarm. The reporters' own meters run
// on a simulated network, with the service's probe plan, and the engine judges what they publish.
import { diagnose, planFor } from '@podpath/engine';
import { type ClusterState, chunkFacts, type PathCounts } from '@podpath/snapshot/wire';
import { ringPosition } from '../../packages/engine/src/plan/roster.ts';
import {
  between,
  type Dropping,
  fromNode,
  mesh,
  together,
  toNode,
} from '../../packages/engine/src/testing/lossy-network.ts';
import { seeded } from '../../packages/engine/src/testing/random.ts';
import { LossyNetwork } from '../../services/reporter/src/testing/lossy-network.ts';
import { type Benchmark, type Figure, scaled } from './benchmark.ts';

const NODES = 1000;
const ZONES = 5;
const PEERS = 16;
const BACKGROUND = 0.002;
const SECONDS = 105;
const RATES = [0.05, 0.1, 0.2, 0.4, 0.7];

interface Fault {
  dropping: Dropping;
  /** The nodes that the one finding must name. */
  nodes: string[];
}

const zoneOf = (node: string): number => Number(node.slice(1)) % ZONES;

class Cluster {
  readonly names: string[];
  readonly peers = new Map<string, string[]>();
  readonly #quiet: ClusterState;

  constructor(size: number) {
    this.names = Array.from({ length: size }, (_, index) => `n${index}`);
    const members = this.names
      .map((node) => ({
        peer: { node, podAddresses: [], hostAddresses: [], hostPort: 1 },
        position: ringPosition(node),
        group: zoneOf(node),
      }))
      .sort((a, b) => a.position - b.position);
    const roster = { members, dnsEndpoints: [] };
    const nodes = new Map();
    for (const name of this.names) {
      const { peers } = planFor(roster, name, 0);
      this.peers.set(
        name,
        peers.map(({ node }) => node),
      );
      const probes = peers
        .filter(({ rotating }) => !rotating)
        .map(({ node }) => ({ kind: 'pod', to: node, result: 'ok' }));
      nodes.set(name, { facts: chunkFacts({ probes, counts: [] }), lastSeenAt: 0 });
    }
    const kube = { ready: true, internalIps: [], externalIps: [], podCidrs: [], versions: {} };
    const listed = this.names.map((name) => ({
      ...kube,
      name,
      labels: { 'topology.kubernetes.io/zone': `z${zoneOf(name)}` },
    }));
    this.#quiet = { at: 0, nodes, cluster: { facts: chunkFacts({ nodes: listed }), lastSeenAt: 0 } };
  }

  /** Only the nodes whose paths the fault touches are run. The second half of the benchmark covers the others. */
  async isLocated({ dropping, nodes }: Fault, seed: number): Promise<boolean> {
    const sources = new Map(this.#quiet.nodes);
    for (const [name, peers] of this.peers) {
      if (peers.every((peer) => dropping(name, peer) + dropping(peer, name) === 0)) continue;
      const network = new LossyNetwork(peers.length, seed * NODES + this.names.indexOf(name));
      const peerAt = (to = ''): string => peers[Number(to.slice(1)) - 1];
      network.conditions = ({ kind, to }) =>
        kind.startsWith('dns') || !peerAt(to)
          ? {}
          : { out: BACKGROUND + dropping(name, peerAt(to)), back: BACKGROUND + dropping(peerAt(to), name) };
      await network.run(SECONDS);
      const counts = network.facts.counts.filter(({ kind }) => kind === 'pod' || kind === 'host');
      const facts = chunkFacts({ counts: counts.map((own) => ({ ...own, to: peerAt(own.to) })) });
      sources.set(name, { facts: { ...sources.get(name)?.facts, ...facts }, lastSeenAt: 0 });
    }
    const alarms = diagnose({ ...this.#quiet, nodes: sources }).findings.filter(({ severity }) => severity !== 'info');
    return (
      alarms.length === 1 && alarms[0].rule === 'packet-loss' && alarms[0].nodes.join() === nodes.toSorted().join()
    );
  }
}

function faultsOf({ names, peers }: Cluster, random: () => number): Record<string, [times: number, make: () => Fault]> {
  const pick = <Item>(items: Item[]): Item => items[Math.floor(random() * items.length)];
  const atNode = (node: string): Dropping => pick([toNode, fromNode])(node, pick(RATES));
  return {
    'One node, in one direction': [40, (node = pick(names)) => ({ dropping: atNode(node), nodes: [node] })],
    'Three nodes at different rates': [
      15,
      (nodes = [...new Set([pick(names), pick(names), pick(names)])]) => ({
        dropping: together(...nodes.map(atNode)),
        nodes,
      }),
    ],
    'One link': [
      40,
      (a = pick(names), b = pick(peers.get(a) ?? [])) => ({
        dropping: between(
          (node) => node === a,
          (node) => node === b,
          pick(RATES.slice(0, 4)),
        ),
        nodes: [a, b],
      }),
    ],
    'From one zone to another': [
      5,
      (from = pick([0, 1, 2, 3, 4]), to = (from + pick([1, 2, 3, 4])) % ZONES, rate = pick(RATES.slice(0, 3))) => ({
        dropping: (a, b) => (zoneOf(a) === from && zoneOf(b) === to ? rate : 0),
        nodes: names.filter((node) => zoneOf(node) === to),
      }),
    ],
  };
}

/** A loss at which alarms are common. Each run is weighted by how much rarer its losses are on a sound network. */
const TILTED = 0.03;
const WINDOW_SECONDS = 60;

/** The sets of legs on which a false alarm can arise: all of a node's paths, one of them, or one DNS target; either way. */
const TILTS = ['out', 'back'].flatMap((way) => {
  const single = Array.from({ length: PEERS }, (_, index) => `pod n${index + 1}`);
  const targets = [...single, 'dns-direct n1', 'dns-direct n2', 'dns ', 'dns-upstream '];
  return [...Array(8).fill(single), ...targets.map((target) => [target])].map((legs) =>
    legs.map((leg) => `${leg} ${way}`),
  );
});

/** One unbiased estimate, by importance sampling, of the chance that one node's counts raise an alarm within a window. */
async function chanceOfAlarm(run: number, isAlarm: (counts: PathCounts[]) => boolean): Promise<number> {
  const [random, network] = [seeded(run), new LossyNetwork(PEERS, run)];
  const tilted = new Set(TILTS[run % TILTS.length]);
  const logRatios = new Map<string, number>();
  const drop = (leg: string): number => {
    const isLost = random() < (tilted.has(leg) ? TILTED : BACKGROUND);
    const ratio = isLost ? TILTED / BACKGROUND : (1 - TILTED) / (1 - BACKGROUND);
    logRatios.set(leg, (logRatios.get(leg) ?? 0) + Math.log(ratio));
    return Number(isLost);
  };
  network.conditions = ({ kind, to = '' }) => ({ out: drop(`${kind} ${to} out`), back: drop(`${kind} ${to} back`) });
  let judged = 0;
  const hasAlarmed = (): boolean => judged < network.changes.length && isAlarm(network.changes[judged++].counts);
  if ((await network.run(WINDOW_SECONDS, hasAlarmed)) === Infinity) return 0;
  const ratios = TILTS.map((legs) => Math.exp(legs.reduce((sum, leg) => sum + (logRatios.get(leg) ?? 0), 0)));
  return TILTS.length / ratios.reduce((sum, ratio) => sum + ratio);
}

async function falseAlarms(runs: number): Promise<Figure> {
  const quiet = mesh(PEERS + 1).state();
  const isAlarm = (counts: PathCounts[]): boolean => {
    const own = quiet.nodes.get('n0');
    const nodes = new Map(quiet.nodes).set('n0', { ...own, facts: { ...own.facts, ...chunkFacts({ counts }) } });
    return diagnose({ ...quiet, nodes }).findings.some(({ severity }) => severity !== 'info');
  };
  let sum = 0;
  for (let run = 1; run <= runs; run++) sum += await chanceOfAlarm(run, isAlarm);
  const windowsInAYear = (365 * 86_400) / WINDOW_SECONDS;
  return {
    measure: 'False alarms at 0.2% loss, for a cluster and year',
    value: (sum / runs) * windowsInAYear * NODES,
    unit: '',
  };
}

export const location: Benchmark = {
  name: 'location',
  title: 'locating loss among 1,000 simulated nodes, and false alarms',
  unsized: true,
  async run(size) {
    const [cluster, random] = [new Cluster(size.isSmoke ? 50 : NODES), seeded(1)];
    const figures: Figure[] = [];
    for (const [place, [full, make]] of Object.entries(faultsOf(cluster, random))) {
      const times = size.isSmoke ? 1 : scaled(full, size);
      let located = 0;
      for (let seed = 1; seed <= times; seed++) located += Number(await cluster.isLocated(make(), seed));
      figures.push({
        measure: `${place}: one finding with exactly those nodes, of ${full}`,
        value: (100 * located) / times,
        unit: '%',
        target: { atLeast: 95 },
      });
    }
    return [...figures, await falseAlarms(size.isSmoke ? TILTS.length : scaled(30 * TILTS.length, size))];
  },
};
