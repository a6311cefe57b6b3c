import type { Finding } from '../finding.ts';

/** For how long a rule fired, in a replay. */
export interface FindingSpan extends Pick<Finding, 'rule' | 'severity' | 'nodes' | 'summary'> {
  startedAt: number;
  /** The first moment at which it no longer did. */
  endedAt: number | null;
}

function keyOf({ rule, severity, nodes }: Pick<Finding, 'rule' | 'severity' | 'nodes'>): string {
  return JSON.stringify([rule, severity, nodes]);
}

/** The spans so far, after one more moment's findings. */
export function extendSpans(spans: readonly FindingSpan[], findings: readonly Finding[], at: number): FindingSpan[] {
  const present = new Set(findings.map(keyOf));
  const open = new Set(spans.filter(({ endedAt }) => endedAt === null).map(keyOf));
  return [
    ...spans.map((span) => (span.endedAt === null && !present.has(keyOf(span)) ? { ...span, endedAt: at } : span)),
    ...findings
      .filter((finding) => !open.has(keyOf(finding)))
      .map(({ rule, severity, nodes, summary }) => ({ rule, severity, nodes, summary, startedAt: at, endedAt: null })),
  ];
}
