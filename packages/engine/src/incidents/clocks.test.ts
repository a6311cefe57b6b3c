import { chunkFacts, PROBE_KINDS } from '@podpath/snapshot/wire';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ClusterView, DEFAULT_GRACE, graceWaits, pathKey } from '../view/index.ts';
import { evaluate } from './evaluate.ts';
import { PathClocks } from './path-clocks.ts';
import { Pending } from './pending.ts';

const AT = Date.parse('2030-01-01T12:00:00Z');
const HOUR = 3_600_000;
const stored = (value) => JSON.parse(JSON.stringify(value));

describe('the clocks of paths', () => {
  it('come back from storage as they were', () => {
    const node = fc.constantFrom('a', 'b', 'c d', '__proto__');
    const path = fc.record({
      kind: fc.constantFrom(...PROBE_KINDS),
      from: node,
      to: fc.option(node, { nil: undefined }),
      family: fc.constantFrom(4, 6),
      age: fc.nat(3),
    });
    fc.assert(
      fc.property(fc.uniqueArray(path, { minLength: 2, maxLength: 60, selector: pathKey }), ([other, ...paths]) => {
        const clocks = new PathClocks();
        for (const path of paths) clocks.set(path, AT - path.age);
        const restored = PathClocks.restore(stored(clocks.toMemory(AT, HOUR)));
        expect(paths.map((path) => restored.since(path))).toEqual(paths.map(({ age }) => AT - age));
        expect(restored.since(other)).toBeUndefined();
      }),
      { seed: 11 },
    );
  });

  it('take a few hundred bytes a node when everything fails', () => {
    const [count, clocks] = [1000, new PathClocks()];
    const nameOf = (index) => `ip-10-20-${index % count}-1.eu-west-1.compute.internal`;
    for (let index = 0; index < count; index++) {
      for (const kind of PROBE_KINDS) {
        for (let peer = 1; peer <= 16; peer++) {
          clocks.set(
            { kind, from: nameOf(index), to: nameOf(index + peer), family: 4 },
            AT - index - (peer % 3) * 2000,
          );
        }
      }
    }
    expect(JSON.stringify(clocks.toMemory(AT, HOUR)).length / count).toBeLessThan(200);
  });
});

describe('an evaluation', () => {
  const source = (facts, since, lastSeenAt) => ({
    facts: Object.fromEntries(Object.entries(chunkFacts(facts)).map(([name, fact]) => [name, { ...fact, since }])),
    lastSeenAt,
  });
  const stateOf = (at, nodes) => ({ at, nodes: new Map(Object.entries(nodes)) });

  it('keeps no clock for a probe that is filtered', () => {
    const probes = [
      { kind: 'pod', to: 'b', result: 'ok' },
      { kind: 'pod-icmp', to: 'b', result: 'fail', neverPassed: true },
    ];
    const state = stateOf(AT, { a: source({ probes }, AT, AT), b: source({}, AT, AT) });
    expect(evaluate({ state, open: [] }).memory.grace.paths).toBeUndefined();
  });

  it('goes on from a memory that has no clocks of paths', () => {
    const probes = [{ kind: 'service', result: 'fail' }];
    const memory = {
      grace: { proven: [], leavingSince: [], churnAt: AT - HOUR },
      pending: [[JSON.stringify(['', 'unexplained-loss', true, 'a']), AT - 3000]],
    };
    const state = stateOf(AT, { a: source({ probes }, AT - 3000, AT) });
    expect(evaluate({ state, open: [], memory }).transitions).toMatchObject([{ type: 'opened' }]);
  });

  it('knows a tunnel frame to be lost, though other results of its sender have changed since', () => {
    const probes = [{ kind: 'tunnel', to: 'b', result: 'sent' }];
    const at = (now, heardAt) =>
      stateOf(now, { a: source({ probes }, now, now), b: source({ heard: [] }, AT, heardAt) });
    const clocks = PathClocks.restore(stored(evaluate({ state: at(AT, AT), open: [] }).memory.grace.paths));
    const later = at(AT + 9000, AT + 6000);

    expect(new ClusterView(later).probes.failing).toEqual([]);
    expect(new ClusterView(later, { sentSince: (path) => clocks.since(path) }).probes.failing).toHaveLength(1);
  });
});

describe('a finding that keeps changing', () => {
  const path = { kind: 'pod', from: 'a', to: 'b', family: 4 };

  /** Offers a finding each second, and gives the second at which one is confirmed. */
  function confirmedAt(findingAt, lastWordOfB = Number.POSITIVE_INFINITY) {
    let memory = [];
    for (let second = 0; second < 600; second++) {
      const seen = (at) => ({ facts: {}, lastSeenAt: AT + at * 1000 });
      const nodes = new Map(Object.entries({ a: seen(second), b: seen(Math.min(second, lastWordOfB)) }));
      const view = new ClusterView({ at: AT + second * 1000, nodes }, { silentAfterMs: HOUR });
      const pending = new Pending(view, graceWaits(DEFAULT_GRACE), memory);
      const { paths = [], ...finding } = { rule: 'one', nodes: ['a'], ...findingAt(second) };
      if (pending.isConfirmed({ finding, paths })) return second;
      memory = stored(pending.memory);
    }
    return undefined;
  }

  it('opens by the clock of its failing path, whether its rule or its nodes change', () => {
    expect(confirmedAt(() => ({ paths: [path] }))).toBe(2);
    expect(confirmedAt((second) => ({ rule: `rule-${second % 2}`, paths: [path] }))).toBe(21);
    expect(confirmedAt((second) => ({ nodes: [`node-${second}`], paths: [path] }))).toBe(21);
  });

  it('does not open on the last words of a machine that shut down', () => {
    expect(confirmedAt((second) => ({ rule: `rule-${Math.min(second, 1)}`, paths: [path] }), 1)).toBeUndefined();
  });

  it('opens without a failing path when its probes fail now and then, or its rule changes', () => {
    expect(confirmedAt((second) => ({ paths: second % 50 === 49 ? [path] : [] }))).toBe(120);
    expect(confirmedAt((second) => ({ rule: `rule-${Math.floor(second / 60) % 2}` }))).toBe(420);
  });

  it('does not open for a restart that rolls from node to node', () => {
    expect(confirmedAt((second) => ({ nodes: [`node-${Math.floor(second / 100)}`] }))).toBeUndefined();
  });
});
