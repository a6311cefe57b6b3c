// What must hold of every diagnosis, whichever rules make it.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { numbers, shuffled, thinOut } from '../testing/chance.ts';
import { someOf } from '../testing/effort.ts';
import { CAPTURE_NAMES, capture, type Scenario } from '../testing/index.ts';
import { rewrite } from '../testing/overlay.ts';

/** Each property runs on every capture, so one run each already makes many cases. */
const RUNS = { numRuns: 1 };

/** Lists whose order is part of their meaning. */
const ORDERED_FACTS = ['rules', 'rules6', 'addresses', 'podAddresses', 'nftables'];

function outline(scenario: Scenario, rename = (name: string) => name) {
  const { status, findings } = scenario.diagnose();
  return {
    status,
    findings: findings.map(({ rule, severity, confidence, nodes, impact }) => [
      rule,
      severity,
      confidence,
      nodes.map(rename).sort(),
      impact.failingPaths,
    ]),
  };
}

const namesIn = (scenario: Scenario) => scenario.view().nodes.map((node) => node.name);

/** Keeps prefixes, and each address in its class: private, or one of the ranges that stand in for public ones. */
function renumber(json: string, key: number): string {
  return json.replaceAll(/(?<![\w.])(\d+)\.(\d+)\.(\d+)\.(\d+)(?:\/(\d+))?(?![\w.])/g, (whole, a, b, c, d, length) => {
    const suffix = length === undefined ? '' : `/${length}`;
    const bits = Number(length ?? 32);
    if (a === '10' && bits >= 16) return `10.${b ^ key}.${c}.${d}${suffix}`;
    if (a === '192' && b === '168' && bits >= 24) return `192.168.${c ^ key}.${d}${suffix}`;
    if (a === '172' && b >= 16 && b < 32 && bits >= 16) return `172.${b ^ key}.${c}.${d}${suffix}`;
    const swapped = { '198.51.100': '203.0.113', '203.0.113': '198.51.100' }[`${a}.${b}.${c}`];
    return swapped ? `${swapped}.${d}${suffix}` : whole;
  });
}

function reorder(scenario: Scenario, next: () => number): Scenario {
  scenario.nodes = new Map(shuffled([...scenario.nodes], next));
  for (const facts of [scenario.cluster ?? {}, ...[...scenario.nodes.values()].map((node) => node.facts)]) {
    for (const [name, entries] of Object.entries(facts)) {
      if (Array.isArray(entries) && !ORDERED_FACTS.includes(name))
        Object.assign(facts, { [name]: shuffled(entries, next) });
    }
  }
  return scenario;
}

describe.each(someOf(CAPTURE_NAMES))('the diagnosis of %s', (name) => {
  let known: ReturnType<typeof outline> | undefined;
  const usual = () => (known ??= outline(capture(name)));

  it('is the same under other node names', () => {
    const names = namesIn(capture(name));
    const others = fc.uniqueArray(fc.stringMatching(/^[a-z]{4}[0-9]$/), {
      minLength: names.length,
      maxLength: names.length,
    });
    const pattern = new RegExp(`(?<=")(${names.map((node) => node.replaceAll('.', '\\.')).join('|')})(?=")`, 'g');
    const keepsDiagnosis = (fresh: string[]) => {
      const rename = (node: string) => fresh[names.indexOf(node)] ?? node;
      // "master" is also the name of a link's field.
      const renamed = rewrite(capture(name), (json) =>
        json.replaceAll(pattern, (node, _, at) => (json[at + node.length + 1] === ':' ? node : rename(node))),
      );
      expect(outline(renamed, (node) => names[fresh.indexOf(node)] ?? node)).toEqual(usual());
    };
    fc.assert(fc.property(others, keepsDiagnosis), RUNS);
  });

  it('is the same at other addresses', () => {
    const keepsDiagnosis = (key: number) => {
      expect(outline(rewrite(capture(name), (json) => renumber(json, key)))).toEqual(usual());
    };
    fc.assert(fc.property(fc.integer({ min: 1, max: 15 }), keepsDiagnosis), RUNS);
  });

  it('is the same in any order of the input', () => {
    const keepsDiagnosis = (next: () => number) => {
      expect(outline(reorder(capture(name), next))).toEqual(usual());
    };
    fc.assert(fc.property(numbers, keepsDiagnosis), RUNS);
  });

  it('survives the removal of any files, and raises no alarm by it if healthy', () => {
    const isHealthy = usual().status === 'healthy';
    const staysCalm = (next: () => number, share: number) => {
      const verdicts = thinOut(capture(name), () => next() < share).verdicts();
      if (isHealthy) expect(verdicts).toEqual([]);
    };
    fc.assert(fc.property(numbers, fc.constantFrom(100, 300, 600, 900), staysCalm), { numRuns: isHealthy ? 6 : 1 });
  });
});
