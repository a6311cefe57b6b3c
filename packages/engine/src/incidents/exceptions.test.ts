import { expect, it } from 'vitest';
import { gate } from '../history/gate.ts';
import { LiveCluster } from '../testing/live-cluster.ts';
import type { Exception } from './exceptions.ts';

const RULE = 'unexplained-loss';

function accepting(nodes: string[] | null, more: Partial<Exception> = {}): Exception {
  return {
    id: '1',
    name: 'known',
    reason: 'bad NIC',
    owner: 'net',
    endsAt: null,
    rule: RULE,
    severity: 'critical',
    nodes,
    ...more,
  };
}

function cutOffWith(...exceptions: Exception[]): LiveCluster {
  const cluster = new LiveCluster('a', 'b', 'c', 'd', 'e');
  cluster.exceptions = exceptions;
  cluster.cutOff.add('b');
  cluster.run(30);
  return cluster;
}

const verdictOn = ({ state, diagnosis }: LiveCluster, node: string) =>
  gate({ state, diagnosis, upgrades: [], faults: [], since: state.at - 60_000, node }).verdict;

it('shows an accepted finding, and counts it for neither incidents, status nor gate', () => {
  const cluster = cutOffWith(accepting(['b']));
  expect(cluster.story).toEqual([]);
  expect(cluster.diagnosis).toMatchObject({
    status: 'healthy',
    findings: [{ rule: RULE, accepted: { name: 'known' } }],
  });
  expect([verdictOn(cluster, 'a'), verdictOn(cluster, 'b')]).toEqual(['clean', 'clean']);
});

it.each([
  ['another node', accepting(['c'])],
  ['another rule', accepting(null, { rule: 'dns-down' })],
  ['only a warning', accepting(null, { severity: 'warning' })],
])('alerts despite an exception for %s', (_, exception) => {
  const cluster = cutOffWith(exception);
  expect([cluster.story, cluster.diagnosis.status, verdictOn(cluster, 'a')]).toEqual([
    [`opened ${RULE}`],
    'broken',
    'cannot-tell',
  ]);
});

it('alerts when the fault spreads, until exceptions cover all of its nodes', () => {
  const cluster = cutOffWith(accepting(['b']));
  cluster.cutOff.add('c');
  cluster.run(1);
  expect(verdictOn(cluster, 'a')).toBe('cannot-tell');
  cluster.run(30);
  expect(cluster.open.map(({ finding }) => finding.nodes)).toEqual([['b', 'c']]);
  cluster.exceptions.push(accepting(['c']));
  cluster.run(120);
  expect([cluster.story, cluster.diagnosis.status]).toEqual([[`opened ${RULE}`, `resolved ${RULE}`], 'healthy']);
});

it('still sees another fault beside the accepted one', () => {
  const cluster = cutOffWith(accepting(['b']));
  cluster.machine('d').reporting = false;
  cluster.run(400);
  expect([cluster.story, cluster.diagnosis.status]).toEqual([['opened reporter-silent'], 'degraded']);
});

it('does not accept an outage of services everywhere along with one node that is cut off', () => {
  const cluster = cutOffWith(accepting(['b']));
  cluster.servicesFail = true;
  cluster.run(30);
  expect([cluster.story.length, cluster.diagnosis.status]).toEqual([1, 'broken']);
});
