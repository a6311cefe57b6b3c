import {
  type ClusterFacts,
  chunkEntries,
  chunkFacts,
  type FdbEntry,
  type Neighbour,
  type NodeEntries,
  type NodeFacts,
  type PlannedPeer,
  type Route,
} from '@podpath/snapshot/wire';
import { clusterFactsOf } from './cluster-facts.ts';
import { indexOfNode, Machine } from './machine.ts';
import { COMMON_FACTS, ownFacts, ownRoutes } from './node-facts.ts';
import { PeerTable } from './peer-table.ts';
import { type Peer, probesOf } from './probes.ts';
import { iptablesOf, type Workload, workloadsOf } from './services.ts';

interface SharedTables {
  workloads: Workload[];
  routes: PeerTable<Route>;
  neighbours: PeerTable<Neighbour>;
  fdb: PeerTable<FdbEntry>;
  firewall: NodeFacts;
}

/** The truth about one cluster, from which its reporters' facts follow. It does no I/O. */
export class ClusterModel {
  readonly machines: Machine[];
  readonly #firstNodes: number;
  readonly #services: number;
  #tables: SharedTables;

  constructor(nodes: number, services = nodes, machineAt = (index: number): Machine => new Machine(index)) {
    this.machines = Array.from({ length: nodes }, (_, index) => machineAt(index));
    this.#firstNodes = nodes;
    this.#services = services;
    this.#tables = this.#sharedTables();
  }

  machine(nameOrIndex: string | number): Machine {
    const machine = this.machines[typeof nameOrIndex === 'number' ? nameOrIndex : indexOfNode(nameOrIndex)];
    if (!machine) throw new Error(`the cluster has no node ${nameOrIndex}`);
    return machine;
  }

  add(): Machine {
    const machine = new Machine(this.machines.length);
    this.machines.push(machine);
    this.#tables = this.#sharedTables();
    return machine;
  }

  clusterFacts(workloads: readonly Workload[] = this.#tables.workloads): ClusterFacts {
    return clusterFactsOf(this.machines, workloads);
  }

  /** All of a node's facts but its probes' results. */
  tablesOf(machine: Machine): NodeFacts {
    const { routes, neighbours, fdb, firewall } = this.#tables;
    const peerRoutes = machine.fault === 'peer-entry-missing' ? [] : routes.without(machine.index);
    return {
      ...COMMON_FACTS,
      ...firewall,
      ...ownFacts(machine),
      routes: { chunks: [...chunkEntries('routes', this.ownRoutesOf(machine)), ...peerRoutes] },
      neighbours: { chunks: neighbours.without(machine.index) },
      fdb: { chunks: fdb.without(machine.index) },
    };
  }

  peersIn(planned: readonly PlannedPeer[]): Peer[] {
    return planned.map(({ node, rotating }) => ({ machine: this.machine(node), rotating }));
  }

  probesOf(machine: Machine, peers: readonly Peer[] | undefined): NodeFacts {
    const dnsHosts = this.machines.slice(0, 2);
    const probes = peers ? probesOf(machine, peers, dnsHosts) : { notCollected: 'no probe plan has arrived yet' };
    return chunkFacts<NodeEntries>({ probes });
  }

  protected ownRoutesOf(machine: Machine): Route[] {
    return ownRoutes(machine);
  }

  #sharedTables(): SharedTables {
    const workloads = workloadsOf(this.machines, this.#services, this.#firstNodes);
    const device = 'flannel.1';
    const table = <Entry>(fact: string, entryFor: (machine: Machine) => Entry): PeerTable<Entry> =>
      new PeerTable(fact, this.machines.map(entryFor));
    return {
      workloads,
      routes: table<Route>('routes', (peer) => ({
        destination: peer.podRange,
        gateway: peer.podAddress(0),
        device,
        onlink: true,
      })),
      neighbours: table<Neighbour>('neighbours', (peer) => ({
        address: peer.podAddress(0),
        device,
        mac: peer.vtepMac,
        state: 'PERMANENT',
      })),
      fdb: table<FdbEntry>('fdb', (peer) => ({
        mac: peer.vtepMac,
        device,
        destination: peer.address,
        permanent: true,
      })),
      firewall: chunkFacts<NodeEntries>({ iptables: iptablesOf(workloads) }),
    };
  }
}
