// What the commands that use an API key have in common.
import type { List, PartialList } from '@podpath/api/types';
import { connect } from './client.ts';

type Query = Record<string, string | number | undefined>;

/** A path whose interpolated values stay single segments. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

export function withQuery(route: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return given.length > 0 ? `${route}?${new URLSearchParams(Object.fromEntries(given))}` : route;
}

export function get<Reply>(route: string, query: Query = {}): Promise<Reply> {
  return connect('PODPATH_KEY').request('GET', withQuery(route, query));
}

export function send<Reply>(
  method: 'POST' | 'PUT' | 'PATCH' | 'DELETE',
  route: string,
  body?: unknown,
): Promise<Reply> {
  return connect('PODPATH_KEY').request(method, route, body);
}

/** Follows the cursor to the end of a list, or until `most` items have come. */
export async function list<Item>(route: string, query: Query = {}, most = Number.POSITIVE_INFINITY): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const page: List<Item> = await get(route, { ...query, cursor });
    items.push(...page.data);
    cursor = page.nextCursor ?? undefined;
  } while (cursor !== undefined && items.length < most);
  return items.slice(0, most);
}

/** Says on stderr how much of a list the key's labels hide, and returns that number. */
export async function reportHidden(route: string, noun: string): Promise<number> {
  const { hidden = 0 } = await get<PartialList<unknown>>(route, { limit: 1 });
  if (hidden > 0)
    console.error(`This key is limited by label, which hides ${hidden} ${noun}${hidden === 1 ? '' : 's'}.`);
  return hidden;
}
