// One message for many incidents, grouped by status and rule.
import { incidentUrl, type Message } from '../message.ts';
import { clip, counted, headline, nameList, takeWithin } from '../wording.ts';
import type { Block, SlackMessage } from './blocks.ts';
import { escapeMarkup, header, link, MAX_BLOCKS_BYTES, MAX_SECTION, markup, titled } from './blocks.ts';
import { statusLabel } from './render.ts';

export const MAX_DIGEST_INCIDENTS = 60;
/** What a group's heading and example, and a link without its label, take up at most. */
const GROUP_BYTES = 800;
const LINK_BYTES = 120;

function groupTitle(message: Message): string {
  return `${statusLabel(message)} · ${message.alert.finding.rule}`;
}

/** As many of the messages as one digest has room for. */
export function fitDigest<M extends Message>(messages: readonly M[]): M[] {
  const titles = new Set<string>();
  return takeWithin(messages.slice(0, MAX_DIGEST_INCIDENTS), MAX_BLOCKS_BYTES, (message) => {
    const startsGroup = !titles.has(groupTitle(message));
    titles.add(groupTitle(message));
    return (startsGroup ? GROUP_BYTES : 0) + LINK_BYTES + message.alert.cluster.name.length;
  });
}

function linkSections(messages: readonly Message[], publicUrl: string): Block[] {
  const sections: string[] = [];
  for (const message of messages) {
    const entry = link(incidentUrl(message, publicUrl), message.alert.cluster.name);
    const last = sections.at(-1);
    const joined = `${last}, ${entry}`;
    if (last !== undefined && joined.length <= MAX_SECTION) sections[sections.length - 1] = joined;
    else sections.push(entry);
  }
  return sections.map(markup);
}

export function renderDigest(messages: readonly [Message, ...Message[]], publicUrl: string): SlackMessage {
  const groups = new Map<string, [Message, ...Message[]]>();
  for (const message of messages) {
    const title = groupTitle(message);
    const group = groups.get(title);
    if (group) group.push(message);
    else groups.set(title, [message]);
  }
  const clusters = [...new Set(messages.map(({ alert }) => alert.cluster.name))];
  const summary = `${counted(messages.length, 'incident')} in ${counted(clusters.length, 'cluster')}`;
  const body = [...groups].flatMap(([title, group]) => {
    const example = `${group.length > 1 ? 'For example, ' : ''}${clip(headline(group[0].alert), 250)}`;
    return [titled(`${title} (${group.length})`, example), ...linkSections(group, publicUrl)];
  });
  return {
    text: `${summary}: ${escapeMarkup(nameList(clusters))} · ${link(publicUrl, 'Open in podpath')}`,
    blocks: [header(summary, messages[0].id), ...body],
  };
}
