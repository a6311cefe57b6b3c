import { expect, it } from 'vitest';
import { findBreak, legsOf } from './journey.ts';

function oneWay(direction: string, from: string, to: string) {
  const steps = [
    [from, 'firewall'],
    [from, 'firewall'],
    [undefined, 'fabric'],
    [to, 'deliver'],
  ];
  return steps.map(([node, stage]) => ({ node, stage, direction, verdict: 'passed' }));
}

const delivered = [...oneWay('request', 'a', 'b'), ...oneWay('reply', 'b', 'a')];

function drawn(hops, suspects?: string[], { completed = true, isExact = true } = {}) {
  const legs = legsOf(hops, findBreak({ hops, completed }, suspects && { suspects, isExact }));
  return legs.map(({ node, stops }) => `${node ?? '~'} ${stops.map(({ mark }) => mark)}`);
}

it('marks no break on a path whose probe passes', () => {
  expect(drawn(delivered).join()).not.toContain('break');
});

it('marks the fabric where only the probe fails, and leaves out the reply that is never sent', () => {
  expect(drawn(delivered, ['b'])).toEqual(['a passed', '~ break', 'b unreached']);
});

it('marks the crossing that leads to the node at fault, even the one of the reply', () => {
  expect(drawn(delivered, ['a'])).toEqual(['a passed', '~ passed', 'b passed', 'b passed', '~ break', 'a unreached']);
});

it('believes a table that drops the packet', () => {
  const dropped = [delivered[0], { ...delivered[1], verdict: 'dropped' }];
  expect(drawn(dropped, ['b'])).toEqual(['a passed,break']);
});

it("does not blame the fabric for a stand-in's packet", () => {
  expect(drawn(delivered, ['b'], { isExact: false }).join()).not.toContain('break');
});

it('marks the last step of a failing packet that cannot be followed further', () => {
  expect(drawn(delivered.slice(0, 2), ['a'], { completed: false })).toEqual(['a passed,break']);
});
