// What the engine remembers of unchanged nodes must never show in its answer.
import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { CAPTURES_FOLDER, capture } from '../testing/index.ts';
import { evaluate } from './evaluate.ts';

const answerTo = (state) => {
  const { diagnosis, roster } = evaluate({ state, open: [] });
  return { diagnosis, roster };
};

const without = (source, fact) => ({ ...source, facts: { ...source.facts, [fact]: undefined } });

/** Each keeps the objects of all that it leaves alone, as the store does. */
function* changesTo(state) {
  const [[name, node], [, other] = [name, node]] = state.nodes;
  const withNode = (source) => ({ ...state, nodes: new Map(state.nodes).set(name, source) });
  yield withNode({ ...node, facts: other.facts, remoteAddress: '203.0.113.9' });
  yield withNode(without(node, 'links'));
  yield { ...withNode({ ...node, lastSeenAt: 0 }), timeless: undefined };
  for (const fact of state.cluster ? ['configMaps', 'pods', 'nodes'] : []) {
    yield state;
    yield { ...state, cluster: without(state.cluster, fact) };
  }
}

const CAPTURES = readdirSync(CAPTURES_FOLDER).filter((name) => /cidr|host-gw|upgrade-os-3|calico-ipip/.test(name));

it.each(CAPTURES)('judges each change to %s as a fresh process would', (name) => {
  const state = capture(name).state();
  answerTo(state);
  for (const changed of changesTo(state)) expect(answerTo(changed)).toEqual(answerTo(structuredClone(changed)));
});
