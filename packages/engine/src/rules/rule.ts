// The contract of a rule. A rule finds clues and says how to describe them. The runner, in `diagnosis`, decides which
// clues count, how sure and how severe the finding is, and what it may claim.
import type { ClusterEntries, NodeEntries, ProbeKind } from '@podpath/snapshot/wire';
import type { Component, Evidence, Finding, FixStep } from '../finding.ts';
import type { ClusterView, Probe } from '../view/index.ts';
import type { Sightings } from './sightings.ts';

export interface FactList {
  node?: (keyof NodeEntries)[];
  cluster?: (keyof ClusterEntries)[];
}

/** What a rule's page and `GET /v1/rules` say about it. */
export interface RuleMetadata {
  /** Public, and the name of the rule's file. */
  id: string;
  title: string;
  group: 'overlay' | 'host' | 'addresses' | 'services' | 'policy' | 'windows' | 'partial' | 'general';
  firesWhen: string;
  /** Healthy states that resemble the fault, and do not fire. */
  lookAlikes: string[];
  remedy: string;
  /** Required facts. The rule does not run without them, and a node that lacks one is never its suspect. */
  needs: FactList;
  /** Optional facts. The rule answers from whichever of them were collected. */
  uses?: FactList;
  /** The components whose upgrade can cause this. Blame considers no others. */
  causedByUpgradeOf: Component[];
}

export interface Rule extends RuleMetadata {
  /** It fires only after a wait of its own, so its incident needs no further grace period. */
  waitsByItself?: true;
  check(context: RuleContext): Case[];
}

/** "Deeper" is defined in `graph.ts`. A rule learns nothing of the rules that are not deeper than it. */
export interface RuleContext {
  view: ClusterView;
  /** The faults that no deeper rule has explained. */
  unexplained: readonly Probe[];
  /** As `unexplained`, plus the failures that alone are no fault, such as those of `host` probes. */
  unclaimed: readonly Probe[];
  /** The failures that only rules which `hide` this one have explained. A second fault may lie behind them. */
  hidden: readonly Probe[];
  /** Loss and latency that are lastingly worse than the cluster's own past. Empty without history. */
  regressions: readonly Regression[];
  /** For a rule that times what it sees. Without history, everything is seen for the first time. */
  sightings: Sightings;
  /** The findings of the open incidents, for a rule whose figure wanders around a limit. */
  open: readonly Finding[];
}

export interface Regression {
  measure: 'loss' | 'latency';
  /** A share of probes for loss, microseconds for latency. */
  usual: number;
  current: number;
  since: string;
}

/** One thing that a rule has noticed: a wrong setting, a crashing pod, a failing path. */
export interface Clue {
  /** The node at fault. A clue about a path has none, and its description names the nodes. */
  node?: string;
  /** What is wrong, as a sentence of evidence. */
  text?: string;
  /** The failing probes that it accounts for. */
  explains: readonly Probe[];
  /**
   * Whether it does harm. By default it does if it explains a failure, and is otherwise only a risk.
   * `shown`: harm shows in another way, as in stuck pods. `untested`: it should do harm, and no probe tried the path.
   * `none`: its failures may be intended.
   */
  effect?: 'shown' | 'untested' | 'none';
  /** What would settle it. A cause is not confirmed while all of its clues are in doubt. */
  doubt?: string;
}

/** A clue about one node's state. */
export interface Suspect extends Clue {
  node: string;
  text: string;
}

export type Some<Item> = [Item, ...Item[]];

/** Clues to one cause. Make it with `caseOf`. */
export interface Case {
  clues: readonly Clue[];
  /** Gets only the clues that count, so its text and commands never name a node that is coming or going. */
  describe(clues: Some<Clue>): Description;
}

/**
 * Where a mechanism was seen: in any of these facts, or by any of these probes, which must be built to isolate it.
 * `history` is the service's own record of reports.
 */
export type Proof = (FactList & { probes?: IsolatingKind[] }) | 'history';

/** An ordinary failing probe shows a symptom. These tell one cause from another. */
export type IsolatingKind = Extract<ProbeKind, 'host' | 'tunnel' | 'pod-icmp' | 'pod-large' | 'dns-direct'>;

/** A rule cannot say `confirmed`. It says where it saw the mechanism, or what would settle the matter. */
type Certainty = { seenIn: Proof; toConfirm?: string | false } | { seenIn?: undefined; toConfirm: string };

export interface Statement extends Evidence {
  /** Required of a sentence that rules something out. It is dropped unless each of these nodes has all these facts. */
  clears?: { nodes: readonly string[]; by: readonly (keyof NodeEntries)[] };
}

export type Description = Certainty & {
  summary: string;
  /** The default is the clues' own sentences. */
  evidence?: Statement[];
  fix: FixStep[];
  /** The default is the clues' nodes. */
  nodes?: string[];
  /** The default is `critical` where probes fail, and else `warning`. */
  severity?: 'critical' | 'warning';
  /** How sure an unconfirmed cause is. The default is `likely`. */
  confidence?: 'likely' | 'possible';
  /** What it does to users, where the failing probes do not say it. */
  harm?: string;
  /** What a risk is about, such as a version. The risk is left out when an alarm already cites the same thing. */
  about?: object;
  /** Failures that it accounts for besides those of its clues. */
  alsoExplains?: readonly Probe[];
  /** Nodes that are not at fault, and on which the faults that it causes may show. */
  sufferers?: readonly string[];
  /** A policy denies its paths. It picks ports and peers, so nothing fails in their wake, and no other rule may cite them. */
  isByPolicy?: true;
  /** Waiting will not mend it, so it needs only a short grace period, though no failing probe shows it. */
  needsRepair?: boolean;
  /** The rule has timed its clues with `sightings`, so the incident needs no further grace period. */
  hasWaited?: true;
  /** It rests on counts, not on failing probes. The cluster is not healthy while it waits, and is judged again unasked. */
  isMeasured?: true;
};
