import type { NodeVersions } from '@podpath/snapshot/wire';
import type { Fault, Machine } from './machine.ts';
import type { ClusterModel } from './model.ts';
import { SimulatedNode } from './node.ts';
import { type Line, SimulatedReporter } from './reporter.ts';

/** A cluster with its reporters. Nodes go by number; DNS runs on 0 and 1, so faults are simplest from 2 up. */
export class SimulatedCluster {
  readonly id: string;
  readonly name: string;
  readonly token: string;
  readonly model: ClusterModel;
  readonly nodes: SimulatedNode[];
  readonly #reporter: SimulatedReporter;
  readonly #lineFor: (node?: string) => Line;

  constructor(
    identity: { id: string; name: string; token: string },
    model: ClusterModel,
    lineFor: (node?: string) => Line,
  ) {
    this.id = identity.id;
    this.name = identity.name;
    this.token = identity.token;
    this.model = model;
    this.#lineFor = lineFor;
    this.nodes = model.machines.map((machine) => this.#nodeOn(machine));
    this.#reporter = new SimulatedReporter('cluster', lineFor(), { particulars: () => ({ kind: 'cluster' }) });
    this.#reporter.update(model.clusterFacts());
  }

  get reporters(): SimulatedReporter[] {
    return [this.#reporter, ...this.nodes.map((node) => node.reporter)];
  }

  /** An everyday change that breaks nothing: a pod is replaced, and `nf_conntrack_max` goes up by one. */
  change(node: number): Machine {
    return this.#alter(node, (machine) => machine.changes++);
  }

  /** The node and those that probe it report at once. */
  inject(node: number, fault: Fault): Machine {
    return this.#setFault(node, fault);
  }

  repair(node: number): Machine {
    return this.#setFault(node, undefined);
  }

  upgrade(nodes: readonly number[], versions: NodeVersions): void {
    for (const node of nodes) {
      this.#alter(node, (machine) => {
        machine.versions = { ...machine.versions, ...versions };
      });
    }
    this.#reporter.update(this.model.clusterFacts());
  }

  /** Every node's peer tables and service rules change. The new node's reporter is yet to be started. */
  join(): SimulatedNode {
    const joined = this.#nodeOn(this.model.add());
    this.#reporter.update(this.model.clusterFacts());
    for (const node of this.nodes) node.collect();
    this.nodes.push(joined);
    return joined;
  }

  #nodeOn(machine: Machine): SimulatedNode {
    return new SimulatedNode(this.model, machine, this.#lineFor(machine.name));
  }

  #alter(node: number, edit: (machine: Machine) => unknown): Machine {
    const machine = this.model.machine(node);
    edit(machine);
    this.nodes[node]?.collect();
    return machine;
  }

  #setFault(node: number, fault: Fault | undefined): Machine {
    const faulty = this.#alter(node, (machine) => Object.assign(machine, { fault }));
    for (const other of this.nodes) if (node < 2 || other.probes(faulty)) other.probe();
    return faulty;
  }
}
