// A reporter of the first release calls a path failing after four lost tries, which heavy loss brings about every few
// seconds, for one kind of probe or another. Its samples give that away: probes are also lost on paths that pass, and
// answered on paths that fail. Such failures are held, so that the rules see the loss and not its random contrasts.
import { type Count, isBroken, type Measurement, measuredBy, pairKey, shareOf, total } from '../loss/index.ts';
import { type ClusterView, groupBy, meaningOf, type Probe } from '../view/index.ts';
import type { GraceVerdict } from './grace.ts';
import type { OpenIncident } from './incident.ts';
import { startedAt } from './lifecycle.ts';
import { followTrends, isScattered, SAMPLED_MS, type Trend, trendKey } from './sample-trends.ts';

/**
 * While a few stray losses might be the start of many, a failure waits this long, and until its sender's samples show
 * that it has gone on. Under loss, that sender's next report may itself be late.
 */
const FIRST_DOUBT = { ms: 15_000, lost: 3 };
const HEAVY = { lost: 4, share: 0.05 };
/** These go straight to a peer, and a sound node loses next to none of them. */
const DIRECT_KINDS = ['pod-udp', 'pod-large', 'host-pod', 'host'] as const;

export interface FlakyMemory {
  /** The nodes whose samples still hold what was lost in a reboot or in a break, and until when. */
  churned: [node: string, until: number][];
  broken: [node: string, until: number][];
  trends?: Trend[];
}

export interface FlakyVerdict {
  isFlaky(probe: Probe): boolean;
  isAftermath(path: { from: string; to?: string }): boolean;
  /** One of its ends loses probes now and then, so it is up, however late its reports. */
  isAtLossyNode(probe: Probe): boolean;
  memory?: FlakyMemory;
}

const NOT_FLAKY: FlakyVerdict = { isFlaky: () => false, isAftermath: () => false, isAtLossyNode: () => false };

const isHeavy = (count: Count): boolean => count.lost >= HEAVY.lost && shareOf(count) >= HEAVY.share;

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

/** The lost probes in its sender's samples: for `pod` those to the same peer, and otherwise all of the same kind. */
function lostOn(view: ClusterView, { kind, from, to = '' }: Probe): number {
  const { peers = {}, kinds = {} } = view.node(from)?.gauges?.lossySamples ?? {};
  return (kind === 'pod' && Object.hasOwn(peers, to) ? peers[to] : kinds[kind])?.[1] ?? 0;
}

/** What a node has lost of those `DIRECT_KINDS` that it does not call failing towards any peer. */
function lostOfSoundKinds(view: ClusterView, node: string): number {
  const kinds = view.node(node)?.gauges?.lossySamples?.kinds ?? {};
  const passing = DIRECT_KINDS.filter((kind) => !view.probes.failingFrom(node).some((probe) => probe.kind === kind));
  return passing.reduce((sum, kind) => sum + (kinds[kind]?.[1] ?? 0), 0);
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
  const trends = followTrends(view, samples, previous?.trends);
  const scattered = trends.filter(isScattered);
  const scatteredEnds = new Set(scattered.flatMap(({ from, to }) => [from, to]));
  // Heavy loss delays a node's reports, so it looks switched off, and may open an incident in its first seconds.
  // Scattered losses disprove both, so such a node's samples count again.
  for (const node of scatteredEnds) {
    broken.delete(node);
    if (!grace.settling.has(node)) churned.delete(node);
  }
  const isAftermath: FlakyVerdict['isAftermath'] = ({ from, to }) =>
    to === undefined
      ? churned.size + broken.size > 0 || hasChurned(from)
      : hasChurned(from) || hasChurned(to) || (broken.has(from) && broken.has(to));

  const scatteredKeys = new Set(scattered.map(trendKey));
  const carriesPackets = (sample: Measurement): boolean =>
    scatteredKeys.has(trendKey(sample)) || !isBroken(view, sample);
  const strays = new StrayLosses(samples.filter((sample) => !isAftermath(sample) && carriesPackets(sample)));

  const isAtLossyNode = ({ from, to = from }: Probe): boolean => scatteredEnds.has(from) || scatteredEnds.has(to);

  function isFlaky(probe: Probe): boolean {
    const { kind, from, to = from } = probe;
    const age = now - grace.failingSince(probe);
    if (view.node(from)?.has('counts') || isDead(view, probe, age)) return false;
    const ofKind = kind === 'pod' ? total([]) : strays.ofKind(kind);
    const isOnHeavyPath =
      isHeavy(strays.ofPair(pairKey(from, to))) || [from, to].some((end) => strays.isNodeHeavy(end));
    if (isOnHeavyPath || isHeavy(ofKind) || (meaningOf(probe).isBalanced && strays.isAnyPairHeavy)) return true;
    const { lost } = total([ofKind, ...strays.atNode(from), ...(to === from ? [] : strays.atNode(to))]);
    if (age >= SAMPLED_MS) return false;
    const isTotal = isTotalBreak(view, probe);
    if (isAtLossyNode(probe) && !isTotal) return true;
    const isInDoubt = age < FIRST_DOUBT.ms || lostOn(view, probe) < FIRST_DOUBT.lost;
    const ofOtherKinds = isAftermath({ from }) ? 0 : lostOfSoundKinds(view, from);
    return isInDoubt && (isAtLossyNode(probe) || lost + ofOtherKinds >= (isTotal ? HEAVY.lost : 1));
  }

  const memory = { churned: [...churned], broken: [...broken], trends };
  return { isFlaky, isAftermath, isAtLossyNode, memory };
}
