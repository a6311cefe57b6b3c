// An incident with its history: for the terminal, and as the draft of a post-mortem.
import type { FixStep, Incident, IncidentDetail, IncidentEvent } from '@podpath/api/types';
import { renderFinding } from './diagnosis.ts';
import { paint, printable, wrap } from './style.ts';
import { relativeTime } from './table.ts';

const CLOSINGS = { accepted: 'Accepted, not mended', 'cluster-archived': 'Closed with its archived cluster' };

export function stateOf({ status, acknowledgedAt, silenced }: Incident): string {
  const state = status === 'open' && acknowledgedAt ? 'acknowledged' : status;
  return silenced ? `${state}, silenced` : state;
}

function utc(time: string): string {
  return `${time.slice(0, 19).replace('T', ' ')} UTC`;
}

function blameOf({ upgrade, changes }: Incident): { heading: string; lines: string[] } {
  const versions = upgrade?.changes.map(({ component, from, to }) => `${component} ${from} → ${to}`) ?? [];
  return {
    heading: upgrade ? 'The upgrade to blame' : 'The last relevant change',
    lines: [...versions, ...changes.map((change) => change.text)],
  };
}

function detailsOf({ note, changes = [] }: IncidentEvent): string[] {
  return [...(note ? [note] : []), ...changes.map(({ text }) => text)];
}

function renderEvent(event: IncidentEvent): string[] {
  const lead = `  ${utc(event.at)}  `;
  return [wrap(event.summary, lead), ...detailsOf(event).map((text) => wrap(text, `${' '.repeat(lead.length)}- `))];
}

export function renderIncident(incident: IncidentDetail, timeline: IncidentEvent[]): string {
  const { cluster, openedAt, url, recurrence, finding } = incident;
  const { heading, lines } = blameOf(incident);
  return [
    `${cluster.name}: ${stateOf(incident)}, opened ${relativeTime(openedAt)}\n${url}`,
    recurrence && paint('bold', `This fault is back, and open now: podpath incidents show ${recurrence.id}`),
    renderFinding(finding),
    lines.length > 0 && [paint('bold', heading), ...lines.map((line) => wrap(line, '  - '))].join('\n'),
    [paint('bold', 'Timeline'), ...timeline.flatMap(renderEvent)].join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Backticks stay, since the engine marks code with them. Outside them, nothing may become a link, HTML or emphasis. */
function inline(text: string): string {
  return printable(text)
    .replace(/\s+/g, ' ')
    .replace(/`[^`]+`|[\\`*_<>[\]#|]/g, (found) => (found.length > 1 ? found : `\\${found}`));
}

function bullets(lines: string[], indent = ''): string {
  return lines.map((line) => `${indent}- ${inline(line)}`).join('\n');
}

/** An indented block has no fence that a command could close. */
function markdownStep({ title, commands, alternative }: FixStep): string {
  const code = printable(commands.join('\n')).replace(/^/gm, '    ');
  return [`**${alternative ? 'Or instead: ' : ''}${inline(title)}**`, ...(commands.length > 0 ? [code] : [])].join(
    '\n\n',
  );
}

function markdownEvent(event: IncidentEvent): string {
  return [`- **${utc(event.at)}** ${inline(event.summary)}`, bullets(detailsOf(event), '  ')]
    .filter(Boolean)
    .join('\n');
}

function minutesBetween(from: string, to: string): string {
  return `${Math.round((Date.parse(to) - Date.parse(from)) / 6000) / 10} min`;
}

export function renderPostMortem(incident: IncidentDetail, timeline: IncidentEvent[]): string {
  const { cluster, finding, openedAt, resolvedAt, url } = incident;
  const { heading, lines } = blameOf(incident);
  const acknowledgedAt = timeline.find(({ type }) => type === 'incident.acknowledged')?.at;
  const facts = [
    `Severity: ${finding.severity}`,
    `Opened: ${utc(openedAt)}`,
    acknowledgedAt && `Acknowledged: ${utc(acknowledgedAt)}, after ${minutesBetween(openedAt, acknowledgedAt)}`,
    resolvedAt
      ? `${incident.closedAs ? CLOSINGS[incident.closedAs] : 'Resolved'}: ${utc(resolvedAt)}, after ${minutesBetween(openedAt, resolvedAt)}`
      : 'Still open',
    finding.nodes.length > 0 && `At fault: ${finding.nodes.join(', ')}`,
  ].filter((fact) => typeof fact === 'string');
  return [
    `# Post-mortem: ${inline(`${finding.rule} in ${cluster.name}`)}`,
    `${bullets(facts)}\n- Incident: <${url}>`,
    '## Impact',
    inline(finding.impact.summary),
    `## Cause (${finding.confidence})`,
    inline(finding.summary),
    bullets(finding.evidence.map(({ text }) => text)),
    ...(lines.length > 0 ? [`## ${heading}`, bullets(lines)] : []),
    '## Timeline',
    timeline.map(markdownEvent).join('\n'),
    ...(finding.fix.length > 0 ? ['## The fix that podpath proposed', ...finding.fix.map(markdownStep)] : []),
    '## Lessons and actions',
    '_To be written._',
  ]
    .filter(Boolean)
    .join('\n\n');
}
