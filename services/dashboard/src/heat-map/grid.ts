// Folds a matrix of any size into a grid that fits a screen. Its cost follows the probes, not the pairs of nodes.
import type { Matrix, MatrixCell } from '@podpath/api/types';
import { milliseconds } from '../lib/words.ts';

/** The most rows, and the most columns. */
export const MOST_BANDS = 24;
const WORST_FIRST = ['failing', 'lossy', 'slow', 'passing'] as const;

export type Grouping = 'node' | 'zone' | 'pool';
type Place = Matrix['nodes'][number];

/** Nodes that are neighbours in the sorted list: from `start` up to, but without, `end`. */
export interface Span {
  start: number;
  end: number;
}

/** A row or a column: one node, a zone, a pool, or a run of nodes. */
export interface Band extends Span {
  label: string;
}

export interface Square {
  result: MatrixCell['quality'] | 'unprobed';
  failing: number;
  probes: MatrixCell[];
}

export interface Grid {
  rows: Band[];
  /** The last may be `ELSEWHERE`. */
  columns: Band[];
  squareAt(row: Band, column: Band): Square;
}

/** The column of probes that aim at no node in particular, such as those to a service. */
export const ELSEWHERE: Band = { start: -1, end: 0, label: 'its target' };

const byName = new Intl.Collator('en', { numeric: true }).compare;

function groupOf(node: Place, grouping: Grouping): string {
  return grouping === 'node' ? '' : (node[grouping] ?? `no ${grouping}`);
}

export function sortNodes(nodes: Place[], grouping: Grouping): Place[] {
  return nodes.toSorted((a, b) => byName(groupOf(a, grouping), groupOf(b, grouping)) || byName(a.name, b.name));
}

/** Joins neighbours until no more than `MOST_BANDS` are left. */
function fit(bands: Band[]): Band[] {
  const size = Math.ceil(bands.length / MOST_BANDS);
  return bands.flatMap((first, index) => {
    if (index % size !== 0) return [];
    const last = bands[Math.min(index + size, bands.length) - 1] ?? first;
    return { start: first.start, end: last.end, label: last === first ? first.label : `${first.label} …` };
  });
}

/** A span's groups, if it has several, and else its nodes. */
function bandsOf(sorted: Place[], grouping: Grouping, span: Span): Band[] {
  const groups: Band[] = [];
  const nodes = sorted.slice(span.start, span.end).map((node, offset): Band => {
    const start = span.start + offset;
    const label = groupOf(node, grouping);
    const group = groups.at(-1);
    if (group?.label === label) group.end = start + 1;
    else groups.push({ start, end: start + 1, label });
    return { start, end: start + 1, label: node.name };
  });
  return fit(groups.length > 1 ? groups : nodes);
}

function bandOfEachNode(sorted: Place[], bands: Band[]): Map<string | null, Band> {
  return new Map(bands.flatMap((band) => sorted.slice(band.start, band.end).map(({ name }) => [name, band])));
}

/** The worst probe decides, so that one failure among thousands still shows. */
export function squareOf(probes: MatrixCell[]): Square {
  const failing = probes.filter(({ result }) => result === 'fail').length;
  const worst = WORST_FIRST.find((quality) => probes.some((probe) => probe.quality === quality));
  return { result: worst ?? 'unprobed', failing, probes };
}

/** The worst figure of a lossy or slow square. */
export function figureOf({ result, probes }: Square): string | undefined {
  const worst = (measure: 'lossRatio' | 'latencyMs'): number =>
    probes.reduce((most, probe) => Math.max(most, probe.quality === result ? (probe[measure] ?? 0) : 0), 0);
  if (result === 'lossy') return `${Math.round(100 * worst('lossRatio'))}%`;
  return result === 'slow' ? milliseconds(Math.round(worst('latencyMs'))) : undefined;
}

export function gridOf(sorted: Place[], probes: MatrixCell[], grouping: Grouping, from: Span, to: Span): Grid {
  const rows = bandsOf(sorted, grouping, from);
  const peers = probes.some((probe) => probe.to !== null) ? bandsOf(sorted, grouping, to) : [];
  const rowOf = bandOfEachNode(sorted, rows);
  const columnOf = bandOfEachNode(sorted, peers).set(null, ELSEWHERE);
  const keyOf = (row?: Band, column?: Band): string => `${row?.start} ${column?.start}`;
  const bySquare = new Map<string, MatrixCell[]>();
  for (const probe of probes) {
    const key = keyOf(rowOf.get(probe.from), columnOf.get(probe.to));
    if (!bySquare.get(key)?.push(probe)) bySquare.set(key, [probe]);
  }
  return {
    rows,
    columns: probes.some((probe) => probe.to === null) ? [...peers, ELSEWHERE] : peers,
    squareAt: (row, column) => squareOf(bySquare.get(keyOf(row, column)) ?? []),
  };
}

export function formatSpan({ start, end }: Span): string {
  return `${start}-${end}`;
}

/** Anything that is not a span of these nodes stands for all of them. */
export function parseSpan(text: string | undefined, nodeCount: number): Span {
  const [start = 0, end = 0] =
    /^\d+-\d+$/
      .exec(text ?? '')?.[0]
      .split('-')
      .map(Number) ?? [];
  return start < end && end <= nodeCount ? { start, end } : { start: 0, end: nodeCount };
}
