import { expect, it } from 'vitest';
import { alert, finding } from '../testing/fixtures.ts';
import { muting } from './matching.ts';

const faultOn = (...nodes: string[]) => alert({ finding: finding({ rule: 'mtu-mismatch', nodes }) });
const silence = (matchers, endsAt = 1) => ({ matchers, startsAt: 0, endsAt });

it.each([
  [{ clusters: ['cl_1'] }, true],
  [{ labels: { env: 'prod' }, rules: ['mtu-mismatch'] }, true],
  [{ clusters: ['other'] }, false],
  [{ labels: { env: 'dev' } }, false],
  [{ clusters: ['cl_1'], rules: ['dns-down'] }, false],
  [{ nodes: ['a'] }, false],
])('%j mutes it: %s', (matchers, mutes) => {
  expect(muting([silence(matchers)], faultOn('a', 'b'), 0) !== undefined).toBe(mutes);
});

it('lasts while the silences together name every node at fault', () => {
  const [a, b, elsewhere] = [silence({ nodes: ['a'] }, 2), silence({ nodes: ['b'] }, 3), silence({ nodes: ['c'] }, 4)];
  const silences = [a, b, elsewhere, silence({ clusters: ['prod'] })];
  expect(muting(silences, faultOn('a', 'b'), 0)).toEqual({ by: [b, a], until: 2 });
  expect(muting(silences, faultOn('a', 'b'), 2)).toBeUndefined();
});

it('takes no silence on nodes for a fault of no node', () => {
  expect(muting([silence({ nodes: ['a'] })], faultOn(), 0)).toBeUndefined();
});
