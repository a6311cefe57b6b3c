import type { Evidence, Finding, Impact, Severity } from '../finding.ts';
import { forEachSystem } from '../fixes/index.ts';
import {
  type ClusterView,
  compareText,
  counted,
  distinct,
  hurtsTraffic,
  kindsWhere,
  listOf,
  memoize,
  PROBE_MEANINGS,
  type Probe,
  pathKey,
} from '../view/index.ts';
import type { FoundCause } from './causes.ts';

const MOST_EXAMPLES = 10;
const MOST_EVIDENCE = 20;

const KIND_ORDER = kindsWhere(({ traffic }) => traffic !== undefined);
const SEVERITY_ORDER: readonly Severity[] = ['critical', 'warning', 'info'];

/** A cause's failing paths, without the probes that only tell causes apart. */
export const trafficPaths = memoize(({ paths }: FoundCause): Probe[] =>
  [...paths]
    .filter(hurtsTraffic)
    .map((probe) => ({ probe, rank: KIND_ORDER.indexOf(probe.kind), key: pathKey(probe) }))
    .sort((a, b) => a.rank - b.rank || compareText(a.key, b.key))
    .map(({ probe }) => probe),
);

function impactOf(found: FoundCause): Impact {
  const { cause } = found;
  const paths = trafficPaths(found);
  if (paths.length === 0) {
    const nodes = cause.severity === 'info' ? [] : [...cause.nodes].sort(compareText);
    return { summary: cause.harm ?? 'No probe is failing because of this.', nodes, failingPaths: 0, examples: [] };
  }
  const nodes = distinct(paths.flatMap((path) => [path.from, path.to])).sort(compareText);
  const kinds = distinct(paths.map((path) => path.kind));
  const telling = kinds.filter((kind) => !kinds.some((other) => other === PROBE_MEANINGS[kind].impliedBy));
  const traffic = listOf(distinct(telling.map((kind) => PROBE_MEANINGS[kind].traffic)), KIND_ORDER.length);
  const failing = `Failing on ${counted(nodes.length, 'node')} (${listOf(nodes)}): ${traffic}.`;
  return {
    summary: cause.harm ? `${cause.harm} ${failing}` : failing,
    nodes,
    failingPaths: paths.length,
    examples: paths.slice(0, MOST_EXAMPLES).map(({ kind, from, to, family }) => ({ kind, from, to, family })),
  };
}

function evidenceOf({ cause, folded }: FoundCause): Evidence[] {
  const left = cause.evidence.length - MOST_EVIDENCE;
  return [
    ...cause.evidence.slice(0, MOST_EVIDENCE),
    ...(left > 0 ? [{ text: `And ${left} more of the same kind.` }] : []),
    ...folded.map((effect) => ({ text: `As a result (${effect.rule.id}): ${effect.cause.summary}` })),
  ];
}

export function toFinding(view: ClusterView, found: FoundCause): Finding {
  const { severity, confidence, nodes, summary, toConfirm, fix } = found.cause;
  const severities = [severity, ...found.folded.map((effect) => effect.cause.severity)];
  return {
    rule: found.rule.id,
    severity: SEVERITY_ORDER.find((level) => severities.includes(level)) ?? severity,
    confidence,
    nodes: distinct(nodes).sort(compareText),
    summary,
    impact: impactOf(found),
    evidence: evidenceOf(found),
    ...(toConfirm === undefined ? {} : { toConfirm }),
    fix: forEachSystem(view, fix),
    docs: `/docs/rules/${found.rule.id}`,
  };
}

export function worstFirst(findings: readonly Finding[]): Finding[] {
  return findings.toSorted((a, b) => SEVERITY_ORDER.indexOf(a.severity) - SEVERITY_ORDER.indexOf(b.severity));
}
