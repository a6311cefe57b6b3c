import { expect, it } from 'vitest';
import { describeWith } from '../support/requirements.ts';
import { NEEDS_POSTGRES } from '../support/service.ts';
import { meetsTarget, percentile } from './benchmark.ts';
import { BENCHMARKS } from './list.ts';
import { LOSS_BENCHMARKS } from './loss/index.ts';

it('takes the nearest rank as a percentile', () => {
  const values = Array.from({ length: 200 }, (_, index) => 200 - index);
  expect([percentile(values, 50), percentile(values, 99), percentile([7, 3], 99)]).toEqual([100, 198, 7]);
});

it('counts a figure that could not be measured as a miss', () => {
  const figures = [5, 6, Number.NaN].map((value) => ({ measure: '', unit: '', value, target: { atMost: 5 } }));
  expect(figures.map(meetsTarget)).toEqual([true, false, false]);
});

// These need the lab, and take minutes even at their smallest.
const inTheLab = ['reporter', ...LOSS_BENCHMARKS.map(({ name }) => name)];
const smoked = BENCHMARKS.filter(({ name }) => !inTheLab.includes(name));

describeWith(NEEDS_POSTGRES, 'at its smallest, and whatever its speed, the benchmark', () => {
  it.each(smoked)('$name yields its figures', async (benchmark) => {
    const figures = await benchmark.run({ share: 0, isSmoke: true });
    expect(figures.filter(({ target }) => target)).not.toEqual([]);
    expect(figures.filter(({ value }) => !Number.isFinite(value))).toEqual([]);
  });
});
