// What lets a rule skip the nodes that a change did not touch, where its question is about the pod network.
import { isDeepStrictEqual } from 'node:util';
import { memoize, memoizeLast, type Notes, noted, notedWith } from '../view/index.ts';
import type { Attachment, DesignedAttachment, Network } from './types.ts';

/** The fields of an attachment that are plain data. A contradiction's fix holds the view, so it must not be kept. */
type Fields = Omit<DesignedAttachment, 'node' | 'contradictions'>;

function fieldsOf({ node: _, contradictions: __, ...fields }: DesignedAttachment): Fields {
  return fields;
}

function hasFields(designed: DesignedAttachment, earlier: Fields): boolean {
  let count = 0;
  for (const key in designed) {
    if (key === 'node' || key === 'contradictions') continue;
    const name = key as keyof Fields;
    if (designed[name] !== earlier[name] && !isDeepStrictEqual(designed[name], earlier[name])) return false;
    count++;
  }
  return count === Object.keys(earlier).length;
}

interface Kept {
  fields?: Fields;
  notes: Notes;
}

const keptOn = { 4: notedWith<Kept>(), 6: notedWith<Kept>() };

/**
 * An attachment gets new notes when its node does, when one of its fields changes, or when the network's `settings` do.
 * So a `noted` function of an attachment may read its node, its fields and those settings, but not its contradictions.
 */
export function withNotes(designed: DesignedAttachment, settings: Network['settings']): Attachment {
  const kept = keptOn[designed.family](designed.node, settings, () => ({ notes: [] }));
  if (!kept.fields || !hasFields(designed, kept.fields)) Object.assign(kept, { fields: fieldsOf(designed), notes: [] });
  return Object.assign(designed, { notes: kept.notes });
}

/** What nodes are compared by, besides their Node objects: name, OS, attachment, and the tunnel device's MAC. */
const identityOf = noted(({ notes: _, ...designed }: Attachment) => {
  const { node, tunnel } = designed;
  return JSON.stringify([node.name, node.os, fieldsOf(designed), tunnel && node.link(tunnel.device)?.mac]);
});

const rememberLayout = memoizeLast<object>();

/** The same object for as long as the Node objects, the CNI's settings and every node's identity stay the same. */
const layoutOf = memoize(({ view, attachments, settings }: Network): object => {
  const inputs = [...settings];
  for (const at of attachments) inputs.push(identityOf(at), at.node.settling);
  return rememberLayout(view.entries('nodes'), inputs, () => ({}));
});

/**
 * Remembers work that compares nodes with each other. `compute` may read the attachments, their tunnel devices' MACs,
 * the Node objects and which nodes are settling. Its result must hold no node and no attachment.
 */
export function byLayout<Result>(compute: (cni: Network) => Result): (cni: Network) => Result {
  const remember = memoizeLast<Result>();
  return (cni) => remember(layoutOf(cni), [], () => compute(cni));
}
