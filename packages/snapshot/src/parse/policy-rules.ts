import type { PolicyRule } from '../wire/index.ts';
import { notOutputOf, ParseError } from './errors.ts';
import { addUnknownWord, readRecords, toTableName, unparsedOf } from './iproute.ts';
import { defined, type JsonObject, marker, textOf } from './json.ts';
import { optional, toCidr, toInteger } from './values.ts';

const REJECTIONS = ['blackhole', 'unreachable', 'prohibit'] as const;
const UNMODELLED = [
  'tos',
  'dscp',
  'flowlabel',
  'uid_start',
  'l3mdev',
  'tun_id',
  'suppress_ifgroup',
  'sport_mask',
  'dport_mask',
];

/** Keywords that take a value, and the JSON's names for that value's parts. */
const KEYWORDS = new Map(
  Object.entries({
    from: ['src'],
    to: ['dst'],
    fwmark: ['fwmark', 'fwmask'],
    iif: ['iif'],
    oif: ['oif'],
    ipproto: ['ipproto'],
    sport: ['sport', 'sport_mask'],
    dport: ['dport', 'dport_mask'],
    lookup: ['table'],
    goto: ['goto'],
    suppress_prefixlength: ['suppress_prefixlen'],
    suppress_ifgroup: ['suppress_ifgroup'],
    tos: ['tos'],
    proto: ['protocol'],
    realms: ['flow_to'],
  }),
);

function readLine(words: string[]): JsonObject {
  const [first = '', ...others] = words;
  if (!/^\d+:$/.test(first)) throw notOutputOf('ip rule');
  const record: JsonObject = { priority: first.slice(0, -1) };
  const rest = others.reverse();
  for (let word = rest.pop(); word !== undefined; word = rest.pop()) {
    const [name, maskName] = KEYWORDS.get(word) ?? [];
    if (name) {
      const value = rest.pop();
      if (value === undefined) throw new ParseError(`the line ends after "${word}"; it may be cut off`);
      if (maskName) [record[name], record[maskName]] = value.split('/');
      else record[name] = value;
    } else if (word === 'uidrange') record.uid_start = rest.pop()?.split('-')[0];
    else if (word === 'not' || word === 'nop') record[word] = null;
    else if (REJECTIONS.some((rejection) => rejection === word)) record.action = word;
    else if (word !== '[detached]' && word !== '[unresolved]') addUnknownWord(record, word);
  }
  return record.table === '[l3mdev-table]' ? { ...record, table: undefined, l3mdev: null } : record;
}

function actionOf(record: JsonObject): PolicyRule['action'] {
  const rejection = REJECTIONS.find((action) => action === record.action);
  if (rejection) return rejection;
  if (record.goto !== undefined) return 'goto';
  if (record.nop !== undefined) return 'nop';
  if (record.table !== undefined || record.l3mdev !== undefined) return 'lookup';
  throw new ParseError('the rule has no action; the line may be cut off');
}

function rangeOf(address: unknown, length: unknown): string | undefined {
  const text = textOf(address);
  if (text === undefined || text === 'all' || /^0(?:\/0)?$/.test(text)) return undefined;
  return toCidr(length === undefined ? text : `${text}/${textOf(length)}`);
}

function portsOf(record: JsonObject, key: 'sport' | 'dport'): string | undefined {
  const start = textOf(record[`${key}_start`]);
  return start === undefined ? textOf(record[key]) : `${start}-${textOf(record[`${key}_end`])}`;
}

function toRule(record: JsonObject): PolicyRule {
  return defined({
    priority: toInteger(record.priority, "a rule's priority"),
    action: actionOf(record),
    table: toTableName(record.table),
    goto: optional(toInteger, record.goto),
    not: marker(record.not !== undefined),
    from: rangeOf(record.src, record.srclen),
    to: rangeOf(record.dst, record.dstlen),
    inDevice: textOf(record.iif),
    outDevice: textOf(record.oif),
    mark: optional(toInteger, record.fwmark),
    markMask: optional(toInteger, record.fwmask),
    ipProtocol: textOf(record.ipproto),
    sourcePort: portsOf(record, 'sport'),
    destinationPort: portsOf(record, 'dport'),
    suppressPrefixLength: optional(toInteger, record.suppress_prefixlen),
    unparsed: unparsedOf(record, UNMODELLED),
  });
}

/** `ip rule` of either family, as text or -j. */
export function parsePolicyRules(text: string): PolicyRule[] {
  return readRecords(text, readLine, (record) => [toRule(record)]);
}
