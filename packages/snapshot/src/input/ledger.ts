// The account of an input: what was read, and what was passed over and why. It quotes no command line, since one may
// hold a token.
import { defined } from '../parse/json.ts';

export interface Origin {
  /** A file, or a path within an archive. */
  source: string;
  line?: number;
}

export interface ReadItem extends Origin {
  what: string;
  /** Absent for Kubernetes objects. */
  node?: string;
}

export interface PassedItem extends Origin {
  reason: string;
  /** It shows a failure, or may, so the rest cannot be called healthy. */
  isDoubt?: true;
}

export interface InputAccount {
  read: ReadItem[];
  passedOver: PassedItem[];
}

function inOrder<Item extends Origin>(items: Item[]): Item[] {
  return items.toSorted((a, b) =>
    a.source === b.source ? (a.line ?? 0) - (b.line ?? 0) : a.source < b.source ? -1 : 1,
  );
}

export class Ledger {
  readonly #read: ReadItem[] = [];
  readonly #passedOver: PassedItem[] = [];

  read({ source, line }: Origin, what: string, node?: string): void {
    this.#read.push(defined({ source, line, what, node }));
  }

  passOver({ source, line }: Origin, reason: string, isDoubt = false): void {
    this.#passedOver.push(defined({ source, line, reason, isDoubt: isDoubt || undefined }));
  }

  get account(): InputAccount {
    return { read: inOrder(this.#read), passedOver: inOrder(this.#passedOver) };
  }
}

export function describeOrigin({ source, line }: Origin): string {
  return line === undefined ? source : `${source}, line ${line}`;
}

/** More would say nothing new, and the account lists them all. */
const MOST_DOUBTS = 10;

/** The failures that the input shows and that could not be used, as a diagnosis lists what it did not check. */
export function doubtsIn({ passedOver }: InputAccount): { what: string; reason: string; collect: string }[] {
  return passedOver
    .filter(({ isDoubt }) => isDoubt)
    .slice(0, MOST_DOUBTS)
    .map((item) => ({
      what: `the failure at ${describeOrigin(item)}`,
      reason: item.reason,
      collect: 'If it is a fault of the network, state it as a symptom: KIND:FROM[:TO].',
    }));
}
