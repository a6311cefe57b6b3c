import fc from 'fast-check';
import { expect, it } from 'vitest';
import { formatLabels, parseLabels } from './labels.ts';

it.each([
  'env=staging team=platform',
  'env=staging,team=platform',
  ' env = staging ; team = platform, ',
  'env="staging"\tteam=platform',
  'env=staging, team=platform, env=staging',
])('reads two labels in %j', (text) => {
  expect(parseLabels(text)).toEqual({ env: 'staging', team: 'platform' });
});

it('keeps the spaces within a value, and an empty value', () => {
  expect(parseLabels('owner=Core Network spot= env=prod')).toEqual({ owner: 'Core Network', spot: '', env: 'prod' });
});

it.each([
  ['env', '"env" is not'],
  ['env=prod, team: net', '"team: net" is not'],
  ['team=red team=blue', 'team is given twice'],
])('refuses %j', (text, message) => expect(() => parseLabels(text)).toThrow(message));

it('reads back any labels that it offers for editing', () => {
  const labels = fc.dictionary(fc.stringMatching(/^[a-z][\w./-]{0,8}$/), fc.string(), { minKeys: 1 });
  fc.assert(fc.property(labels, (given) => void expect(parseLabels(formatLabels(given))).toEqual({ ...given })));
});
