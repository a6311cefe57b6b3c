// Probe results with their loss and latency, as the API shows them.
import type { ClusterState, IpFamily, PathCounts, ProbeKind, Samples, Tally } from '@podpath/snapshot/wire';
import { ClusterView, type NodeView, type Probe } from '../view/index.ts';
import { type NodeSummary, placeOf } from '../view/summaries.ts';
import { lossLimitsOf } from './loss.ts';
import { isSlow } from './measurements.ts';
import { isStillLossy, shareOf, total } from './tally.ts';

export interface PodFigures {
  lossRatio: number | null;
  latencyMs: number | null;
}

/** Of a quiet path, only `pod` is measured by peer; other kinds show the sending node's figures for the kind. */
export interface MatrixCell extends PodFigures {
  kind: ProbeKind;
  from: string;
  to: string | null;
  address: string | null;
  family: IpFamily;
  result: 'ok' | 'fail';
  quality: 'passing' | 'lossy' | 'slow' | 'failing';
  usualLatencyMs: number | null;
}

export interface Matrix {
  nodes: Pick<NodeSummary, 'name' | 'zone' | 'pool'>[];
  /** A pair that is absent was not probed. */
  cells: MatrixCell[];
}

type Figures = Pick<PathCounts, 'sent' | 'lost' | 'rttMicros' | 'usualRttMicros'>;

function fromTally([sent, lost, rttMicros]: Tally = [0, 0, 0]): Figures {
  return { sent, lost, rttMicros: sent > lost ? rttMicros : undefined };
}

function shown(figures: Figures): PodFigures {
  const { sent, rttMicros } = figures;
  return {
    lossRatio: sent > 0 ? shareOf(figures) : null,
    latencyMs: rttMicros === undefined ? null : rttMicros / 1000,
  };
}

export function cellsFrom(view: ClusterView, node: NodeView, samples: Samples | undefined): MatrixCell[] {
  const byPeer = new Map(Object.entries(samples?.peers ?? {}));
  const probes = view.probes.from(node.name);
  const listed = new Set(probes.filter((probe) => probe.kind === 'pod').map((probe) => probe.to));
  // Passing results for rotating peers travel only in the samples.
  const rotating = [...byPeer]
    .filter(([to, [sent, lost]]) => node.fresh && !listed.has(to) && view.node(to) && sent > lost)
    .map(([to]): Probe => ({ kind: 'pod', from: node.name, to, family: 4, ok: true }));
  const counts = node.entries('counts');
  const leastLoss = lossLimitsOf(view).warningPercent / 100;

  return [...probes, ...rotating].map(({ kind, from, to, address, family, ok }) => {
    const counted = counts?.find(
      (own) => own.kind === kind && own.to === to && (own.address ?? address) === (address ?? own.address),
    );
    const figures = counted ?? fromTally(kind === 'pod' ? byPeer.get(to ?? '') : samples?.kinds[kind]);
    // A reporter that counts has looked into each lost probe, so what only its samples show was not lasting.
    const isOfThisPath = counted !== undefined || (!counts && (kind === 'pod' || to === undefined));
    const isLossy = isOfThisPath && isStillLossy(figures) && shareOf(figures) >= leastLoss;
    const whilePassing = counted && isSlow(counted) ? 'slow' : 'passing';
    return {
      kind,
      from,
      to: to ?? null,
      address: address ?? null,
      family,
      result: ok ? 'ok' : 'fail',
      quality: ok ? (isLossy ? 'lossy' : whilePassing) : 'failing',
      ...shown(figures),
      usualLatencyMs: figures.usualRttMicros === undefined ? null : figures.usualRttMicros / 1000,
    };
  });
}

export function matrixOf(state: ClusterState, samples: ReadonlyMap<string, Samples> = new Map()): Matrix {
  const view = new ClusterView(state);
  return {
    nodes: view.nodes.map(placeOf),
    cells: view.nodes.flatMap((node) => cellsFrom(view, node, samples.get(node.name))),
  };
}

/** A node's round trips to all of its peers' pods. */
export function podFiguresOf(state: ClusterState, samples: ReadonlyMap<string, Samples>): (node: string) => PodFigures {
  const view = new ClusterView(state);
  return (node) => {
    const counted =
      view
        .node(node)
        ?.entries('counts')
        ?.filter(({ kind }) => kind === 'pod') ?? [];
    // A path in trouble is tried far more often than a sound one, so each path weighs the same here.
    const perPath = counted.map((counts) => ({ sent: 1, lost: shareOf(counts) }));
    return shown({ ...fromTally(samples.get(node)?.kinds.pod), ...(counted.length > 0 && total(perPath)) });
  };
}
