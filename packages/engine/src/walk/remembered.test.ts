import { chunkFacts, entriesOf } from '@podpath/snapshot/wire';
import { expect, it } from 'vitest';
import { flowsOf } from '../rules/probe-flows.ts';
import { someOf } from '../testing/effort.ts';
import { CAPTURE_NAMES, capture } from '../testing/index.ts';
import { ClusterView } from '../view/index.ts';
import { PROBED_FACTS } from './readings.ts';
import { rememberedWalk } from './remembered.ts';
import { walk } from './walk.ts';

const state = capture('upgrade-os-2-clean').state();
const view = new ClusterView(state);
const [sender, receiver, bystander] = view.nodes;
const from = { kind: 'pod', node: sender.name, address: sender.podAddresses[0] };
const flow = { from, to: { kind: 'outside', address: receiver.kube.internalIps[0] }, port: 80 };

const walkIn = (changed) => {
  const before = rememberedWalk(view, flow);
  return rememberedWalk(new ClusterView({ ...state, ...changed }), flow) === before ? 'reused' : 'walked again';
};
const withNode = ({ name, source }, facts) => ({
  nodes: new Map(state.nodes).set(name, { ...source, facts: { ...source.facts, ...chunkFacts(facts) } }),
});
const withCluster = (facts) => ({
  cluster: { ...state.cluster, facts: { ...state.cluster.facts, ...chunkFacts(facts) } },
});

it('meets the node that owns the address', () => {
  expect(walk(view, flow).hops.map(({ node }) => node)).toContain(receiver.name);
});

it.each([
  ['reused', 'nothing', {}],
  ['reused', 'a node off its path', withNode(bystander, { routes: [] })],
  ['reused', "its sender's probe results", withNode(sender, { probes: [] })],
  ['walked again', "its sender's settings", withNode(sender, { sysctls: [] })],
  ['reused', 'a fact of the cluster that it never read', withCluster({ sandboxEvents: [] })],
  ['walked again', 'a node that it found by its address', withNode(receiver, { routes: [] })],
  [
    'walked again',
    'the owner of that address',
    withCluster({ nodes: entriesOf(state.cluster.facts.nodes).slice(0, 1) }),
  ],
])('is %s after a change of %s', (expected, _, changed) => {
  expect(walkIn(changed)).toBe(expected);
});

it.each(someOf(CAPTURE_NAMES))('goes the same way in %s whatever the probes have found', (name) => {
  const unprobed = capture(name);
  const probed = capture(name).view();
  for (const node of unprobed.nodes.keys()) unprobed.drop(node, ...PROBED_FACTS);
  const flows = probed.nodes.flatMap((node) => probed.probes.from(node.name)).flatMap((one) => flowsOf(probed, one));
  const walksIn = (cluster) => flows.map((one) => walk(cluster, one));
  expect(walksIn(unprobed.view())).toEqual(walksIn(probed));
});
