// The plain-text pieces that every channel's message is made of. Each stays short however large the cluster is.
import { type Evidence, type Finding, type FixStep, PROBES_PASS, type Upgrade } from '@podpath/engine';
import type { Alert } from './message.ts';

const NAMES_SHOWN = 10;
const LINES_SHOWN = 5;
const MAX_LINE = 400;
const MAX_LIST = 600;

/** Cuts text to `max` UTF-16 units, never inside a surrogate pair. */
export function clip(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** The leading items whose sizes add up to no more than `budget`. */
export function takeWithin<T>(items: readonly T[], budget: number, sizeOf: (item: T) => number): T[] {
  let used = 0;
  const firstOver = items.findIndex((item) => {
    used += sizeOf(item);
    return used > budget;
  });
  return items.slice(0, firstOver === -1 ? undefined : firstOver);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function readableTime(time: number | string): string {
  return `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

export function nameList(names: readonly string[]): string {
  const candidates = names.slice(0, NAMES_SHOWN).map((name) => clip(name, MAX_LINE));
  const shown = takeWithin(candidates, MAX_LIST, (name) => name.length);
  const rest = names.length - shown.length;
  return shown.join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

function bullets(items: readonly Evidence[]): string {
  const lines = items.slice(0, LINES_SHOWN).map(({ node, text }) => {
    const line = node && !text.includes(node) ? `${node}: ${text}` : text;
    return `• ${clip(line, MAX_LINE)}`;
  });
  if (items.length > lines.length) lines.push(`… and ${items.length - lines.length} more`);
  return lines.join('\n');
}

function describeUpgrade({ changes, nodes, startedAt }: Upgrade): string {
  const versions = nameList(changes.map(({ component, from, to }) => `${component} ${from} → ${to}`));
  return `${versions}\nOn ${nameList(nodes)}, first seen ${readableTime(startedAt)}`;
}

function describeConfidence({ confidence, toConfirm }: Finding): string {
  return toConfirm ? `${confidence}. To confirm: ${clip(toConfirm, MAX_LIST)}` : confidence;
}

export interface Detail {
  /** The name that machines see. */
  key: string;
  title: string;
  text: string;
}

/** What a responder needs besides the cause and the fix, in reading order. */
export function details({ finding, upgrade, changes, reopenings }: Alert): Detail[] {
  const { impact } = finding;
  const namesThem = impact.nodes.every((node) => impact.summary.includes(node));
  const sufferers = namesThem ? '' : `\nNodes: ${nameList(impact.nodes)}`;
  const flapping = `It has come back ${counted(reopenings, 'time')}, so its resolution waits until it stays away.`;
  const history = changes.map(({ at, node, text }) => ({ node, text: `${text} (${readableTime(at)})` }));
  return [
    { key: 'nodes', title: 'At fault', text: nameList(finding.nodes) },
    { key: 'confidence', title: 'Confidence', text: describeConfidence(finding) },
    { key: 'impact', title: 'Affected', text: clip(impact.summary, MAX_LIST) + sufferers },
    { key: 'flapping', title: 'Flapping', text: reopenings > 0 ? flapping : '' },
    { key: 'upgrade', title: 'Upgrade to blame', text: upgrade ? describeUpgrade(upgrade) : '' },
    { key: 'changes', title: upgrade ? 'What changed' : 'Last relevant change', text: bullets(history) },
    { key: 'evidence', title: 'Evidence', text: bullets(finding.evidence) },
  ].filter(({ text }) => text !== '');
}

const PURPOSES: Record<FixStep['purpose'], string> = {
  now: 'Fix now',
  lasting: 'Fix for good',
  investigate: 'Investigate',
};

export interface ShownStep {
  heading: string;
  /** Whole commands only: half of one must never be there to paste. */
  commands: string;
  notes: string;
}

function showStep(step: FixStep, commandBudget: number): ShownStep {
  const nodes = step.nodes?.length ? nameList(step.nodes) : 'each node at fault';
  const where = { kubectl: '\nRun with kubectl:', nodes: `\nRun on ${nodes}:`, elsewhere: '' }[step.runOn];
  const commands = takeWithin(step.commands, commandBudget, (command) => command.length + 1);
  const omitted = step.commands.length - commands.length;
  const notes = [
    omitted > 0 && `Incomplete: the incident page has ${counted(omitted, 'more command')} of this step.`,
    `Disruption: ${clip(step.disruption, MAX_LIST)}`,
    step.verify !== PROBES_PASS && `Verify: ${clip(step.verify, MAX_LINE)}`,
  ];
  const purpose = step.alternative ? `Or instead (${PURPOSES[step.purpose].toLowerCase()})` : PURPOSES[step.purpose];
  return {
    heading: `${purpose}: ${clip(step.title, MAX_LIST)}${commands.length > 0 ? where : ''}`,
    commands: commands.join('\n'),
    notes: notes.filter(Boolean).join('\n'),
  };
}

/** The first steps of a fix, in about `budget` characters. `closing` has the usual check, and what was left out. */
export function showFix(fix: readonly FixStep[], budget: number): { steps: ShownStep[]; closing: string } {
  const candidates = fix.slice(0, 6).map((step) => showStep(step, Math.min(2_900, budget / 2)));
  const fitting = takeWithin(candidates, budget, (step) => Object.values(step).join('').length);
  const steps = candidates.slice(0, Math.max(1, fitting.length));
  const rest = fix.length - steps.length;
  const closing = [
    rest > 0 && `The incident page has ${counted(rest, 'more step')}.`,
    fix.some(({ verify }) => verify === PROBES_PASS) && `Verify: ${PROBES_PASS}`,
  ];
  return { steps, closing: closing.filter(Boolean).join('\n') };
}

/** The details and the fix as named texts, for receivers that do their own layout. */
export function detailFields(alert: Alert): Record<string, string> {
  const fields = Object.fromEntries(details(alert).map(({ key, text }) => [key, text]));
  const { steps, closing } = showFix(alert.finding.fix, 8_000);
  const paragraphs = steps.map((step) => Object.values(step).filter(Boolean).join('\n'));
  if (closing) paragraphs.push(closing);
  return paragraphs.length > 0 ? { ...fields, fix: paragraphs.join('\n\n') } : fields;
}

export function headline({ cluster, finding }: Alert): string {
  return `${cluster.name}: ${finding.summary}`;
}
