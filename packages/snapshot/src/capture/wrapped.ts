// Terminals and mail programs break long lines. This joins them again.

/** Terminals are no narrower, so a shorter line ends where its author ended it. */
const NARROWEST = 60;
const USUAL_WIDTH = 80;

/**
 * The text with each line that `isWhole` rejects joined to the line above, and a blank line in its place. Undefined
 * unless the breaks all lie at one margin, as a stray line's would not.
 */
export function unwrapped(text: string, isWhole: RegExp): string | undefined {
  const lines = text.split('\n');
  const width = lines.reduce((most, line) => Math.max(most, line.length), 0);
  const tails = [...lines.keys()].filter((index) => lines[index] && lines[index - 1] && !isWhole.test(lines[index]));
  if (width < NARROWEST || tails.length < (width === USUAL_WIDTH ? 1 : 2)) return undefined;

  const lengthAbove = (index: number): number => lines[index - 1]?.length ?? 0;
  const firstWord = (index: number): string => lines[index]?.trimStart().split(' ', 1)[0] ?? '';
  // A terminal breaks at the margin, even within a word. If the last column held a blank, the line was trimmed since.
  const isAtMargin = tails.every((index) => lengthAbove(index) >= width - 1);
  const isBetweenWords = tails.every((index) => lengthAbove(index) + firstWord(index).length + 2 >= width);
  if (!isAtMargin && !isBetweenWords) return undefined;

  const glues = tails.map((index) => (isAtMargin && lengthAbove(index) === width ? '' : ' '));
  for (const [position, index] of [...tails.entries()].reverse()) {
    lines[index - 1] += `${glues[position]}${lines[index]}`;
    lines[index] = '';
  }
  return lines.join('\n');
}
