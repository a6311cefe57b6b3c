import type { ClusterEntries } from '@podpath/snapshot/wire';
import type { PodWorkload } from './workloads.ts';

export type ListedFact = Exclude<keyof ClusterEntries, 'info'>;

export interface Resource {
  fact: ListedFact;
  /** Of the list. The first that the server knows is used. */
  paths: string[];
  fieldSelector?: string;
  /** A cluster without this CRD simply has none of them. */
  custom?: true;
  /** No rule needs it, so the rest of its fact is reported even if it cannot be read. */
  optional?: true;
  /** Undefined for an object that is none of podpath's business. */
  trim(object: object): object | undefined;
  /** One watch of the pods serves two facts. */
  workloadOf?(pod: object): PodWorkload | undefined;
}
