// Block Kit pieces. Users' text goes only where Slack does not read markup, or is escaped.
import type { KnownBlock, PlainTextElement, RichTextText } from '@slack/types';
import { clip } from '../wording.ts';

/** Slack's own type, so that the compiler holds every message to it. */
export type Block = KnownBlock;

export interface SlackMessage {
  /** What a notification shows. It has the link, so that it can stand without the blocks. */
  text: string;
  blocks: Block[];
}

export const MAX_SECTION = 3_000;
const MAX_HEADER = 150;
/** Slack documents no limit on all blocks together, but its users meet one at about 13,000 characters. */
export const MAX_BLOCKS_BYTES = 12_000;

/** Whether Slack's error is about the blocks, so that the text alone would still get through. */
export function isLayoutError(error: string | undefined): boolean {
  return ['invalid_blocks', 'invalid_blocks_format', 'msg_blocks_too_long', 'msg_too_long'].includes(error ?? '');
}

export function escapeMarkup(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

export function link(url: string, label: string): string {
  return `<${escapeMarkup(url)}|${escapeMarkup(label)}>`;
}

function plainText(text: string, max: number): PlainTextElement {
  return { type: 'plain_text', text: clip(text, max), emoji: false };
}

/** The block carries the delivery's id, by which a repeat can be told. */
export function header(text: string, deliveryId: string): Block {
  return { type: 'header', block_id: deliveryId, text: plainText(text, MAX_HEADER) };
}

export function paragraph(text: string): Block {
  return { type: 'section', text: plainText(text, MAX_SECTION) };
}

export function note(text: string): Block {
  return { type: 'context', elements: [plainText(text, MAX_SECTION)] };
}

/** For our own markup. `verbatim` stops Slack from turning a bare `@channel` into a mention. */
export function markup(text: string): Block {
  return { type: 'section', text: { type: 'mrkdwn', text, verbatim: true } };
}

export function titled(title: string, text: string): Block {
  const elements: RichTextText[] = [
    { type: 'text', text: `${title}\n`, style: { bold: true } },
    { type: 'text', text },
  ];
  return { type: 'rich_text', elements: [{ type: 'rich_text_section', elements }] };
}

/** Unlike a fenced block in mrkdwn, this needs no escaping, so `>`, `&&` and backticks are copied as written. */
export function code(text: string): Block {
  return { type: 'rich_text', elements: [{ type: 'rich_text_preformatted', elements: [{ type: 'text', text }] }] };
}
