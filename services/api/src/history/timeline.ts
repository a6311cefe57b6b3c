import { changesIn } from '@podpath/engine';
import {
  type Cluster,
  type Cursor,
  type FactEdit,
  type OrgContext,
  type Page,
  type PageRequest,
  type Position,
  type StatusEdit,
  Timeline,
  type TimelineQuery,
} from '@podpath/store';
import { Problem } from '../http/problem.ts';
import { toTimestamp } from '../schemas/common.ts';
import type { Change } from '../schemas/history.ts';

/** Most edits may be noise. After about this many, a page is returned as it is, however short, with its cursor. */
const MOST_EDITS = 2000;

/** An edit, and how many of its changes earlier pages had. */
type Bookmark = Position & { skip: number };

function toCursor({ at, source, fact, skip }: Bookmark): Cursor {
  return { at, key: `${skip} ${fact} ${source}` };
}

function fromCursor({ at, key }: Cursor): Bookmark {
  const [, skip, fact, source] = /^(\d+) (\S+) (.*)$/s.exec(key) ?? [];
  if (at === undefined || fact === undefined || source === undefined) {
    throw new Problem('invalid-request', 'query.cursor: Expected the nextCursor of an earlier page');
  }
  return { at, source, fact, skip: Number(skip) };
}

function describeStatus({ at, fact, previous, diagnosis: { status, findings } }: StatusEdit): Change {
  const rules = new Set(findings.filter(({ severity }) => severity !== 'info').map(({ rule }) => rule));
  const change = previous ? `changed from ${previous} to ${status}` : `was first judged ${status}`;
  return {
    at: toTimestamp(at),
    fact,
    status,
    text: `health ${change}${rules.size > 0 ? ` (${[...rules].join(', ')})` : ''}`,
  };
}

function describe(edit: FactEdit | StatusEdit, node: string | undefined): Change[] {
  const changes = 'diagnosis' in edit ? [describeStatus(edit)] : changesIn(edit);
  return node === undefined ? changes : changes.filter((change) => change.node === node);
}

export async function timelinePage(
  ctx: OrgContext,
  cluster: Cluster,
  query: TimelineQuery & { node?: string },
  { limit, cursor }: PageRequest,
): Promise<Page<Change>> {
  const rows: Change[] = [];
  const bookmark = cursor && fromCursor(cursor);
  const timeline = new Timeline(ctx, cluster);
  for await (const edit of timeline.edits({ ...query, start: bookmark }, MOST_EDITS)) {
    const isResumed = edit.at === bookmark?.at && edit.source === bookmark.source && edit.fact === bookmark.fact;
    const skip = isResumed ? bookmark.skip : 0;
    const changes = describe(edit, query.node).slice(skip);
    const room = limit - rows.length;
    rows.push(...changes.slice(0, room));
    if (changes.length > room) return { rows, next: toCursor({ ...edit, skip: skip + room }) };
  }
  return { rows, next: timeline.next && toCursor({ ...timeline.next, skip: 0 }) };
}
