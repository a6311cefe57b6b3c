import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ELSEWHERE, gridOf, MOST_BANDS, parseSpan, sortNodes, squareOf } from './grid.ts';

function probe(from: string, to: string | null, result = 'ok', lossRatio: number | null = null) {
  const quality = result === 'fail' ? 'failing' : lossRatio ? 'lossy' : 'passing';
  return { kind: 'pod', from, to, address: null, family: 4, result, quality, lossRatio, latencyMs: null };
}

it('leads to any one failure in at most four steps, through grids that fit', () => {
  const clusters = fc.record({
    size: fc.integer({ min: 1, max: 5000 }),
    pools: fc.integer({ min: 1, max: 100 }),
    grouping: fc.constantFrom('node', 'zone', 'pool'),
    ends: fc.tuple(fc.nat(), fc.nat()),
  });
  fc.assert(
    fc.property(clusters, ({ size, pools, grouping, ends }) => {
      const unsorted = Array.from({ length: size }, (_, n) => ({ name: `n${n}`, zone: null, pool: `p${n % pools}` }));
      const nodes = sortNodes(unsorted, grouping);
      const [from, to] = ends.map((end) => `n${end % size}`);
      let [row, column] = [parseSpan(undefined, size), parseSpan(undefined, size)];
      for (let step = 0; step < 4; step++) {
        const { rows, columns, squareAt } = gridOf(nodes, [probe(from, to, 'fail')], grouping, row, column);
        expect(Math.max(rows.length, columns.length)).toBeLessThanOrEqual(MOST_BANDS);
        const failing = rows.flatMap((y) => columns.filter((x) => squareAt(y, x).failing).map((x) => [y, x]));
        expect(failing).toHaveLength(1);
        [[row, column]] = failing;
      }
      expect([row.label, column.label]).toEqual([from, to]);
    }),
    { numRuns: 20 },
  );
});

it('tells a pair that was not probed from one that passed, and lets the worst probe decide', () => {
  const [passing, lossy, failing] = [probe('a', 'b'), probe('a', 'b', 'ok', 0.1), probe('a', 'b', 'fail')];
  const results = [[], [passing], [passing, lossy], [passing, lossy, failing]].map((probes) => squareOf(probes).result);
  expect(results).toEqual(['unprobed', 'passing', 'lossy', 'failing']);
});

it('gives probes that aim at no node one column of their own', () => {
  const all = parseSpan(undefined, 1);
  const grid = gridOf([{ name: '__proto__', zone: null, pool: null }], [probe('__proto__', null)], 'node', all, all);
  expect(grid.columns).toEqual([ELSEWHERE]);
  expect(grid.squareAt(grid.rows[0], ELSEWHERE).result).toBe('passing');
});

it.each(['5-2', '0-11', '-1-0', 'x'])('reads the span %s as the whole cluster', (text) => {
  expect(parseSpan(text, 10)).toEqual({ start: 0, end: 10 });
});
