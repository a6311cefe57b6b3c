export interface Figure {
  /** What was measured. It is the same at every size. */
  measure: string;
  value: number;
  unit: string;
  /** The least or the most that the value may be at full size. */
  target?: { atLeast: number } | { atMost: number };
}

export interface Size {
  /** Of the full number of nodes, clusters or days. */
  share: number;
  /** Only shows that the benchmark works: the fewest repeats, and the shortest periods. */
  isSmoke: boolean;
  /** The `podpath.js` of another build, for the benchmarks that compare with one. */
  baseline?: string;
}

export interface Benchmark {
  name: string;
  /** What it measures, at which full size. */
  title: string;
  /** It has no size, so it runs once. */
  unsized?: true;
  /** Baselines are figures too, without a target. */
  run(size: Size): Promise<Figure[]>;
}

export function scaled(full: number, { share }: Size, least = 1): number {
  return Math.max(least, Math.round(full * share));
}

export function percentile(values: readonly number[], rank: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * rank) / 100) - 1] ?? Number.NaN;
}

export function meetsTarget({ value, target }: Figure): boolean {
  if (!target) return true;
  return 'atLeast' in target ? value >= target.atLeast : value <= target.atMost;
}
