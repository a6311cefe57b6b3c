// A team may accept a finding. It then stays visible, and counts for neither the status, incidents nor the gate.
import type { Acceptance, Finding } from '../finding.ts';
import { nodesAtFault } from '../history/outcomes.ts';
import type { ClusterView, Probe } from '../view/index.ts';

/** One that applies to this cluster, and has not ended. */
export interface Exception extends Acceptance {
  rule: string;
  /** Null accepts the rule on any node. */
  nodes: readonly string[] | null;
  /** The worst severity that is accepted. */
  severity: 'critical' | 'warning';
}

/** Exceptions for some nodes must together cover every node at fault, so that a fault which spreads alerts again. */
export function acceptanceOf(finding: Finding, exceptions: readonly Exception[]): Acceptance | undefined {
  if (finding.severity === 'info') return undefined;
  const fitting = exceptions.filter(
    ({ rule, severity }) => rule === finding.rule && (severity === 'critical' || finding.severity === 'warning'),
  );
  if (fitting.length === 0) return undefined;
  const atFault = nodesAtFault(finding);
  const covered = new Set(fitting.flatMap(({ nodes }) => nodes ?? []));
  const exception =
    fitting.find(({ nodes }) => nodes === null) ??
    (atFault.every((node) => covered.has(node))
      ? fitting.find(({ nodes }) => nodes?.some((node) => atFault.includes(node)))
      : undefined);
  if (!exception) return undefined;
  const { id, name, reason, owner, endsAt } = exception;
  return { id, name, reason, owner, endsAt };
}

export function withAcceptance(finding: Finding, exceptions: readonly Exception[]): Finding {
  const accepted = acceptanceOf(finding, exceptions);
  return accepted ? { ...finding, accepted } : finding;
}

/**
 * Services that fail anywhere are put down to a node that is cut off, since they may run there. But a few such nodes
 * cannot take services from all the others, so that is more than was accepted.
 */
export function takesInServiceOutage(view: ClusterView, finding: Finding, paths: readonly Probe[]): boolean {
  if (view.state.timeless || !paths.some(({ kind }) => kind === 'pod')) return false;
  const atFault = new Set(nodesAtFault(finding));
  const others = view.nodes.filter(({ name, fresh }) => fresh && !atFault.has(name));
  const without = new Set(paths.flatMap(({ kind, from }) => (kind === 'service' ? from : [])));
  return others.length > atFault.size && others.every(({ name }) => without.has(name));
}
