import type { NodeReport, ReportReply, Rollup } from '@podpath/snapshot/wire';
import { MOST_PEERS } from '../../packages/engine/src/plan/plan.ts';
import { HOUR, MINUTE, SECOND } from '../../services/reporter/src/support/time.ts';
import type { Particulars, Sender } from '../../services/reporter/src/uplink/uplink.ts';
import type { Machine } from './machine.ts';
import type { ClusterModel } from './model.ts';
import { type Peer, samplesOf } from './probes.ts';
import { type Line, SimulatedReporter } from './reporter.ts';

const ROTATIONS_PER_HOUR = 4;

function startOfHour(time: number): number {
  return time - (time % HOUR);
}

/** A machine with its node reporter. */
export class SimulatedNode implements Sender {
  readonly machine: Machine;
  readonly reporter: SimulatedReporter;
  /** The start of the first hour whose rollup the service lacks. */
  rolledUpTo = startOfHour(Date.now());
  readonly #model: ClusterModel;
  #planId?: string;
  #peers?: Peer[];
  #troubledSince?: number;
  #isUnhurried = false;

  constructor(model: ClusterModel, machine: Machine, line: Line) {
    this.#model = model;
    this.machine = machine;
    this.reporter = new SimulatedReporter(machine.name, line, this);
    this.collect();
  }

  get hasFullPlan(): boolean {
    return this.#peers?.length === Math.min(MOST_PEERS, this.#model.machines.length - 1);
  }

  probes(machine: Machine): boolean {
    return this.#peers?.some((peer) => peer.machine === machine) ?? false;
  }

  /** Reads its tables and probes its peers, and reports what differs as one change. */
  collect(): void {
    this.reporter.update({ ...this.#model.tablesOf(this.machine), ...this.#model.probesOf(this.machine, this.#peers) });
  }

  probe(): void {
    this.reporter.update(this.#model.probesOf(this.machine, this.#peers));
  }

  particulars(): Particulars {
    return {
      kind: 'node',
      node: this.machine.name,
      planId: this.#planId,
      gauges: {
        uptimeSeconds: 1_000_000 + Math.round(process.uptime()),
        conntrackCount: 4000 + Math.round(Math.random() * 2000),
      },
      samples: samplesOf(this.machine, this.#peers ?? []),
      rollups: this.#endedHours(),
    };
  }

  /** Brisk while a failure is fresh, as a real node is. */
  paceMs(): number {
    const isTroubled = this.machine.fault || this.#peers?.some((peer) => peer.machine.fault);
    this.#troubledSince = isTroubled ? (this.#troubledSince ?? Date.now()) : undefined;
    const age = Date.now() - (this.#troubledSince ?? 0);
    if (age > 10 * SECOND && this.#isUnhurried) return Infinity;
    if (age < MINUTE) return 3 * SECOND;
    return age < 10 * MINUTE ? 10 * SECOND : Infinity;
  }

  delivered({ rollups = [] }: Pick<NodeReport, 'rollups' | 'sequence'>, { plan, unhurried }: ReportReply): void {
    this.#isUnhurried = unhurried === true;
    this.rolledUpTo += rollups.length * HOUR;
    if (!plan) return;
    this.#planId = plan.id;
    this.#peers = this.#model.peersIn(plan.peers);
    this.probe();
  }

  #endedHours(): Rollup[] | undefined {
    const length = (startOfHour(Date.now()) - this.rolledUpTo) / HOUR;
    return length > 0 ? Array.from({ length }, (_, hour) => this.#rollupOf(this.rolledUpTo + hour * HOUR)) : undefined;
  }

  /** Over an hour, each rotating place in the plan is held by several peers in turn. */
  #rollupOf(hour: number): Rollup {
    const { machines } = this.#model;
    const inTurn = (): Peer => ({ machine: this.#model.machine(Math.floor(Math.random() * machines.length)) });
    const peers = (this.#peers ?? []).flatMap((peer) =>
      peer.rotating ? [peer, ...Array.from({ length: ROTATIONS_PER_HOUR }, inTurn)] : peer,
    );
    return { hour: new Date(hour).toISOString(), ...samplesOf(this.machine, peers, 60) };
  }
}
