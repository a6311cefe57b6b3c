// A cluster over time, for stories about grace periods. Its nodes report as real ones do, and it is evaluated only
// when a report changes something or the engine has asked to be woken.
import {
  type ClusterState,
  type Collected,
  chunkFacts,
  type NodeEntries,
  type NodeFacts,
  type ProbeResult,
} from '@podpath/snapshot/wire';
import type { Diagnosis, Status } from '../finding.ts';
import { evaluate, type IncidentMemory } from '../incidents/evaluate.ts';
import type { Exception } from '../incidents/exceptions.ts';
import type { OpenIncident } from '../incidents/incident.ts';
import { NOW } from './scenario.ts';

const QUIET_REPORT_MS = 25_000;
const FAILING_REPORT_MS = 3000;
const TICK_MS = 500;

class Machine {
  up = true;
  ready = true;
  reporting = true;
  probeRunning = true;
  boot = 0;
  probeRestarts = 0;
  taints: string[] = [];
  passedSinceBoot = new Set<string>();
  facts: NodeFacts = {};
  sent = new Map<string, string>();
  lastSeenAt = 0;
  readonly #index: number;

  constructor(index: number) {
    this.#index = index;
  }

  get podAddress(): string {
    return `10.244.${this.#index}.${2 + (this.probeRestarts % 250)}`;
  }
}

export class LiveCluster {
  now = NOW;
  /** Such as `opened unexplained-loss`, with the seconds since the story began. */
  readonly events: { text: string; second: number }[] = [];
  open: OpenIncident[] = [];
  /** The state that was evaluated last, and its diagnosis. */
  state?: ClusterState;
  diagnosis?: Diagnosis;
  /** Every status that an evaluation has given. A story may clear it. */
  readonly statuses = new Set<Status>();
  serviceUp = true;
  /** Nodes whose pod traffic is lost, for no reason that their facts show. */
  readonly cutOff = new Set<string>();
  /** Nodes whose `service` probe fails. */
  readonly withoutServices = new Set<string>();
  /** Whether it fails on every node, also on those that join. */
  servicesFail = false;
  exceptions: Exception[] = [];

  readonly #machines = new Map<string, Machine>();
  #joined = 0;
  #memory?: IncidentMemory;
  #dueAt? = NOW;
  #ingestUpSince = NOW;
  #kubeNodes = '';

  /** The nodes have been running for longer than the joining grace when the story begins. */
  constructor(...names: string[]) {
    for (const name of names) this.join(name);
    this.run(150);
  }

  get story(): string[] {
    return this.events.map(({ text }) => text);
  }

  get second(): number {
    return (this.now - NOW) / 1000;
  }

  machine(name: string): Machine {
    const machine = this.#machines.get(name);
    if (!machine) throw new Error(`no machine ${name}`);
    return machine;
  }

  join(name: string): void {
    this.#machines.set(name, new Machine(this.#joined++));
  }

  remove(name: string): void {
    this.#machines.delete(name);
  }

  powerOff(name: string): void {
    this.machine(name).up = false;
  }

  powerOn(name: string): void {
    const machine = this.machine(name);
    Object.assign(machine, { up: true, ready: true, boot: machine.boot + 1, passedSinceBoot: new Set() });
  }

  /** The new pod has another address. */
  restartProbe(name: string): void {
    const machine = this.machine(name);
    Object.assign(machine, { probeRunning: true, probeRestarts: machine.probeRestarts + 1 });
  }

  run(seconds: number): void {
    for (const end = this.now + seconds * 1000; this.now < end; ) {
      this.now += TICK_MS;
      if (!this.serviceUp) {
        this.#ingestUpSince = this.now;
        continue;
      }
      const changes = [...this.#machines].map(([name, machine]) => this.#report(name, machine));
      const kubeNodes = JSON.stringify([...this.#machines].map(([name, { ready, taints }]) => [name, ready, taints]));
      const isDue = this.now >= (this.#dueAt ?? Number.POSITIVE_INFINITY);
      if (isDue || changes.includes(true) || kubeNodes !== this.#kubeNodes) this.#evaluate();
      this.#kubeNodes = kubeNodes;
    }
  }

  #probesOf(name: string, machine: Machine): ProbeResult[] {
    const peers = [...this.#machines].filter(([peer]) => peer !== name);
    const results = peers.flatMap(([to, peer]): ProbeResult[] => [
      { kind: 'host', to, result: peer.up ? 'ok' : 'fail' },
      {
        kind: 'pod',
        to,
        address: peer.podAddress,
        result: peer.up && peer.probeRunning && !this.cutOff.has(name) && !this.cutOff.has(to) ? 'ok' : 'fail',
      },
    ]);
    results.push({ kind: 'service', result: this.servicesFail || this.withoutServices.has(name) ? 'fail' : 'ok' });
    const measured = results.filter(({ kind }) => machine.probeRunning || kind === 'host');
    return measured.map((probe) => {
      const key = `${probe.kind} ${probe.to}`;
      if (probe.result === 'ok') machine.passedSinceBoot.add(key);
      return machine.passedSinceBoot.has(key) ? probe : { ...probe, neverPassed: true };
    });
  }

  /** Whether it reported a change. */
  #report(name: string, machine: Machine): boolean {
    if (!machine.up || !machine.reporting) return false;
    const probes = this.#probesOf(name, machine);
    const facts: Collected<NodeEntries> = {
      host: [{ os: 'linux', bootId: String(machine.boot) }],
      probe: [{ running: machine.probeRunning, podAddresses: [machine.podAddress], hostPort: 9787 }],
      routes: [{ destination: '0.0.0.0/0', gateway: '192.168.0.1', device: 'eth0' }],
      probes,
    };
    const changed = Object.entries(facts).filter(([fact, value]) => machine.sent.get(fact) !== JSON.stringify(value));
    for (const [fact, entries] of changed) machine.sent.set(fact, JSON.stringify(entries));
    for (const [fact, value] of Object.entries(chunkFacts<NodeEntries>(Object.fromEntries(changed)))) {
      machine.facts = { ...machine.facts, [fact]: { ...value, since: this.now } };
    }
    const interval = probes.some(({ result }) => result === 'fail') ? FAILING_REPORT_MS : QUIET_REPORT_MS;
    const quietFor = this.now - machine.lastSeenAt;
    if (changed.length > 0 || quietFor >= interval) machine.lastSeenAt = this.now;
    return changed.length > 0 || quietFor > 2 * QUIET_REPORT_MS;
  }

  #evaluate(): void {
    const machines = [...this.#machines];
    const nodes = machines.map(([name, { ready, taints }]) => ({
      name,
      ready,
      taints,
      internalIps: [],
      externalIps: [],
      podCidrs: [],
      versions: {},
    }));
    this.state = {
      at: this.now,
      ingestUpSince: this.#ingestUpSince,
      cluster: { facts: chunkFacts({ nodes }), lastSeenAt: this.now },
      nodes: new Map(machines.map(([name, { facts, lastSeenAt }]) => [name, { facts, lastSeenAt }])),
    };
    const result = evaluate({ state: this.state, open: this.open, memory: this.#memory, exceptions: this.exceptions });
    this.statuses.add(result.diagnosis.status);
    this.#memory = JSON.parse(JSON.stringify(result.memory));
    this.#dueAt = result.nextDueAt;
    this.diagnosis = result.diagnosis;
    for (const transition of result.transitions) {
      const id = transition.type === 'opened' ? `incident-${this.events.length}` : transition.id;
      const rule = ('finding' in transition ? transition : this.open.find((open) => open.id === id))?.finding.rule;
      this.open = this.open.filter((open) => open.id !== id);
      if (transition.type !== 'resolved')
        this.open.push({ id, finding: transition.finding, tracking: transition.tracking });
      if (transition.type !== 'updated' || transition.notify) {
        this.events.push({ text: `${transition.type} ${rule}`, second: this.second });
      }
    }
  }
}
