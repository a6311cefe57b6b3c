import type { Finding, Path } from '../finding.ts';
import type { FactList } from '../rules/rule.ts';
import type { Probe } from '../view/index.ts';

/** What the engine keeps with an incident to know it again. */
export interface Tracking {
  /** An incident is its failing paths. A very large one keeps a sample of them. */
  paths: Path[];
  /** When the fault was first seen on each node that it has ever named. Blame compares these with upgrades. */
  onsets: [node: string, at: number][];
  /** Those of its rule's facts that it was found with. Only the same facts can clear it. Older incidents lack this. */
  facts?: FactList;
}

export interface OpenIncident {
  id: string;
  finding: Finding;
  tracking: Tracking;
}

export type Transition =
  | { type: 'opened'; finding: Finding; tracking: Tracking }
  /** `notify` is false when only details such as the evidence changed. */
  | { type: 'updated'; id: string; finding: Finding; tracking: Tracking; notify: boolean }
  /** With `closedAs`, the fault has not been mended. */
  | { type: 'resolved'; id: string; closedAs?: 'accepted' };

/** A warning or critical finding, which may open or continue an incident. */
export interface Candidate {
  finding: Finding;
  paths: Probe[];
  facts: FactList;
  waitsByItself: boolean;
  needsRepair: boolean;
  isMeasured: boolean;
  isSecondOpinion: boolean;
}
