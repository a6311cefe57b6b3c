import { incidentUrl, type Message } from '../message.ts';
import { clip, counted, details, headline, readableTime, type ShownStep, showFix } from '../wording.ts';
import type { Block, SlackMessage } from './blocks.ts';
import { code, escapeMarkup, header, link, MAX_BLOCKS_BYTES, markup, note, paragraph, titled } from './blocks.ts';

const MAX_SUMMARY = 1_000;
/** Characters for the fix, tried in turn until the message fits. */
const FIX_BUDGETS = [6_000, 4_000, 2_000, 0];

export function statusLabel({ kind, alert }: Message): string {
  if (kind === 'test') return '🔔 Test';
  if (alert.resolution?.reason === 'accepted') return '☑️ Accepted';
  if (alert.resolution) return '✅ Resolved';
  if (alert.acknowledged) return '👀 Acknowledged';
  const severity = alert.finding.severity === 'critical' ? '🔴 Critical' : '🟠 Warning';
  if (kind === 'reminder') return `${severity}, still open`;
  return kind === 'updated' ? `${severity}, updated` : severity;
}

function duration(from: number, to: number): string {
  const seconds = Math.max(0, Math.round((to - from) / 1000));
  if (seconds < 120) return counted(seconds, 'second');
  return seconds < 7_200 ? counted(Math.round(seconds / 60), 'minute') : counted(Math.round(seconds / 3_600), 'hour');
}

function timeline({ alert: { openedAt, resolution } }: Message): string {
  if (!resolution) return `Open since ${readableTime(openedAt)}`;
  if (resolution.reason === 'cluster-deleted') return 'Closed because the cluster was deleted from podpath';
  if (resolution.reason === 'cluster-archived') return 'Closed because the cluster was archived';
  if (resolution.reason === 'accepted') return 'Closed because the finding was accepted. The fault is still there';
  return `Recovered after ${duration(openedAt, resolution.at)}`;
}

function frame(message: Message, publicUrl: string, body: Block[]): SlackMessage {
  const { cluster, finding } = message.alert;
  const status = statusLabel(message);
  const page = link(incidentUrl(message, publicUrl), 'Open in podpath');
  return {
    text: `${status} · ${escapeMarkup(clip(headline(message.alert), 500))} · ${page}`,
    blocks: [
      header(`${status} · ${cluster.name} · ${finding.rule}`, message.id),
      paragraph(clip(finding.summary, MAX_SUMMARY)),
      ...body,
      markup(`${page} · ${timeline(message)}`),
    ],
  };
}

function stepBlocks({ heading, commands, notes }: ShownStep): Block[] {
  return [paragraph(heading), ...(commands ? [code(commands)] : []), note(notes)];
}

/** Slack folds a long message, so the impact and the first step come straight after the cause. */
function bodyOf({ alert }: Message, budget: number): Block[] {
  const { steps, closing } = showFix(alert.resolution ? [] : alert.finding.fix, budget);
  const [first = [], ...later] = steps.map(stepBlocks);
  const facts = (isImpact: boolean): Block[] =>
    details(alert).flatMap(({ key, title, text }) => ((key === 'impact') === isImpact ? titled(title, text) : []));
  const divided = (blocks: Block[]): Block[] => [{ type: 'divider' }, ...blocks];
  return [
    ...facts(true),
    ...first,
    ...divided(facts(false)),
    ...later.flatMap(divided),
    ...(closing ? [note(closing)] : []),
  ];
}

/** Everything about an incident. Once it is resolved the fix is left out, so that nobody runs it again. */
export function renderFull(message: Message, publicUrl: string): SlackMessage {
  const fitting = FIX_BUDGETS.map((budget) => frame(message, publicUrl, bodyOf(message, budget))).find(
    ({ blocks }) => Buffer.byteLength(JSON.stringify(blocks)) <= MAX_BLOCKS_BYTES,
  );
  return fitting ?? renderBrief(message, publicUrl);
}

/** The status and the cause, for a reader who has the full message already. */
export function renderBrief(message: Message, publicUrl: string): SlackMessage {
  return frame(message, publicUrl, []);
}
