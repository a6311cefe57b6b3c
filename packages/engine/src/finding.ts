// What the engine concludes. These shapes are public: they appear in the API, in webhooks and in `diagnose --json`.
import type { IpFamily, ProbeKind } from '@podpath/snapshot/wire';

/** critical: traffic fails. warning: it suffers, or we cannot see. info: only a risk. */
export type Severity = 'critical' | 'warning' | 'info';

/** confirmed: state and probes agree. Otherwise the finding's `toConfirm` says what would settle it. */
export type Confidence = 'confirmed' | 'likely' | 'possible';

export type Status = 'healthy' | 'degraded' | 'broken' | 'unknown';

export interface Path {
  kind: ProbeKind;
  from: string;
  to?: string;
  family: IpFamily;
}

export interface Impact {
  summary: string;
  /** Every node that suffers. */
  nodes: string[];
  /** How many probed paths fail for this cause. */
  failingPaths: number;
  /** The first few of them. */
  examples: Path[];
}

export interface Evidence {
  text: string;
  node?: string;
}

export interface FixStep {
  /** now: restores traffic. lasting: survives a reboot or an upgrade. investigate: finds out more. */
  purpose: 'now' | 'lasting' | 'investigate';
  title: string;
  /** With kubectl, in a shell on each of the named nodes, or somewhere else, such as a cloud console. */
  runOn: 'kubectl' | 'nodes' | 'elsewhere';
  nodes?: string[];
  /** Lines for a POSIX shell, or for PowerShell on a Windows node, with every value quoted. */
  commands: string[];
  /** What running it interrupts. */
  disruption: string;
  /** How to see that it worked. */
  verify: string;
  undo?: string[];
  /** Do this instead of the step before it, not as well. Steps with one title, split by node, count as one step. */
  alternative?: true;
}

/** The exception by which a team has accepted a finding. */
export interface Acceptance {
  id: string;
  name: string;
  reason: string;
  owner: string;
  endsAt: string | null;
}

export interface Finding {
  rule: string;
  severity: Severity;
  confidence: Confidence;
  /** Whose setting or link is at fault, not everyone who suffers. */
  nodes: string[];
  summary: string;
  impact: Impact;
  evidence: Evidence[];
  toConfirm?: string;
  fix: FixStep[];
  /** The rule's page, relative to the service's address: `/docs/rules/ID`. */
  docs: string;
  /** An accepted finding opens no incident, and counts for neither the status nor the gate. */
  accepted?: Acceptance;
}

/** `NotChecked.what` for the nodes whose failures are not judged yet. */
export const IN_GRACE_PERIOD = 'grace period';

export interface NotChecked {
  /** The fact or probe that was missing. */
  what: string;
  nodes: string[];
  reason: string;
  /** How to collect it. */
  collect: string;
}

export interface Diagnosis {
  status: Status;
  /** Worst first. */
  findings: Finding[];
  notChecked: NotChecked[];
}

export type Component = 'kubelet' | 'kernel' | 'os' | 'runtime' | 'cni' | 'kube-proxy' | 'dns';

/** Version changes that reached the same nodes together, in place or by replacing a pool's nodes. */
export interface Upgrade {
  id: string;
  changes: { component: Component; from: string; to: string }[];
  nodes: string[];
  startedAt: string;
  endedAt: string | null;
  verdict: 'clean' | 'regressed' | 'unknown' | 'in-progress';
  /** The ids of the incidents that it is blamed for. */
  incidents: string[];
}

/** One difference between two moments, in an operator's words. */
export interface StateChange {
  at: string;
  node?: string;
  fact: string;
  text: string;
}

/** What history says about an incident. */
export interface Blame {
  upgrade: Upgrade | null;
  /** The changes that matter; where no upgrade is to blame, the last relevant one. */
  changes: StateChange[];
}
