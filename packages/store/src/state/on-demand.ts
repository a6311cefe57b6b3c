// Answers a question from only the facts that it reads. The question is put to a state in which most facts are
// missing, and each look at a missing one is recorded. Those are loaded and the question is put again, until it has
// looked at nothing that was missing. That answer is the one that the whole state would have given.
import type { ClusterState, Source } from '@podpath/snapshot/wire';
import type { OrgContext } from '../context.ts';
import { giveWay } from '../right-of-way.ts';
import { CLUSTER_SOURCE } from '../schema/index.ts';
import type { Cluster } from '../tenancy/clusters.ts';
import type { StateLoader } from './loader.ts';

/** A fact that is asked of more nodes than this is loaded for all. Otherwise the nodes are loaded whole. */
const FEW_NODES = 8;

/** Stands for a look at the list of a source's facts. */
const EVERY_FACT = '';

/** The sources that were asked for each fact. */
type Misses = Map<string, Set<string>>;

function watching(state: ClusterState, loaded: readonly string[], whole: ReadonlySet<string>, misses: Misses) {
  const watched = <Watched extends Source<unknown>>(name: string, source: Watched): Watched => {
    if (whole.has(name)) return source;
    const look = (fact: string | symbol): string | symbol => {
      if (typeof fact === 'string' && !loaded.includes(fact))
        misses.set(fact, (misses.get(fact) ?? new Set()).add(name));
      return fact;
    };
    const facts = new Proxy(source.facts, {
      get: (target, fact) => Reflect.get(target, look(fact)),
      has: (target, fact) => Reflect.has(target, look(fact)),
      ownKeys(target) {
        look(EVERY_FACT);
        return Reflect.ownKeys(target);
      },
    });
    return { ...source, facts };
  };
  return { ...state, nodes: new Map([...state.nodes].map(([name, source]) => [name, watched(name, source)])) };
}

export interface OnDemand<Answer> {
  at?: number;
  /** Facts that it is likely to read of every node. Naming them only saves rounds. */
  likelyFacts?: readonly string[];
  /** It must be pure, since it runs several times. */
  ask(state: ClusterState): Answer;
}

export async function answerOnDemand<Answer>(
  states: StateLoader,
  ctx: OrgContext,
  cluster: Cluster,
  { at, likelyFacts = [], ask }: OnDemand<Answer>,
): Promise<Answer> {
  let facts = likelyFacts;
  const whole = new Set([CLUSTER_SOURCE]);
  let previous: ClusterState | undefined;
  let changed = new Set<string>();
  const timesMissed = new Map<string, number>();
  for (;;) {
    const state = await states.load(ctx, cluster, { at, facts, whole }, previous && { state: previous, changed });
    await giveWay(cluster.id);
    const misses: Misses = new Map();
    try {
      const answer = ask(watching(state, facts, whole, misses));
      if (misses.size === 0) return answer;
    } catch (error) {
      if (misses.size === 0) throw error;
    }
    for (const [fact, { size }] of misses) timesMissed.set(fact, (timesMissed.get(fact) ?? 0) + size);
    const ofAll = [...misses.keys()].filter((fact) => fact !== EVERY_FACT && (timesMissed.get(fact) ?? 0) > FEW_NODES);
    for (const fact of ofAll) misses.delete(fact);
    changed = new Set([...misses.values()].flatMap((nodes) => [...nodes]));
    for (const node of changed) whole.add(node);
    if (ofAll.length > 0) facts = [...facts, ...ofAll];
    previous = ofAll.length > 0 ? undefined : state;
  }
}
