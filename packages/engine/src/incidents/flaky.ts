// A reporter of the first release calls a path failing after four lost tries, which heavy loss brings about every few
// seconds, for one kind of probe or another. Its samples give that away: probes are also lost on paths that pass, and
// answered on paths that fail. Such failures are held, so that the rules see the loss and not its random contrasts.
import { type Count, isBroken, type Measurement, measuredBy, pairKey, shareOf, total } from '../loss/index.ts';
import { type ClusterView, groupBy, meaningOf, type Probe } from '../view/index.ts';
import type { GraceVerdict } from './grace.ts';
import type { OpenIncident } from './incident.ts';
import { startedAt } from './lifecycle.ts';

/** How long a lost probe stays in a reporter's samples. */
const SAMPLED_MS = 95_000;
/** While a few stray losses might be the start of many, a partial failure waits this long for more samples. */
const FIRST_DOUBT_MS = 15_000;
const HEAVY = { lost: 4, share: 0.05 };
const MOST_WATCHED_PATHS = 200;

/** For each failing path, the fewest answers that its samples have held. Null once that number has risen again. */
type Answers = [path: string, fewest: number | null][];

export interface FlakyMemory {
  /** The nodes whose samples still hold what was lost in a reboot or in a break, and until when. */
  churned: [node: string, until: number][];
  broken: [node: string, until: number][];
  answers: Answers;
}

export interface FlakyVerdict {
  isFlaky(probe: Probe): boolean;
  isAftermath(path: { from: string; to?: string }): boolean;
  memory?: FlakyMemory;
}

const NOT_FLAKY: FlakyVerdict = { isFlaky: () => false, isAftermath: () => false };

const isHeavy = (count: Count): boolean => count.lost >= HEAVY.lost && shareOf(count) >= HEAVY.share;
const keyOf = ({ kind, from, to }: Measurement): string => JSON.stringify([kind, from, to]);

/** Notes the answers in the samples of each failing path. A number that rises shows that packets still get through. */
function watchAnswers(view: ClusterView, samples: readonly Measurement[], earlier: Answers): Answers {
  const fewestBefore = new Map(earlier);
  // The samples of `dns-direct` mix all servers, so their answers may come from a sound one.
  const failing = samples.filter(
    (sample) => sample.kind === 'pod' && sample.lost < sample.sent && isBroken(view, sample),
  );
  return failing.slice(0, MOST_WATCHED_PATHS).map((sample) => {
    const [answered, fewest] = [sample.sent - sample.lost, fewestBefore.get(keyOf(sample))];
    return [keyOf(sample), fewest === null || answered > (fewest ?? answered) ? null : answered];
  });
}

class StrayLosses {
  readonly #byPair: Map<string, Measurement[]>;
  readonly #byNode = new Map<string, Set<string>>();
  readonly #byKind: Map<string, Measurement[]>;
  readonly isAnyPairHeavy: boolean;

  /** `live` are the samples of the paths that are known to carry packets now. */
  constructor(live: readonly Measurement[]) {
    this.#byKind = groupBy(live, ({ kind }) => kind);
    this.#byPair = groupBy(this.#byKind.get('pod') ?? [], ({ from, to = '' }) => pairKey(from, to));
    for (const { from, to = '' } of this.#byKind.get('pod') ?? []) {
      for (const node of [from, to])
        this.#byNode.set(node, (this.#byNode.get(node) ?? new Set()).add(pairKey(from, to)));
    }
    this.isAnyPairHeavy = [...this.#byPair.values()].some((own) => isHeavy(total(own)));
  }

  ofKind(kind: string): Count {
    return total(this.#byKind.get(kind) ?? []);
  }

  ofPair(key: string): Count {
    return total(this.#byPair.get(key) ?? []);
  }

  atNode(node: string): Count[] {
    return [...(this.#byNode.get(node) ?? [])].map((key) => this.ofPair(key));
  }

  /** Most of its paths lose probes, so the loss is its own and not one peer's. */
  isNodeHeavy(node: string): boolean {
    const pairs = this.atNode(node);
    return isHeavy(total(pairs)) && pairs.filter(({ lost }) => lost > 0).length > pairs.length / 2;
  }
}

/** Whether the sender's samples show that nothing at all gets through, which loss does not explain. */
function isDead(view: ClusterView, { kind, from, to = '' }: Probe, age: number): boolean {
  const samples = view.node(from)?.gauges?.lossySamples;
  if (!samples) return age > SAMPLED_MS;
  const ofPeer = Object.hasOwn(samples.peers, to) ? samples.peers[to] : undefined;
  return [ofPeer, samples.kinds[kind]].some((tally) => tally !== undefined && tally[0] >= 10 && tally[1] === tally[0]);
}

function isTotalBreak({ probes }: ClusterView, { from, to }: Probe): boolean {
  const kinds = ['pod', 'pod-udp', 'pod-large'] as const;
  return to !== undefined && kinds.every((kind) => probes.passes({ kind, from, to }) === false);
}

/** `view` holds no failure back. */
export function judgeFlaky(
  view: ClusterView,
  grace: GraceVerdict,
  open: readonly OpenIncident[],
  previous: FlakyMemory | undefined,
): FlakyVerdict {
  const now = view.state.at;
  const samples = view.nodes.filter((node) => node.gauges?.lossySamples).flatMap(measuredBy);
  if (view.state.timeless || samples.length === 0) return NOT_FLAKY;

  const keep = (earlier: FlakyMemory['broken'] = [], nodes: string[]): Map<string, number> =>
    new Map([...earlier.filter(([, until]) => until > now), ...nodes.map((node) => [node, now + SAMPLED_MS] as const)]);
  const churned = keep(previous?.churned, [...grace.settling.keys(), ...grace.vanished]);
  const breaks = open.filter(({ finding }) => finding.rule !== 'packet-loss').flatMap(({ tracking }) => tracking.paths);
  const broken = keep(
    previous?.broken,
    breaks.flatMap(({ from, to = from }) => [from, to]),
  );
  const hasChurned = (node: string): boolean => churned.has(node) || now < startedAt(view.node(node)) + SAMPLED_MS;
  const answers = watchAnswers(view, samples, previous?.answers ?? []);
  const answeringKeys = new Set(answers.flatMap(([key, fewest]) => (fewest === null ? key : [])));
  const answering = new Set(samples.filter((sample) => answeringKeys.has(keyOf(sample))));
  // An incident that opened in the first seconds of heavy loss was no break.
  for (const { from, to = from } of answering) for (const node of [from, to]) broken.delete(node);
  const isAftermath: FlakyVerdict['isAftermath'] = ({ from, to }) =>
    to === undefined
      ? churned.size + broken.size > 0 || hasChurned(from)
      : hasChurned(from) || hasChurned(to) || (broken.has(from) && broken.has(to));

  const carriesPackets = (sample: Measurement): boolean => answering.has(sample) || !isBroken(view, sample);
  const strays = new StrayLosses(samples.filter((sample) => !isAftermath(sample) && carriesPackets(sample)));
  const answeringEnds = new Set([...answering].flatMap(({ from, to }) => [from, to]));

  function isFlaky(probe: Probe): boolean {
    const { kind, from, to = from } = probe;
    const age = now - grace.failingSince(probe);
    if (view.node(from)?.has('counts') || isDead(view, probe, age)) return false;
    const ofKind = kind === 'pod' ? total([]) : strays.ofKind(kind);
    const isOnHeavyPath =
      isHeavy(strays.ofPair(pairKey(from, to))) || [from, to].some((end) => strays.isNodeHeavy(end));
    if (isOnHeavyPath || isHeavy(ofKind) || (meaningOf(probe).isBalanced && strays.isAnyPairHeavy)) return true;
    const { lost } = total([ofKind, ...strays.atNode(from), ...(to === from ? [] : strays.atNode(to))]);
    if (age < SAMPLED_MS && (answeringEnds.has(from) || answeringEnds.has(to))) return true;
    return age < FIRST_DOUBT_MS && lost >= (isTotalBreak(view, probe) ? HEAVY.lost : 1);
  }

  return { isFlaky, isAftermath, memory: { churned: [...churned], broken: [...broken], answers } };
}
