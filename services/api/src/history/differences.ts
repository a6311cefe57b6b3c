import { type Difference, differencesIn } from '@podpath/engine';
import type { FactEdit } from '@podpath/store';

const MOST_DIFFERENCES = 5000;

/** The first differences, and the number of the rest. Probes come last, since they are only the others' effect. */
export async function listDifferences(
  edits: AsyncIterable<FactEdit>,
  node: string | undefined,
): Promise<{ changes: Difference[]; omitted: number }> {
  const [causes, effects]: [Difference[], Difference[]] = [[], []];
  let count = 0;
  for await (const edit of edits) {
    const found = differencesIn(edit).filter((change) => change.node === (node ?? change.node));
    const list = edit.fact === 'probes' ? effects : causes;
    list.push(...found.slice(0, MOST_DIFFERENCES - list.length));
    count += found.length;
  }
  return {
    changes: [...causes, ...effects].slice(0, MOST_DIFFERENCES),
    omitted: Math.max(0, count - MOST_DIFFERENCES),
  };
}
