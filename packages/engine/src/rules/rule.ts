import type { ClusterEntries, NodeEntries } from '@podpath/snapshot/wire';
import type { Component, Finding } from '../finding.ts';
import type { ClusterView, Probe } from '../view/index.ts';

/** What a rule's page and `GET /v1/rules` say about it. */
export interface RuleMetadata {
  /** Public, and the name of the rule's file. */
  id: string;
  title: string;
  group: 'overlay' | 'host' | 'addresses' | 'services' | 'windows' | 'general';
  firesWhen: string;
  /** Healthy states that resemble the fault, and do not fire. */
  lookAlikes: string[];
  remedy: string;
  /** The facts without which it can neither fire nor be cleared. Where one is missing, `notChecked` says so. */
  needs: { node?: (keyof NodeEntries)[]; cluster?: (keyof ClusterEntries)[] };
  /** The components whose upgrade can cause this. Blame considers no others. */
  causedByUpgradeOf: Component[];
}

export interface RuleContext {
  view: ClusterView;
  /** The faults that no deeper rule has explained. A rule that infers from probes looks only at these. */
  unexplained: readonly Probe[];
  /** As `unexplained`, with the failures that count only where the collected state explains them. */
  unclaimed: readonly Probe[];
  /** Loss and latency that are lastingly worse than the cluster's own past. Empty without history. */
  regressions: readonly Regression[];
  /** The id of the deeper rule that has explained a failure, if one has. */
  explainedBy(probe: Probe): string | undefined;
  /** The failures that these deeper rules, and no others, have explained. A second fault may hide behind them. */
  hiddenBy(rules: readonly string[]): Probe[];
}

export interface Regression {
  measure: 'loss' | 'latency';
  /** A share of probes for loss, microseconds for latency. */
  usual: number;
  current: number;
  since: string;
}

/** One cause, on however many nodes. */
export interface Cause extends Omit<Finding, 'rule' | 'impact' | 'docs'> {
  /** The failing probes that it accounts for. What fails in their wake, such as DNS, is added to them. */
  explains: readonly Probe[];
  /** What it does to users, where the failing probes do not say it. */
  harm?: string;
  /** Nodes that are not at fault, and on which causes that it subsumes may show. */
  sufferers?: readonly string[];
}

export interface Rule extends RuleMetadata {
  /** Rules whose causes follow from this one's. One that shares a node or a path with it becomes its evidence. */
  subsumes?: string[];
  /** It fires only after a wait of its own, so its incident needs no further grace period. */
  waitsByItself?: true;
  check(context: RuleContext): Cause[];
}
