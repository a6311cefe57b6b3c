import type { NftChain, NftObject, NftSet } from '../wire/index.ts';
import { notOutputOf, ParseError } from './errors.ts';
import { defined, marker, storable, wordSet } from './json.ts';
import { forEachLine, lastLineOf } from './lines.ts';
import { editUnquoted, splitAtUnquotedCommas, withoutQuoted } from './rule-text.ts';
import { containsMask, maskedError } from './values.ts';

const COMMAND = 'nft list ruleset';
const PRIORITIES = new Map(
  Object.entries({ raw: -300, mangle: -150, dstnat: -100, filter: 0, security: 50, srcnat: 100 }),
);
const BRIDGE_PRIORITIES = new Map(Object.entries({ dstnat: -300, filter: -200, out: 100, srcnat: 300 }));
const IPTABLES_TABLES = wordSet('filter nat mangle raw security');
const IPTABLES_CHAINS = wordSet('PREROUTING INPUT FORWARD OUTPUT POSTROUTING');

interface Table {
  family: string;
  table: string;
  dormant?: true;
}

function withoutCounters(part: string): string {
  return part
    .replace(/\s+/g, ' ')
    .replace(/ ?# handle \d+$/, '')
    .replace(/\bcounter packets \d+ bytes \d+/g, 'counter')
    .replace(/ (?:expires \w+|used \d+ \w*bytes|used \d\w*)/g, '');
}

function braceBalance(line: string): number {
  const bare = withoutQuoted(line);
  return bare.split('{').length - bare.split('}').length;
}

function toHook(statement: string, family: string): NftChain['hook'] {
  const [, type, hook] = /^type (\w+) hook (\w+)/.exec(statement) ?? [];
  const [, base = '', sign, offset = 0] = / priority (-?\d{1,10}|[a-z]+)(?: ([+-]) (\d{1,10}))?;/.exec(statement) ?? [];
  const priority = /\d/.test(base) ? Number(base) : (family === 'bridge' ? BRIDGE_PRIORITIES : PRIORITIES).get(base);
  if (!type || !hook || priority === undefined) throw new ParseError("the chain's hook or priority cannot be read");
  return defined({
    type,
    hook,
    priority: priority + (sign === '-' ? -1 : 1) * Number(offset),
    policy: / policy (\w+)/.exec(statement)?.[1] ?? 'accept',
    device: / devices? (?:= )?(.+?) priority/.exec(statement)?.[1]?.replace(/[\s"{}]/g, ''),
  });
}

function readChainStatement(chain: NftChain, statement: string): void {
  if (statement.startsWith('type ')) chain.hook = toHook(statement, chain.family);
  else if (!/^comment "[^"]*"$/.test(statement)) chain.rules.push(statement);
}

function readSetStatement(set: NftSet, statement: string): void {
  const [, keyword, value = ''] = /^(typeof|type|flags|elements = \{) ?(.*)$/s.exec(statement) ?? [];
  if (keyword?.startsWith('type')) set.type = value;
  else if (keyword === 'flags') set.flags = value.split(/, ?/);
  else if (keyword) {
    if (set.table === 'kube-proxy' && containsMask(withoutQuoted(value))) throw maskedError();
    const bare = value.slice(0, -1).replace(/ (?:comment "[^"]*"|timeout \w+|counter\b)/g, '');
    set.elements = splitAtUnquotedCommas(bare)
      .map((element) => element.trim())
      .filter(Boolean)
      .sort();
  }
}

/** Flowtables, named counters and the like decide no packet's fate, and give no object. */
function openObject(table: Table, line: string): NftObject | undefined {
  const [, kind, name = ''] = /^(chain|set|map) "?([^\s"]+)"? \{$/.exec(line) ?? [];
  const { family, dormant } = table;
  const identity = { family, table: table.table, name, dormant };
  if (kind === 'chain') return { kind, ...identity, hook: undefined, rules: [] };
  if (kind === 'set' || kind === 'map') return { kind, ...identity, type: '', flags: undefined, elements: [] };
  return undefined;
}

/** Every table of `nft list ruleset`, those of iptables-nft included. */
export function parseNftObjects(text: string): NftObject[] {
  const objects: NftObject[] = [];
  let table: Table = { family: '', table: '' };
  let object: NftObject | undefined;
  let statement: string[] = [];
  // 0 is outside any table, 1 in a table, 2 in a chain or set. A statement's own braces may span lines.
  let depth = 0;

  forEachLine(storable(text), (raw) => {
    const line = editUnquoted(raw, withoutCounters);
    const before = depth;
    depth += braceBalance(line);
    if (before === 0) {
      const [, family, name] = /^table (\w+) "?([^\s"]+)"? \{(?: # progname .*)?$/.exec(line) ?? [];
      if (!family || !name) throw notOutputOf(COMMAND);
      table = { family, table: name };
    } else if (before === 1) {
      if (depth === 2 && line.endsWith('{')) {
        object = openObject(table, line);
        if (object) objects.push(object);
      } else if (line.startsWith('flags ')) table.dormant = marker(line.includes('dormant'));
      else if (line !== '}' && !line.startsWith('comment ')) throw notOutputOf(COMMAND);
    } else if (depth < 2) {
      if (line !== '}') throw new ParseError('a brace closes more than was opened');
    } else {
      if (/^(?:table|chain) \S+ .*\{$|^chain \S+ \{$/.test(line))
        throw new ParseError('a closing brace is missing above');
      statement.push(line);
      if (depth > 2) return;
      if (object?.kind === 'chain') readChainStatement(object, statement.join(' '));
      else if (object) readSetStatement(object, statement.join(' '));
      statement = [];
    }
  });
  if (depth !== 0) throw new ParseError(`the dump is cut off: table ${table.table} is not closed`, lastLineOf(text));
  return objects.map(defined);
}

/** Leaves out the tables that iptables-nft manages, where `isRepeated` says that an iptables fact has them already. */
export function withoutIptablesTables(objects: NftObject[], isRepeated: (object: NftObject) => boolean): NftObject[] {
  const tableOf = (object: NftObject): string => `${object.family} ${object.table}`;
  const isNative = (object: NftObject): boolean =>
    object.kind !== 'chain' || (object.hook !== undefined && !IPTABLES_CHAINS.has(object.name));
  const nativeTables = new Set(objects.filter(isNative).map(tableOf));
  const isManaged = (object: NftObject): boolean =>
    /^ip6?$/.test(object.family) && IPTABLES_TABLES.has(object.table) && !nativeTables.has(tableOf(object));
  return objects.filter((object) => !isManaged(object) || !isRepeated(object));
}

/** The native tables of `nft list ruleset`. */
export function parseNftRuleset(text: string): NftObject[] {
  return withoutIptablesTables(parseNftObjects(text), () => true);
}
