import { expect, it } from 'vitest';
import { silencedUntil } from './silenced.ts';

const incident = {
  cluster: { id: 'id', name: 'prod', labels: { env: 'prod' } },
  finding: { rule: 'mtu-mismatch', nodes: ['a', 'b'] },
};

it.each([
  [{ clusters: ['id'] }, true],
  [{ labels: { env: 'prod' }, rules: ['mtu-mismatch'] }, true],
  [{ clusters: ['other'] }, false],
  [{ labels: { env: 'dev' } }, false],
  [{ clusters: ['id'], rules: ['dns-down'] }, false],
  [{ nodes: ['a'] }, false],
])('%j mutes it: %s', (matchers, mutes) => {
  expect(silencedUntil(incident, [{ matchers, endsAt: '1' }])).toBe(mutes ? '1' : undefined);
});

it('lasts while the silences together name every node at fault', () => {
  const silences = [
    { matchers: { nodes: ['a'] }, endsAt: '2' },
    { matchers: { nodes: ['b'] }, endsAt: '3' },
    { matchers: { clusters: ['id'] }, endsAt: '1' },
  ];
  expect(silencedUntil(incident, silences)).toBe('2');
});
