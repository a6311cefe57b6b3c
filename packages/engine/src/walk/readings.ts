// What a walk has read of the cluster, as questions and their answers. A walk has no other way to the cluster, so it
// would go the same way in any view that gives the same answers.
import { isDeepStrictEqual } from 'node:util';
import type { NodeEntries, NodeFacts } from '@podpath/snapshot/wire';
import { areIdentical, type ClusterView, memoize, memoizeLast, NodeView } from '../view/index.ts';

export type Question<Args extends unknown[], Answer> = (view: ClusterView, ...args: Args) => Answer;

/** What probing finds. A walk reads a node's tables and never these, which change again and again while a fault lasts. */
export const PROBED_FACTS: readonly string[] = [
  'probes',
  'heard',
  'counts',
  'counters',
  'starved',
  'survey',
  'checks',
] satisfies (keyof NodeEntries)[];

const rememberTables = memoizeLast<object>();

/** The same object for as long as the node's other facts stay the same. The store keeps an unchanged fact identical. */
export const tablesOf = memoize((facts: NodeFacts): object => {
  const tables = Object.entries(facts).filter(([name]) => !PROBED_FACTS.includes(name));
  return rememberTables(facts.routes ?? facts.hnsNetworks, tables.flat(), () => ({}));
});

/** A node, as all that a walk can read of it. It holds no view, so that an old view can be collected. */
class NodeReading {
  readonly name: string;
  readonly #inputs: readonly unknown[];

  constructor(node: NodeView) {
    this.name = node.name;
    this.#inputs = NodeReading.#inputsOf(node);
  }

  /** Gauges change with each report, and a walk reads only this one. */
  static #inputsOf({ facts, kube, gauges }: NodeView): unknown[] {
    return [tablesOf(facts), kube, gauges?.handshakeAges];
  }

  matches(node: unknown): boolean {
    return node instanceof NodeView && node.name === this.name && areIdentical(readingOf(node).#inputs, this.#inputs);
  }
}

const readingOf = memoize((node: NodeView) => new NodeReading(node));
const recorded = (value: unknown): unknown => (value instanceof NodeView ? readingOf(value) : value);

export class Readings {
  readonly #all: { question: Question<never, unknown>; args: unknown[]; answer: unknown }[] = [];

  /** The question must not close over a view or a node. Nodes go among its arguments, or are its whole answer. */
  ask<Args extends unknown[], Answer>(view: ClusterView, question: Question<Args, Answer>, args: Args): Answer {
    const answer = question(view, ...args);
    const asked = args.map(recorded);
    const isRepeat = this.#all.some((known) => known.question === question && areIdentical(known.args, asked));
    if (!isRepeat) this.#all.push({ question, args: asked, answer: recorded(answer) });
    return answer;
  }

  /** In the order in which they were asked, so the nodes among a question's arguments are known to be there. */
  holdIn(view: ClusterView): boolean {
    return this.#all.every(({ question, args, answer }) => {
      const given = args.map((arg) => (arg instanceof NodeReading ? view.node(arg.name) : arg));
      const now = (question as Question<unknown[], unknown>)(view, ...given);
      return answer instanceof NodeReading ? answer.matches(now) : isDeepStrictEqual(now, answer);
    });
  }
}
