// Finds the few places that explain the loss on all paths together. It takes the place whose pairs speak most strongly
// against a healthy network, sets those pairs aside, and looks again. A place that is too narrow leaves losses out, and
// one that is too wide waters them down with sound pairs, so the right one weighs most.
import type { Pair } from './pairs.ts';
import type { Place } from './places.ts';
import { type Count, shareOf, surpriseAt, total, weightOf } from './tally.ts';

/** A pair that is this unlikely at its group's rate, about one in 500, does not share the group's trouble. */
const UNLIKELY = 4.5;
/** Among thousands of pairs, a few look sound by chance. */
const MOST_SOUND_PAIRS = 0.03;
/** Each round takes every place that weighs at least half as much as its heaviest, so few are needed. */
const MOST_ROUNDS = 12;

export interface Trouble extends Place {
  count: Count;
}

/** A group is to blame only if its pairs suffer alike. Otherwise it merely holds the nodes that are. */
function isEven({ kind, pairs, count }: Trouble): boolean {
  if (kind === 'link' || kind === 'node') return true;
  const rate = shareOf(count);
  const sound = pairs.filter((pair) => shareOf(pair) < rate / 3 && surpriseAt(pair, rate) > UNLIKELY);
  const measured = pairs.filter(({ measurements }) => measurements.length > 0);
  return sound.length <= pairs.length * MOST_SOUND_PAIRS && measured.length > pairs.length / 2;
}

export function locate(places: readonly Place[], isBad: (trouble: Trouble) => boolean): Trouble[] {
  const explained = new Set<Pair>();
  const troubleAt = (place: Place): Trouble => {
    const pairs = explained.size > 0 ? place.pairs.filter((pair) => !explained.has(pair)) : place.pairs;
    return { ...place, pairs, count: total(pairs) };
  };

  const found: Trouble[] = [];
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const ranked = places
      .map(troubleAt)
      .filter((trouble) => isBad(trouble) && isEven(trouble))
      .map((trouble) => ({ trouble, weight: weightOf(trouble.count) }))
      .sort((a, b) => b.weight - a.weight);
    const [heaviest] = ranked;
    if (!heaviest) break;
    for (const { trouble, weight } of ranked) {
      if (weight < heaviest.weight / 2) break;
      const left = troubleAt(trouble);
      // A place that has lost much of its weight to another is weighed again in the next round.
      if (weightOf(left.count) < weight * 0.9) continue;
      found.push(left);
      for (const pair of left.pairs) explained.add(pair);
    }
  }
  return found;
}
