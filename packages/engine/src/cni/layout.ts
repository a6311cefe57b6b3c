// What lets a rule skip the nodes that a change did not touch, where its question is about the pod network.
import { isDeepStrictEqual } from 'node:util';
import { memoize, memoizeLast, type Notes, noted, notedWith } from '../view/index.ts';
import type { Attachment, DesignedAttachment, Network } from './types.ts';

interface Kept {
  design?: Omit<DesignedAttachment, 'node'>;
  notes: Notes;
}

const keptOn = { 4: notedWith<Kept>(), 6: notedWith<Kept>() };

/**
 * An attachment's notes last for as long as its node's do, its own fields stay equal, and `settings` stay identical.
 * So a `noted` function of an attachment may also read the CNI's traits, its ranges and its design's switches.
 */
export function withNotes(designed: DesignedAttachment, settings: readonly unknown[]): Attachment {
  const { node, family } = designed;
  const kept = keptOn[family](node, settings, () => ({ notes: [] }));
  if (!kept.design || !hasFieldsOf(designed, kept.design)) {
    const { node: _, ...design } = designed;
    Object.assign(kept, { design, notes: [] });
  }
  return Object.assign(designed, { notes: kept.notes });
}

function hasFieldsOf(designed: DesignedAttachment, design: Omit<DesignedAttachment, 'node'>): boolean {
  let fields = 0;
  for (const name in designed) {
    if (name === 'node') continue;
    const [field, earlier] = [designed[name as keyof typeof design], design[name as keyof typeof design]];
    if (field !== earlier && !isDeepStrictEqual(field, earlier)) return false;
    fields++;
  }
  return fields === Object.keys(design).length;
}

/** All that a node's peers need to know of it, besides its Node object. */
const placeOf = noted(({ node, notes: _, contradictions: __, ...design }: Attachment) =>
  JSON.stringify([node.name, node.os, design, design.tunnel && node.link(design.tunnel.device)?.mac]),
);

const rememberLayout = memoizeLast<object>();

/** The same object for as long as the Node objects, the CNI's settings and every node's place stay the same. */
const layoutOf = memoize(({ view, attachments, settings }: Network): object => {
  const inputs = [...settings];
  for (const at of attachments) inputs.push(placeOf(at), at.node.settling);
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
