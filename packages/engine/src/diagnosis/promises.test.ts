// What podpath's words promise, tried on every capture with random faults added and random facts removed.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { CAUSES } from '../rules/graph.ts';
import { failSome, numbers, shuffled, thinOut } from '../testing/chance.ts';
import { someOf } from '../testing/effort.ts';
import { CAPTURE_NAMES, capture, type Scenario } from '../testing/index.ts';
import { familyOf } from '../view/index.ts';

/** Each property runs on every capture, so a few runs each already make many cases. */
const RUNS = { numRuns: Number(process.env.PODPATH_TEST_RUNS ?? 2) };
const SURENESS = ['possible', 'likely', 'confirmed'];
const OFTEN_FILTERED = ['pod-udp', 'pod-large', 'pod-icmp', 'egress', 'dns-upstream'];

function legalOrder(next: () => number) {
  const left = shuffled(CAUSES.rules, next);
  return CAUSES.rules.map(() => {
    const ready = left.findIndex((rule) => !left.some((other) => CAUSES.isDeeper(other, rule)));
    return left.splice(ready, 1)[0];
  });
}

/** The failures that forbid `healthy`, worked out from the raw results and not by the engine. */
function inexcusableFailures(scenario: Scenario, isFilterMentioned: boolean) {
  const view = scenario.view();
  const results = [...scenario.nodes.keys()].flatMap((from) =>
    scenario.entries(from, 'probes').map((probe) => ({ ...probe, from, family: familyOf(probe.address ?? '') })),
  );
  const failures = results.filter(({ result }) => result === 'fail');
  const isExcused = ({ kind, from, to, address, family }) => {
    if (kind === 'host' || kind === 'tunnel') return true;
    if (kind.startsWith('host-')) return view.node(from)?.os === 'windows';
    if (kind === 'nodeport') {
      const isSameAddress = (other) => address === undefined || other.address === address;
      return failures.some(
        (other) => other.kind === 'host' && other.from === from && other.to === to && isSameAddress(other),
      );
    }
    const passesSomewhere = results.some(
      (other) => other.kind === kind && other.family === family && other.result === 'ok' && other.to !== other.from,
    );
    return OFTEN_FILTERED.includes(kind) && isFilterMentioned && (kind === 'pod-large' || !passesSomewhere);
  };
  return failures.filter((failure) => !isExcused(failure));
}

it('leaves the rules many legal orders', () => {
  const orders = fc.sample(numbers, 5).map((next) =>
    legalOrder(next)
      .map(({ id }) => id)
      .join(),
  );
  expect(new Set(orders).size).toBe(5);
});

describe.each(someOf(CAPTURE_NAMES))('the diagnosis of %s', (name) => {
  it('is the same in every legal order of the rules', () => {
    const isSame = (next: () => number) => {
      const scenario = next() < 300 ? capture(name) : failSome(capture(name), next);
      expect(scenario.diagnose({ order: legalOrder(next) })).toEqual(scenario.diagnose());
    };
    fc.assert(fc.property(numbers, isSame), RUNS);
  });

  it('is not healthy while a failing probe is unaccounted for', () => {
    const isHonest = (next: () => number, share: number) => {
      const scenario = thinOut(failSome(capture(name), next), () => next() < share);
      const { status, findings } = scenario.diagnose();
      const isFilterMentioned = findings.some(({ rule }) => rule === 'probes-filtered');
      expect(status === 'healthy' ? inexcusableFailures(scenario, isFilterMentioned) : []).toEqual([]);
    };
    fc.assert(fc.property(numbers, fc.constantFrom(0, 0, 300, 700), isHonest), RUNS);
  });

  it('is never surer of a cause for having fewer facts', () => {
    const whole = capture(name).alarms();
    const isNoSurer = (next: () => number, share: number) => {
      const surer = thinOut(capture(name), () => next() < share)
        .alarms()
        .filter(({ rule, nodes, confidence }) => {
          const same = whole.filter((one) => one.rule === rule && one.nodes.some((node) => nodes.includes(node)));
          const isLessSure = (one) => SURENESS.indexOf(one.confidence) < SURENESS.indexOf(confidence);
          return same.length > 0 && same.every(isLessSure);
        });
      expect(surer.map(({ rule, confidence, summary }) => `${rule} ${confidence}: ${summary}`)).toEqual([]);
    };
    fc.assert(fc.property(numbers, fc.constantFrom(100, 300, 600), isNoSurer), RUNS);
  });

  it('begins an unconfirmed fix with a step that changes nothing', () => {
    const unconfirmed = capture(name)
      .alarms()
      .filter(({ confidence }) => confidence !== 'confirmed');
    expect(unconfirmed.map(({ fix }) => fix[0]?.purpose)).toEqual(unconfirmed.map(() => 'investigate'));
  });
});
