import { expect, it } from 'vitest';
import { legsOf, outlineOf } from './journey.ts';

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

function drawn(hop?: number, where = 'table') {
  const legs = legsOf(delivered, hop === undefined ? null : { hop, where });
  return legs.map(({ node, stops }) => `${node ?? '~'} ${stops.map(({ mark }) => mark)}`);
}

it('marks no break unless the service names one', () => {
  expect(drawn().join()).not.toContain('break');
});

it('leaves out the reply that is never sent', () => {
  expect(drawn(2)).toEqual(['a passed', '~ break', 'b unreached']);
});

it('draws the request whole when the reply is lost', () => {
  expect(drawn(6)).toEqual(['a passed', '~ passed', 'b passed', 'b passed', '~ break', 'a unreached']);
});

it('parts the hop that breaks from others of its stage', () => {
  expect(drawn(1)[0]).toBe('a passed,break');
});

it("marks a node's fault after its steps, and blames none of them", () => {
  expect(drawn(1, 'node')).toEqual(['a passed,break', '~ unreached', 'b unreached']);
  expect(legsOf(delivered, { hop: 1, where: 'node' })[0].stops[1]).toMatchObject({ stage: 'fault', hops: [] });
});

it('outlines a lost reply from the far end', () => {
  const legs = outlineOf({ from: 'a', to: 'b' }, { where: 'network', direction: 'reply' });
  expect(legs.map(({ node, stops }) => `${node ?? '~'} ${stops[0].mark}`)).toEqual([
    'b unknown',
    '~ break',
    'a unknown',
  ]);
});

it('draws the whole way of a path that only suffers', () => {
  const marks = legsOf(delivered, { hop: 2, where: 'network' }, 'suffers').flatMap(({ stops }) =>
    stops.map(({ mark }) => mark),
  );
  expect(marks).toEqual(['passed', 'suffers', 'passed', 'passed', 'passed', 'passed']);
});
