// Evaluates one state after another as a worker does, and notes what people would be told.
import type { ClusterState } from '@podpath/snapshot/wire';
import type { Diagnosis } from '../finding.ts';
import { evaluate, type IncidentMemory } from '../incidents/evaluate.ts';
import type { OpenIncident } from '../incidents/incident.ts';
import { NOW } from './scenario.ts';

export class Watcher {
  /** Such as `opened critical packet-loss: n2`. */
  readonly told: string[] = [];
  readonly toldAt: number[] = [];
  open: OpenIncident[] = [];
  diagnosis?: Diagnosis;
  #memory?: IncidentMemory;

  /** Judges a state as it would be at this second of the story, with every reporter just heard. */
  look(state: ClusterState, second: number): void {
    const at = NOW + second * 1000;
    const nodes = new Map([...state.nodes].map(([name, source]) => [name, { ...source, lastSeenAt: at }]));
    const cluster = state.cluster && { ...state.cluster, lastSeenAt: at };
    const result = evaluate({ state: { ...state, at, nodes, cluster }, open: this.open, memory: this.#memory });
    if (result.ruleFailures[0]) throw result.ruleFailures[0].error;
    this.#memory = JSON.parse(JSON.stringify(result.memory));
    this.diagnosis = result.diagnosis;
    for (const transition of result.transitions) {
      const id = transition.type === 'opened' ? `incident-${this.told.length}` : transition.id;
      this.open = this.open.filter((open) => open.id !== id);
      if (transition.type !== 'resolved') this.open.push({ id, ...transition });
      if (transition.type === 'updated' && !transition.notify) continue;
      const { severity, rule, nodes: named } = 'finding' in transition ? transition.finding : {};
      this.told.push(rule ? `${transition.type} ${severity} ${rule}: ${named.join(', ')}` : transition.type);
      this.toldAt.push(second);
    }
  }
}
