import { expect, it } from 'vitest';
import { RULES } from '../rules/graph.ts';
import { CAPTURE_NAMES, capture } from '../testing/index.ts';
import { trace } from '../walk/trace/trace.ts';
import { LOST_AT } from './probe-break.ts';
import { probePath } from './probe-path.ts';

function pathIn(name: string, kind, from: string, to?: string, findings = capture(name).diagnose().findings) {
  return probePath(capture(name).state(), { kind, from, to, family: 4 }, findings);
}

it.each(CAPTURE_NAMES)('draws the break that the finding names: %s', (name) => {
  const state = capture(name).state();
  const { findings } = capture(name).diagnose();
  for (const { rule, nodes, impact } of findings) {
    for (const path of impact.examples) {
      const { break: found, trace: walked, ...answer } = probePath(state, path, findings);
      const what = `${rule}, ${path.kind} from ${path.from} to ${path.to}: ${answer.verdict}`;
      expect(answer, what).toMatchObject({ result: 'fail', rule });
      expect(found, what).not.toBeNull();
      if (rule === 'network-policy-drop') {
        expect(walked.drop, what).toMatchObject({ reason: 'policy', node: found.node });
        continue;
      }
      // A sender finds no owner for a wrong address that its peer advertises, so that drop is one node early.
      const isOffNode = found.where === 'network' || walked?.drop?.reason === 'endpoint-unowned';
      // A probe of a service does not say on which node its backend is.
      const places = isOffNode ? [path.from, ...(path.to ? [path.to] : impact.nodes)] : [found.node];
      expect(nodes.length === 0 || places.some((place) => nodes.includes(place)), what).toBe(true);
      // A finding that is about one node's tables must never be drawn in the network.
      if (found.where === 'network') expect(['fabric', 'inbound'], what).toContain(LOST_AT[rule]);
    }
  }
});

it('names only rules that exist', () => {
  expect(RULES.map(({ id }) => id)).toEqual(expect.arrayContaining(Object.keys(LOST_AT)));
});

it("follows a service probe to its own address, and agrees with that address's trace", () => {
  const { address, verdict, break: found } = pathIn('upgrade-os-3-regressed', 'service', 'prod-1', 'prod-3');
  expect(found).toMatchObject({ where: 'table', node: 'prod-3' });
  expect(verdict).toBe(trace(capture('upgrade-os-3-regressed').state(), 'prod-1', address).summary);
});

it.each([
  ['routes-lost', 'pod', 'cp-1', 'worker-1', { where: 'step', direction: 'reply', node: 'worker-1' }, 'route'],
  ['masquerade-chain-empty', 'egress', 'c7-1', undefined, { where: 'step', node: 'c7-1' }, 'firewall'],
  ['multicloud', 'pod', 'online-01', 'vps-001', { where: 'network', direction: 'request' }, 'fabric'],
  ['multicloud', 'pod', 'vps-001', 'online-01', { where: 'network', direction: 'reply' }, 'fabric'],
  ['multicloud-pasted', 'pod', 'online-01', 'vps-001', { where: 'network', hop: null }, undefined],
])('marks the place in %s, for %s from %s to %s', (name, kind, from, to, place, stage) => {
  const { break: found, trace: walked } = pathIn(name, kind, from, to);
  expect(found).toMatchObject(place);
  expect(walked?.hops[found.hop]?.stage).toBe(stage);
});

it('does not blame the network for a failure that no finding has judged yet', () => {
  expect(pathIn('multicloud', 'pod', 'online-01', 'vps-001', [])).toMatchObject({ result: 'fail', break: null });
});

it('marks no break for a probe that passes, even under the findings of a moment ago', () => {
  const { findings } = capture('multicloud').diagnose();
  expect(pathIn('multicloud-fixed', 'pod', 'online-01', 'vps-001', findings)).toMatchObject({
    result: 'ok',
    break: null,
  });
});

it('answers for a node that it does not know', () => {
  expect(pathIn('multicloud', 'pod', 'nobody', 'vps-001')).toMatchObject({ result: 'not-probed', trace: null });
});
