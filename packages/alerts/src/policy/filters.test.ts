import { expect, it } from 'vitest';
import { type Filter, recipientsOf } from './filters.ts';

const alert = {
  cluster: { id: 'id-1', name: 'prod-eu', labels: { env: 'prod', team: 'net' } },
  finding: { rule: 'dns-down', severity: 'critical' },
} as const;

const told = (...filters: Filter[]) =>
  recipientsOf(
    filters.map((filter, index) => ({ filter, index })),
    alert,
  ).map(({ index }) => index);

it.each<[Filter, boolean]>([
  [{ labels: {}, rules: [], severities: [], clusters: [], anyLabels: {}, exclude: { clusters: [] } }, true],
  [{ labels: { env: 'prod' }, rules: ['dns-down'], severities: ['critical'] }, true],
  [{ labels: { env: 'prod', team: 'apps' } }, false],
  [{ severities: ['warning'] }, false],
  [{ rules: ['mtu-mismatch'] }, false],
  [{ anyLabels: { env: ['staging', 'prod'] } }, true],
  [{ anyLabels: { env: ['prod'], team: ['apps', 'data'] } }, false],
  [{ clusters: ['prod-us', 'prod-eu'] }, true],
  [{ clusters: ['id-1'] }, true],
  [{ clusters: ['prod-us'] }, false],
  [{ exclude: { labels: { env: ['lab'], team: ['net'] } } }, false],
  [{ exclude: { labels: { tier: ['lab'] }, clusters: ['prod-us'], rules: ['mtu-mismatch'] } }, true],
  [{ clusters: ['prod-eu'], exclude: { clusters: ['prod-eu'] } }, false],
  [{ exclude: { rules: ['dns-down'] } }, false],
])('%j passes: %s', (filter, passes) => expect(told(filter)).toEqual(passes ? [0] : []));

it('tells a fallback only what no other channel wants, and what its own filter passes', () => {
  expect(told({ fallback: true }, {}, {})).toEqual([1, 2]);
  expect(told({ fallback: true }, { severities: ['warning'] }, { fallback: true, clusters: ['other'] })).toEqual([0]);
});
