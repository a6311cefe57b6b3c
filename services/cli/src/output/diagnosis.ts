import type { Acceptance, Diagnosis, Finding, FixStep, NotChecked, Severity, Status } from '@podpath/engine';
import { PROBES_PASS } from '@podpath/engine';
import { nameList, paint, printable, wrap } from './style.ts';

const STATUS_COLOURS = { healthy: 'green', degraded: 'yellow', broken: 'red', unknown: 'cyan' } as const;
const SEVERITY_COLOURS = { critical: 'red', warning: 'yellow', info: 'cyan' } as const satisfies Record<
  Severity,
  string
>;
const PURPOSES: Record<FixStep['purpose'], string> = { now: 'Now', lasting: 'For good', investigate: 'Find out' };

function verdict({ status, findings }: Diagnosis, alarms: number): string {
  const meanings: Record<Status, string> = {
    healthy: `pod networking works${findings.some(({ accepted }) => accepted) ? ', apart from what is accepted' : ''}`,
    unknown: 'there are too few facts to tell; see what was not checked',
    degraded: alarms === 1 ? '1 cause found' : `${alarms} causes found`,
    broken: alarms === 1 ? '1 cause found' : `${alarms} causes found`,
  };
  return `${paint('bold', paint(STATUS_COLOURS[status], status.toUpperCase()))}: ${meanings[status]}`;
}

function heading(text: string): string {
  return `\n  ${paint('bold', text)}`;
}

/** Commands are never wrapped, so that they can be copied as they stand. */
function commandLines(commands: readonly string[]): string[] {
  return commands.map((command) => `       ${paint('cyan', printable(command))}`);
}

function stepLines(step: FixStep, index: number): string[] {
  const places = {
    kubectl: 'With kubectl:',
    nodes: `On ${nameList(step.nodes ?? [])}:`,
    elsewhere: 'Outside the cluster:',
  };
  const indent = '     ';
  const purpose = step.alternative ? `Or instead (${PURPOSES[step.purpose].toLowerCase()})` : PURPOSES[step.purpose];
  return [
    ...(index > 0 ? [''] : []),
    wrap(`${purpose}: ${step.title}`, `${index + 1}. `.padStart(indent.length)),
    ...(step.commands.length > 0 ? [wrap(places[step.runOn], indent), ...commandLines(step.commands)] : []),
    paint('dim', wrap(`Disrupts: ${step.disruption}`, indent)),
    ...(step.verify === PROBES_PASS ? [] : [paint('dim', wrap(`Check: ${step.verify}`, indent))]),
    ...(step.undo?.length ? [paint('dim', `${indent}Undo:`), ...commandLines(step.undo)] : []),
  ];
}

function renderAccepted(
  { rule, summary }: Finding,
  { name, owner, reason, endsAt }: Acceptance,
  place: string,
): string {
  return [
    `${paint('cyan', 'ACCEPTED')} ${paint('bold', rule)}${place}`,
    wrap(summary, '  '),
    paint('dim', wrap(`${name}, owned by ${owner}${endsAt ? `, until ${endsAt}` : ''}: ${reason}`, '  ')),
  ].join('\n');
}

export function renderFinding(finding: Finding): string {
  const severity = paint(SEVERITY_COLOURS[finding.severity], finding.severity.toUpperCase());
  const place = finding.nodes.length > 0 ? ` on ${nameList(finding.nodes)}` : '';
  if (finding.accepted) return renderAccepted(finding, finding.accepted, place);
  const hasUsualCheck = finding.fix.some(({ verify }) => verify === PROBES_PASS);
  return [
    `${severity} ${paint('bold', finding.rule)}${place} (${finding.confidence})`,
    wrap(finding.summary, '  '),
    heading('Impact'),
    wrap(finding.impact.summary, '  '),
    heading('Evidence'),
    ...finding.evidence.map(({ text, node }) => wrap(node && !text.includes(node) ? `${node}: ${text}` : text, '  - ')),
    ...(finding.toConfirm ? [heading('To be sure'), wrap(finding.toConfirm, '  ')] : []),
    heading('Fix'),
    ...finding.fix.flatMap(stepLines),
    ...(hasUsualCheck ? [heading('Check'), wrap(PROBES_PASS, '  ')] : []),
  ].join('\n');
}

export function renderGap({ what, nodes, reason, collect }: NotChecked): string {
  const place = nodes.length > 0 ? ` on ${nameList(nodes)}` : '';
  return `${wrap(`${what}${place}: ${reason}`, '  - ')}\n${paint('dim', wrap(collect, '    '))}`;
}

/** Gaps are spelled out only when they could change the answer. */
function renderGaps({ status, findings, notChecked }: Diagnosis, isBrief: boolean): string[] {
  if (notChecked.length === 0) return [];
  const isSure =
    status !== 'unknown' &&
    findings.every(({ confidence, severity }) => confidence === 'confirmed' || severity === 'info');
  if (!isSure && !isBrief) return [[paint('bold', 'Not checked'), ...notChecked.map(renderGap)].join('\n')];
  const gaps = [...new Set(notChecked.map(({ what }) => what))].join('; ');
  return [paint('dim', wrap(`Not checked: ${gaps}. With --json, each says how to collect it.`))];
}

/** `hasBriefGaps` is for a caller that goes on to say what to collect. */
export function renderDiagnosis(diagnosis: Diagnosis, hasBriefGaps = false): string {
  const alarms = diagnosis.findings.filter(({ severity, accepted }) => severity !== 'info' && !accepted).length;
  return [
    verdict(diagnosis, alarms),
    ...diagnosis.findings.map(renderFinding),
    ...renderGaps(diagnosis, hasBriefGaps),
  ].join('\n\n');
}

export const EXIT_CODES: Record<Status, number> = { healthy: 0, degraded: 1, broken: 1, unknown: 2 };
