import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE } from '../testing/index.ts';
import { evaluate } from './evaluate.ts';

function opened(scenario) {
  const [{ finding, tracking }] = evaluate({ state: scenario.state(), open: [] }).transitions;
  return { id: 'one', finding, tracking };
}

const after = (incident, scenario) =>
  evaluate({ state: scenario.state(), open: [incident] }).transitions.map(({ type }) => type);

describe('an incident that no probe shows', () => {
  const mended = () => capture('upgrade-os-1-before').withoutProbes().drop(EVERY_NODE, 'fdb');
  const lostRoute = () => mended().remove('prod-2', 'routes', ({ device }) => device === 'flannel.1');

  it('resolves without an optional fact that it was found without', () => {
    const incident = opened(lostRoute());
    expect(incident.finding.rule).toBe('peer-entry-missing');
    expect(after(incident, mended())).toEqual(['resolved']);
  });

  it('stays open while a fact that it was found with is missing', () => {
    expect(after(opened(lostRoute()), mended().drop('prod-2', 'routes'))).toEqual([]);
  });

  it('resolves if it was stored without its facts', () => {
    const { tracking, ...incident } = opened(lostRoute());
    expect(after({ ...incident, tracking: { ...tracking, facts: undefined } }, mended())).toEqual(['resolved']);
  });
});
