import { incidentUrl, type Message } from '../message.ts';
import { clip, counted, details, headline, readableTime, showFix } from '../wording.ts';
import type { Block, SlackMessage } from './blocks.ts';
import { code, escapeMarkup, header, link, markup, note, paragraph, titled } from './blocks.ts';

const MAX_SUMMARY = 1_000;
const FIX_BUDGET = 5_000;

export function statusLabel({ kind, alert }: Message): string {
  if (kind === 'test') return '🔔 Test';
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
  return `Recovered after ${duration(openedAt, resolution.at)}`;
}

function frame(message: Message, publicUrl: string, body: Block[]): SlackMessage {
  const { cluster, finding } = message.alert;
  const status = statusLabel(message);
  return {
    text: escapeMarkup(`${status} · ${clip(headline(message.alert), 500)}`),
    blocks: [
      header(`${status} · ${cluster.name} · ${finding.rule}`, message.id),
      paragraph(clip(finding.summary, MAX_SUMMARY)),
      ...body,
      markup(`${link(incidentUrl(message, publicUrl), 'Open in podpath')} · ${escapeMarkup(timeline(message))}`),
    ],
  };
}

function fixBlocks({ alert }: Message): Block[] {
  const { steps, omitted } = showFix(alert.finding.fix, FIX_BUDGET);
  const blocks = steps.flatMap(({ heading, commands, notes }) => [
    { type: 'divider' },
    paragraph(heading),
    ...(commands ? [code(commands)] : []),
    note(notes),
  ]);
  return omitted ? [...blocks, note(omitted)] : blocks;
}

/** Everything about an incident. Once it is resolved the fix is left out, so that nobody runs it again. */
export function renderFull(message: Message, publicUrl: string): SlackMessage {
  const facts = details(message.alert).map(({ title, text }) => titled(title, text));
  return frame(message, publicUrl, message.alert.resolution ? facts : [...facts, ...fixBlocks(message)]);
}

/** The status and the cause, for a reader who has the full message already. */
export function renderBrief(message: Message, publicUrl: string): SlackMessage {
  return frame(message, publicUrl, []);
}
