import type { IpSet } from '../wire/index.ts';
import { notOutputOf, ParseError } from './errors.ts';
import { storable } from './json.ts';
import { forEachLine, wordsOf } from './lines.ts';
import { withoutQuoted } from './rule-text.ts';
import { containsMask, maskedError } from './values.ts';

/** `ipset save`. It lists members in the order of a randomly seeded hash, so they are sorted here. */
export function parseIpsets(text: string): IpSet[] {
  const sets = new Map<string, IpSet>();
  forEachLine(storable(text), (line) => {
    const [verb, name, value, ...options] = wordsOf(withoutQuoted(line));
    if (!name || !value || (verb !== 'create' && verb !== 'add')) throw notOutputOf('ipset save');
    if (verb === 'create') {
      sets.set(name, { name, type: value, members: [] });
      return;
    }
    const set = sets.get(name);
    if (!set) throw new ParseError("the member's set is not created; lines may be missing above");
    if (containsMask(value)) throw maskedError();
    set.members.push(options.includes('nomatch') ? `${value} nomatch` : value);
  });
  for (const set of sets.values()) set.members.sort();
  return [...sets.values()];
}
