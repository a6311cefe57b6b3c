// The runner, with rules that try to break its contract.
import { describe, expect, it } from 'vitest';
import { onEach } from '../fixes/index.ts';
import { CauseGraph, inTurn, link } from '../rules/relation.ts';
import { caseOf, namesOf, touching, whereOf } from '../rules/suspects.ts';
import { capture, cutOff, EVERY_NODE } from '../testing/index.ts';
import { ClusterView } from '../view/index.ts';
import { findCauses } from './causes.ts';
import { diagnose } from './diagnose.ts';

const broken = () => cutOff(capture('host-gw'), 'pi-2');
const idle = { id: 'idle', needs: {}, check: () => [] };

/** Blames these nodes for every fault that touches them. */
function blaming(id, nodes, { needs = {}, clue = {}, ...description } = {}) {
  const text = { purpose: 'now', title: 'Mend it', disruption: 'None.' };
  return {
    id,
    needs,
    check: ({ view }) =>
      caseOf(
        nodes.map((node) => ({
          node,
          text: `${node} is wrong.`,
          explains: touching(view.probes.faults, node),
          ...clue,
        })),
        (clues) => ({
          seenIn: { node: ['sysctls'] },
          summary: `Wrong on ${whereOf(clues)}.`,
          fix: onEach(text, namesOf(clues), ['mend']),
          ...description,
        }),
      ),
  };
}

const run = (scenario, links) => diagnose(scenario.state(), { graph: new CauseGraph(links) });
const alone = (scenario, rule) => run(scenario, inTurn(rule, idle));
const rulesIn = ({ findings }) => findings.map(({ rule }) => rule);

describe('required facts', () => {
  const needy = blaming('needy', ['pi-1', 'pi-2'], { needs: { node: ['fdb'], cluster: ['pods'] } });

  it('skips a rule that lacks one', () => {
    expect(rulesIn(alone(broken(), needy))).toEqual(['needy']);
    expect(rulesIn(alone(broken().dropFromCluster('pods'), needy))).toEqual([]);
    expect(rulesIn(alone(broken().drop(EVERY_NODE, 'fdb'), needy))).toEqual([]);
  });

  it('does not blame a node that lacks one', () => {
    expect(alone(broken().drop('pi-1', 'fdb'), needy).findings).toMatchObject([{ summary: 'Wrong on pi-2.' }]);
  });
});

describe('a rule that throws', () => {
  const throwing = {
    ...idle,
    id: 'throwing',
    check() {
      throw new Error('with a password in it');
    },
  };

  it('is listed as not checked, without its text, and no shallower cause is confirmed', () => {
    const diagnosis = run(broken(), inTurn(throwing, blaming('next', ['pi-2'])));
    expect(diagnosis.findings).toMatchObject([{ rule: 'next', confidence: 'likely' }]);
    expect(diagnosis.notChecked[0]?.what).toBe('rule throwing');
    expect(JSON.stringify(diagnosis)).not.toContain('password');
  });

  it('cannot leave failing probes looking healthy', () => {
    expect(alone(broken(), throwing)).toMatchObject({ status: 'unknown', findings: [] });
  });
});

it('keeps a settling node out of every sentence and command', () => {
  const view = new ClusterView(broken().state(), { settlingNodes: new Set(['pi-1']) });
  const graph = new CauseGraph(inTurn(blaming('both', ['pi-1', 'pi-2']), idle));
  const { explains, ...cause } = findCauses(view, { graph }).found[0].cause;
  expect(cause.nodes).toEqual(['pi-2']);
  expect(JSON.stringify(cause)).not.toContain('pi-1');
});

describe('confirmed', () => {
  const confidenceOf = (scenario, extra) => alone(scenario, blaming('sure', ['pi-2'], extra)).findings[0]?.confidence;

  it('needs its proof at hand on a named node', () => {
    expect(confidenceOf(broken())).toBe('confirmed');
    expect(confidenceOf(broken().drop('pi-2', 'sysctls'))).toBe('likely');
    expect(confidenceOf(broken().withoutProbes({ kind: 'host' }), { seenIn: { probes: ['host'] } })).toBe('likely');
  });

  it('needs harm that shows, and a clue that is not in doubt', () => {
    expect(confidenceOf(capture('host-gw'), { clue: { effect: 'untested' } })).toBe('likely');
    expect(confidenceOf(broken(), { clue: { doubt: 'Look.' } })).toBe('likely');
  });

  it('is needed to change every node at once', () => {
    const stepsOf = (extra) =>
      alone(broken(), blaming('all', ['pi-1', 'pi-2', 'pi-3'], extra)).findings[0]?.fix.map(
        ({ purpose, nodes = [] }) => `${purpose} ${nodes}`,
      );
    expect(stepsOf({})).toEqual(['now pi-1,pi-2,pi-3']);
    expect(stepsOf({ toConfirm: 'Look.' })).toEqual(['investigate ', 'now pi-1', 'now pi-2,pi-3']);
  });
});

it('makes a wrong setting that does no harm a mere risk, whatever its rule says', () => {
  expect(alone(capture('host-gw'), blaming('loud', ['pi-2'], { severity: 'critical' }))).toMatchObject({
    status: 'healthy',
    findings: [{ severity: 'info', confidence: 'possible' }],
  });
});

it('drops a denial about a node whose facts were not collected', () => {
  const denying = blaming('denying', ['pi-2'], {
    evidence: [{ text: 'The routes of pi-3 are right.', clears: { nodes: ['pi-3'], by: ['routes'] } }],
  });
  expect(alone(broken(), denying).findings[0]?.evidence).toEqual([{ text: 'The routes of pi-3 are right.' }]);
  expect(alone(broken().drop('pi-3', 'routes'), denying).findings[0]?.evidence).toEqual([]);
});

describe('two rules that fit the same failures', () => {
  const [deep, shallow] = [blaming('deep', ['pi-2']), blaming('shallow', ['pi-2'])];
  const by = (bearing) => run(broken(), link(deep, bearing, shallow));

  it('are one finding if one outranks the other', () => {
    expect(rulesIn(by('outranks'))).toEqual(['deep']);
    expect(JSON.stringify(by('outranks').findings)).not.toContain('shallow');
  });

  it('are one finding, with the other as evidence, if one causes the other', () => {
    expect(rulesIn(by('causes'))).toEqual(['deep']);
    expect(by('causes').findings[0]?.evidence.at(-1)?.text).toBe('As a result (shallow): Wrong on pi-2.');
  });

  it('are two findings if one only hides the other', () => {
    expect(rulesIn(by('hides'))).toEqual(['deep', 'shallow']);
  });

  it('cannot each be deeper than the other', () => {
    expect(() => new CauseGraph(inTurn(deep, shallow, deep))).toThrow('deep, shallow, deep');
  });
});
