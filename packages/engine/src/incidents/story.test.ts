import { expect, it } from 'vitest';
import { describeTurn, overallFinding } from './story.ts';

function on(nodes: string[], overrides = {}) {
  const impact = { failingPaths: nodes.length };
  return {
    rule: 'r',
    severity: 'critical',
    confidence: 'confirmed',
    nodes,
    summary: `On ${nodes}.`,
    impact,
    evidence: [],
    ...overrides,
  };
}

it('remembers the widest state, not the last node to be mended', () => {
  expect(overallFinding([on(['b']), on(['a', 'b'])], on(['b']))).toEqual(on(['a', 'b']));
});

it('names every node of a fault that moved', () => {
  const { nodes, evidence } = overallFinding([on(['a'])], on(['b']));
  expect([nodes, evidence[0].text]).toEqual([['a', 'b'], expect.stringContaining('was on a.')]);
});

it('does not name the nodes of a guess that was superseded', () => {
  const guesses = [on(['a', 'b', 'c'], { rule: 'other' }), on(['a', 'b'], { confidence: 'possible' })];
  expect(overallFinding(guesses, on(['b']))).toEqual(on(['b']));
});

it.each([
  [on(['a', 'b']), null, 'Spread to b.'],
  [on(['b'], { severity: 'warning' }), null, 'Spread to b. No longer at fault: a. The severity is now warning.'],
  [on(['b'], { rule: 'other' }), null, 'Diagnosed anew as other: On b.'],
  [
    on(['a']),
    { upgrade: { id: 'u', changes: [{ component: 'os', from: '1', to: '2' }] } },
    'Blamed on the upgrade of os 1 → 2.',
  ],
  [on(['a'], { summary: 'Reworded.' }), null, 'Its details changed.'],
])('says what turned: %#', (finding, blame, text) => {
  expect(describeTurn({ finding: on(['a']), blame: null }, { finding, blame })).toBe(text);
});
