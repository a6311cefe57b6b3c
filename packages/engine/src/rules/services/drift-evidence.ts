// Says how a node's rules differ from the Services.
import type { Evidence } from '../../finding.ts';
import { distinct, groupBy, listOf } from '../../view/index.ts';
import type { LastingDrift } from './lasting-drift.ts';

const MOST_SENTENCES = 6;

export function serviceNameOf({ drift }: LastingDrift): string {
  return `${drift.wanted.service.namespace}/${drift.wanted.service.name}`;
}

/** The drifts are of one kind and one port. */
function sentenceFor(alike: readonly LastingDrift[]): Evidence[] {
  const [first] = alike;
  if (!first) return [];
  const { wanted, kind } = first.drift;
  const nodes = distinct(alike.map(({ node }) => node));
  const backends = distinct(alike.map(({ drift }) => drift.backend));
  const service = `${serviceNameOf(first)} (${wanted.clusterIp}, ${wanted.port.protocol.toUpperCase()} ${wanted.port.port})`;
  const isAllDead = alike.every(({ drift }) => drift.isTotal) ? ', and to no ready endpoint' : '';
  const faults = {
    'no rule': `no rule leads ${service} to any backend, though it has ready endpoints`,
    'no node port': `no rule takes node port ${wanted.port.nodePort} of ${service}`,
    gone: `the rules send ${service} to ${listOf(backends)}, which its EndpointSlices do not list${isAllDead}`,
    unready: `the rules send ${service} to ${listOf(backends)}, which its EndpointSlices mark as not ready${isAllDead}`,
  };
  const witness = alike.every((one) => one.witness === first.witness) ? first.witness : undefined;
  const text = `On ${listOf(nodes)}, ${faults[kind]}.${witness ? ` The rules on ${witness} do not have this fault.` : ''}`;
  return [{ node: nodes.length === 1 ? nodes[0] : undefined, text }];
}

export function driftEvidence(drifts: readonly LastingDrift[]): Evidence[] {
  const groups = groupBy(drifts, ({ drift }) => `${drift.wanted.frontend} ${drift.kind}`);
  return [...groups.values()].slice(0, MOST_SENTENCES).flatMap(sentenceFor);
}
