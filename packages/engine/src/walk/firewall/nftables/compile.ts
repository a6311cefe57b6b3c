import { withConnectionMark } from '../../conntrack.ts';
import { type NatSide, type Packet, socketAddress } from '../../packet.ts';
import { parseNumber } from '../../ranges.ts';
import { natTo } from '../nat-target.ts';
import { always, type Effect, OPAQUE, type Rule, type Statement, skipTracking, type Verdict } from '../rule.ts';
import { ABSENT } from './datatypes.ts';
import { compileMap, readComparison, readKey, readNumber, type Scope } from './expressions.ts';
import type { Selector } from './selectors.ts';
import { unquoted, Words } from './tokens.ts';

const LOG_OPTIONS = ['prefix', 'level', 'group', 'snaplen', 'queue-threshold'];
const RATE_WORD = /^(rate|over|burst|until|used|packets|[km]?bytes(\/\w+)?|\d+(\/\w+)?)$/;
/** Setting one of these changes the packet's way in a manner that the walk does not follow. */
const STEERING_FIELD = /(addr|port|pkttype|zone|broute)$/;

function readVerdict(words: Words): Verdict | undefined {
  const kind = words.peek();
  if (kind === 'accept' || kind === 'drop' || kind === 'reject' || kind === 'return' || kind === 'continue') {
    words.next();
    return { kind };
  }
  if (kind !== 'jump' && kind !== 'goto') return undefined;
  words.next();
  return { kind, chain: unquoted(words.next()) };
}

function verdictOf(data: string): Verdict {
  return readVerdict(new Words(data)) ?? OPAQUE;
}

function readNat(side: NatSide, words: Words, scope: Scope): Statement[] {
  const family = words.take('ip', 'ip6');
  const inFamily: Statement = (packet) => !family || packet.family === (family === 'ip' ? 4 : 6);
  if (words.take('addr')) words.take('.') && words.take('port');
  if (!words.take('to')) return [inFamily, always(OPAQUE)];
  const key = readKey(words);
  if (key.length === 0) return [inFamily, always(natTo(side, words.next()))];
  const translationOf = (data: string): Verdict => {
    const [address = '', port] = new Words(data).concatenation();
    return natTo(side, socketAddress(address, port === undefined ? undefined : Number(port)));
  };
  const map = words.take('map') && words.next();
  return [inFamily, map && !words.peek().startsWith(':') ? compileMap(key, map, scope, translationOf) : always(OPAQUE)];
}

function readDeviceNat(side: NatSide, words: Words): Statement[] {
  return [always(natTo(side, words.take('to') ? words.next() : '', 'device'))];
}

function skipLogOptions(words: Words): void {
  while (words.take(...LOG_OPTIONS, 'flags')) {
    // `flags tcp sequence` and `flags ip options` have two words.
    if (['tcp', 'ip'].includes(words.next())) words.next();
  }
}

/** Reads a statement that starts with its own keyword, or takes nothing if none is next. */
function readAction(words: Words, scope: Scope): Statement[] | undefined {
  const verdict = readVerdict(words);
  if (verdict) return [always(verdict)];
  if (words.take('dnat')) return readNat('destination', words, scope);
  if (words.take('snat')) return readNat('source', words, scope);
  if (words.take('masquerade')) return readDeviceNat('source', words);
  if (words.take('redirect')) return readDeviceNat('destination', words);
  if (words.take('notrack')) return [skipTracking];
  if (words.take('queue', 'tproxy', 'synproxy', 'fwd', 'xt', 'vmap', 'set')) return [always(OPAQUE)];
  if (words.take('limit', 'quota')) {
    while (RATE_WORD.test(words.peek())) words.next();
    return [always('unknown')];
  }
  if (words.take('add', 'update', 'delete')) {
    words.next();
    return /\b(limit|count|quota)\b/.test(words.next()) ? [always('unknown')] : [];
  }
  if (words.take('log')) skipLogOptions(words);
  else if (words.take('counter')) while (words.take('packets', 'bytes', 'name')) words.next();
  else if (words.take('comment')) words.next();
  else if (words.take('flow')) words.take('add', 'offload') && words.next();
  else return undefined;
  return [];
}

function readAssignment({ name = '' }: Selector, words: Words, scope: Scope): Statement[] {
  const value = readNumber(words);
  const map = words.take('map') && words.next();
  if (name !== 'meta mark' && name !== 'ct mark') {
    if (words.take('mtu')) return [];
    return STEERING_FIELD.test(name) ? [always(OPAQUE)] : [];
  }
  const assign = (mark: unknown, packet: Packet): Effect => {
    if (typeof mark !== 'bigint') return mark === ABSENT ? false : OPAQUE;
    const changed = name === 'ct mark' ? withConnectionMark(packet, Number(mark)) : { ...packet, mark: Number(mark) };
    return { kind: 'change', packet: changed };
  };
  if (map) return [compileMap([value], map, scope, (data, packet) => assign(parseNumber(data), packet))];
  return [(packet, around) => assign(value.read(packet, around), packet)];
}

function readKeyed(words: Words, scope: Scope): Statement[] | undefined {
  const key = readKey(words);
  const [first] = key;
  if (!first) return undefined;
  if (words.take('set')) return readAssignment(first, words, scope);
  if (words.take('vmap')) return [compileMap(key, words.next(), scope, verdictOf)];
  return [readComparison(key, words, scope)];
}

/** Compiles one rule, as `nft list ruleset` prints it. */
export function compileNftRule(text: string, scope: Scope): Rule {
  const words = new Words(text);
  const statements: Statement[] = [];
  // After a word that means nothing to us, what looks like a match may be its tail. Actions are still recognised.
  let isLost = false;
  while (!words.done) {
    const read: Statement[] | undefined = readAction(words, scope) ?? (isLost ? undefined : readKeyed(words, scope));
    if (read) statements.push(...read);
    else words.next();
    if (!read && !isLost) statements.push(always('unknown'));
    isLost ||= !read;
  }
  return statements;
}
