// What the engine remembers of unchanged nodes must never show in its answer.
import { entriesOf } from '@podpath/snapshot/wire';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { findCauses } from '../diagnosis/causes.ts';
import { toFinding } from '../diagnosis/findings.ts';
import { advanceEpochs } from '../history/epochs.ts';
import { numbers } from '../testing/chance.ts';
import { someOf } from '../testing/effort.ts';
import { CAPTURE_NAMES, capture } from '../testing/index.ts';
import { ClusterView } from '../view/index.ts';
import { evaluate } from './evaluate.ts';

const CHANGES = 12;

function answerTo({ state, settlingNodes, latest }) {
  const { diagnosis, roster } = evaluate({ state, open: [] });
  const view = new ClusterView(state, { settlingNodes });
  const whileSettling = settlingNodes && findCauses(view).found.map((cause) => toFinding(view, cause));
  const { epochs } = advanceEpochs({ ...state, timeless: undefined }, diagnosis, latest);
  return { diagnosis, roster, whileSettling, epochs };
}

const withFact = (source, name, fact) => ({ ...source, facts: { ...source.facts, [name]: fact } });

/** It keeps the objects of all that it leaves alone, as the store does. `donor` is another cluster. */
function changeTo(state, donor, next) {
  const oneOf = (items) => items[next() % items.length];
  const [[name, node], [, peer], [, stranger]] = [state, state, donor].map(({ nodes }) => oneOf([...nodes]) ?? []);
  const withNode = (source) => ({ state: { ...state, nodes: new Map(state.nodes).set(name, source) } });
  const withCluster = (fact, value) => ({ state: { ...state, cluster: withFact(state.cluster, fact, value) } });
  const ofNode = (from) => (fact) => withNode(withFact(node, fact, from?.facts[fact]));
  const nodeFact = oneOf(Object.keys(node?.facts ?? {}));
  const clusterFact = oneOf(Object.keys({ ...state.cluster?.facts, ...donor.cluster?.facts }));
  const kubeNodes = entriesOf(state.cluster?.facts.nodes) ?? [];
  const [kube, otherKube] = [oneOf(kubeNodes), oneOf(kubeNodes)];
  const field = oneOf(['annotations', 'podCidrs', 'internalIps', 'versions']);
  const edited = kubeNodes.map((one) => (one === kube ? { ...one, [field]: otherKube[field] } : one));
  const changes = [
    node && (() => ofNode(oneOf([peer, stranger, undefined]))(nodeFact)),
    node && (() => ofNode(peer)(oneOf(['links', 'addresses', 'routes', 'probes']))),
    node && (() => withNode({ ...node, facts: peer.facts, remoteAddress: '203.0.113.9' })),
    node && (() => ({ state: { ...withNode({ ...node, lastSeenAt: 0 }).state, timeless: undefined } })),
    node && (() => ({ state, settlingNodes: new Set([name]) })),
    state.cluster && (() => withCluster(clusterFact, oneOf([donor.cluster?.facts[clusterFact], undefined]))),
    kube && (() => withCluster('nodes', { chunks: [{ hash: 'edited', entries: edited }] })),
  ];
  return oneOf(changes.filter(Boolean))?.() ?? { state };
}

it.each(someOf(CAPTURE_NAMES))('judges each change to %s, and its undoing, as a fresh process would', (name) => {
  fc.assert(
    fc.property(numbers, fc.constantFrom(...CAPTURE_NAMES), (next, donorName) => {
      const [state, donor] = [capture(name).state(), capture(donorName).state()];
      const { epochs } = answerTo({ state, latest: new Map() });
      const latest = new Map(epochs.map((epoch) => [epoch.node, epoch]));
      const atFirst = answerTo(structuredClone({ state, latest }));
      for (let turn = 0; turn < CHANGES; turn++) {
        const changed = { ...changeTo(state, donor, next), latest };
        expect(answerTo(changed)).toEqual(answerTo(structuredClone(changed)));
        expect(answerTo({ state, latest })).toEqual(atFirst);
      }
    }),
    { numRuns: 1 },
  );
});
