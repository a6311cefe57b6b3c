// What a node's facts say about whether it is starting, running or going away.
import { type ClusterView, changedAt, type GraceWaits, isProbeStopped, type NodeView, noted } from '../view/index.ts';

/** Set by autoscalers and cloud controllers on a node that is about to go. */
const LEAVING_TAINT =
  /^(ToBeDeletedByClusterAutoscaler$|karpenter\.sh\/disrupt|aws-node-termination-handler\/|node\.cloudprovider\.kubernetes\.io\/shutdown$|node\.kubernetes\.io\/out-of-service$|cloud\.google\.com\/impending-node-termination$)/;

export const isLeaving = noted(
  ({ kube }: NodeView) =>
    kube?.deleting === true || (kube?.taints?.some((taint) => LEAVING_TAINT.test(taint)) ?? false),
);

const lastStartOf = noted(({ facts }: NodeView) => Math.max(changedAt(facts.host), changedAt(facts.probe)));

/** When the node booted or joined, or its probe pod started or stopped. The distant past for a node that is stale. */
export function startedAt(node: NodeView | undefined): number {
  return node ? lastStartOf(node) : Number.NEGATIVE_INFINITY;
}

/** It is away or has only just started, so some of its probe results may be missing. */
export function isRestarting(view: ClusterView, node: NodeView, waits: GraceWaits): boolean {
  return !node.fresh || isProbeStopped(node) || view.state.at < startedAt(node) + waits.joining;
}

/** Its reporter or its probe pod has been gone for longer than a reboot takes, which is a finding of its own. */
export function isAbsent(view: ClusterView, node: NodeView, waits: GraceWaits): boolean {
  return view.isSilent(node) || (isProbeStopped(node) && view.state.at >= startedAt(node) + waits.silent);
}

/**
 * When a start-up's wait ends. Each restart begins the wait again, but only up to the longest wait after the trouble
 * began, so that a node which restarts again and again cannot hide a fault.
 */
export function endOfStartUp(started: number, troubleSince: number, waits: GraceWaits): number {
  return Math.min(started + waits.joining, troubleSince + waits.longest);
}
