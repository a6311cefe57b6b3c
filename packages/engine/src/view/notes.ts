// Most of an evaluation is asking every node questions whose answers have not changed. So each node has notes, which
// last for as long as its facts, its Node object and its freshness do, and each such question has a slot in them.
// A slot takes fewer reads of memory than a look-up in a `WeakMap`, which counts at 5,000 nodes.

export type Notes = unknown[];

export interface Noted {
  readonly notes: Notes;
}

let slots = 0;

/**
 * Remembers a function of one node. `compute` may read the node's name, facts and Node object, but not its gauges, its
 * times or whether it is settling. Its result must not hold the node, which belongs to one view.
 */
export function noted<Subject extends Noted, Result extends NonNullable<unknown>>(
  compute: (subject: Subject) => Result,
): (subject: Subject) => Result {
  const slot = slots++;
  return (subject) => {
    const { notes } = subject;
    notes[slot] ??= compute(subject);
    return notes[slot] as Result;
  };
}

export function areIdentical(some: readonly unknown[], others: readonly unknown[]): boolean {
  return some === others || (some.length === others.length && some.every((one, index) => one === others[index]));
}

/** As `noted`, for work that also reads whatever `inputs` lists. It is quickest where all nodes share one list. */
export function notedWith<Result>(): (subject: Noted, inputs: readonly unknown[], compute: () => Result) => Result {
  const [inputsSlot, resultSlot] = [slots++, slots++];
  return ({ notes }, inputs, compute) => {
    const known = notes[inputsSlot] as readonly unknown[] | undefined;
    if (!known || !areIdentical(known, inputs)) {
      notes[resultSlot] = compute();
      notes[inputsSlot] = inputs;
    }
    return notes[resultSlot] as Result;
  };
}
