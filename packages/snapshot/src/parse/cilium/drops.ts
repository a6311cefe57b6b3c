import { type DatapathDrops, MAX_DROP_COUNTERS } from '../../wire/index.ts';
import { notOutputOf } from '../errors.ts';
import { looksLikeJson, mapJsonObjects, objectOf, objectsOf, parseJson, storable, textOf } from '../json.ts';
import { forEachLine, wordsOf } from '../lines.ts';
import { toInteger } from '../values.ts';

const COMMAND = 'cilium-dbg bpf metrics list';
const MAX_REASON_LENGTH = 100;
const DIRECTION = /^(?:ingress|egress|service|unknown)$/i;
/** The same table counts the packets that were passed on, under these reasons. */
const NOT_DROPS = /^(?:Success|Interface|Plain Text|LB[,:]|Fragmented packet|Missed tail call to custom)/i;

function counter(reason: unknown, direction: unknown, packets: unknown): DatapathDrops {
  const [why, way] = [textOf(reason), textOf(direction)];
  if (!why || !way || !DIRECTION.test(way)) throw notOutputOf(COMMAND);
  return {
    reason: storable(why.slice(0, MAX_REASON_LENGTH)),
    direction: way.toLowerCase(),
    // The API leaves out a value of zero.
    packets: toInteger(packets ?? 0, 'a count'),
  };
}

/** The agent's metrics, or the table with `-o json`. */
function countersInJson(text: string): DatapathDrops[] {
  return mapJsonObjects(parseJson(text), (item) => {
    if (item.name === 'cilium_drop_count_total') {
      const { reason, direction } = objectOf(item.labels);
      return [counter(reason, direction, item.value)];
    }
    if ('packets' in item) return [counter(item.reason, item.direction, item.packets)];
    return Object.entries(objectOf(item.values)).flatMap(([direction, value]) =>
      objectsOf([value]).map(({ packets }) => counter(item.description, direction, packets)),
    );
  }).flat();
}

function countersInText(text: string): DatapathDrops[] {
  const counters: DatapathDrops[] = [];
  forEachLine(text, (line) => {
    if (/^REASON\s+DIRECTION|^No entries found/i.test(line)) return;
    const words = wordsOf(line);
    const at = words.findIndex((word, index) => DIRECTION.test(word) && /^\d/.test(words[index + 1] ?? ''));
    if (at < 1) throw notOutputOf(COMMAND);
    counters.push(counter(words.slice(0, at).join(' '), words[at], words[at + 1]));
  });
  return counters;
}

/** Dropped packets by reason and direction, most first. The table has a row for each line of source that drops. */
export function parseDatapathDrops(text: string): DatapathDrops[] {
  const sums = new Map<string, DatapathDrops>();
  for (const one of looksLikeJson(text) ? countersInJson(text) : countersInText(text)) {
    if (NOT_DROPS.test(one.reason) || one.packets === 0) continue;
    const key = `${one.direction} ${one.reason}`;
    const packets = Math.min(one.packets + (sums.get(key)?.packets ?? 0), Number.MAX_SAFE_INTEGER);
    sums.set(key, { ...one, packets });
  }
  return [...sums.values()].sort((a, b) => b.packets - a.packets).slice(0, MAX_DROP_COUNTERS);
}
