import { describe, expect, it } from 'vitest';
import { diagnose } from '../../index.ts';
import { capture, EVERY_NODE, MINUTES, NOW, TO_PODS } from '../../testing/index.ts';

const live = () => capture('host-gw').live();
const newNode = { name: 'extra', ready: true, internalIps: [], externalIps: [], podCidrs: [], versions: {} };
const reporters = (nodeSelector) => ({
  namespace: 'podpath',
  name: 'podpath-node',
  labels: { 'app.kubernetes.io/name': 'podpath-node' },
  nodeSelector,
  containers: [],
});

describe('reporter-silent', () => {
  it('fires for a Ready node after five minutes, and not before', () => {
    expect(
      live()
        .silentFor('pi-2', 5 * MINUTES)
        .verdicts(),
    ).toEqual(['reporter-silent: pi-2']);
    expect(
      live()
        .silentFor('pi-2', 4 * MINUTES)
        .verdicts(),
    ).toEqual([]);
  });

  it('takes in the probes towards a probe pod that went with the reporter', () => {
    const cluster = live()
      .silentFor('pi-2', 6 * MINUTES)
      .fail({ to: 'pi-2', kind: TO_PODS });

    expect(cluster.verdicts()).toEqual(['reporter-silent: pi-2']);
  });

  it('is one finding for a whole cluster, once its last source has been silent long enough', () => {
    const cluster = live().silentFor(EVERY_NODE, 6 * MINUTES);

    expect(cluster.clusterSilentFor(4.5 * MINUTES).verdicts()).toEqual([]);
    expect(cluster.clusterSilentFor(5 * MINUTES).verdicts()).toEqual(['reporter-silent']);
  });

  it('names the cluster reporter when only that has stopped', () => {
    expect(
      live()
        .clusterSilentFor(6 * MINUTES)
        .finding('reporter-silent').summary,
    ).toContain('cluster reporter');
  });

  it('fires for a probe pod that has not run for five minutes', () => {
    const cluster = live().set('pi-2', 'probe', [{ running: false, podAddresses: [], hostPort: 9787 }]);

    expect(cluster.unchangedFor('pi-2', 'probe', 1 * MINUTES).verdicts()).toEqual([]);
    expect(cluster.unchangedFor('pi-2', 'probe', 6 * MINUTES).verdicts()).toEqual(['reporter-silent: pi-2']);
    const { findings } = diagnose({ ...cluster.state(), ingestUpSince: NOW - 1000 });
    expect(findings.map(({ rule }) => rule)).toEqual(['reporter-silent']);
  });

  it('fires for a node that the chart selects and that has never reported', () => {
    const cluster = live().addToCluster('nodes', { ...newNode, os: 'windows' });
    cluster.addToCluster('daemonSets', reporters({ 'kubernetes.io/os': 'windows' }));

    expect(cluster.verdicts()).toEqual(['reporter-silent: extra']);
  });

  it.each([
    ['Fargate', { labels: { 'eks.amazonaws.com/compute-type': 'fargate' } }, {}],
    ['virtual-kubelet', { taints: ['virtual-kubelet.io/provider'] }, {}],
    ['Windows', { os: 'windows' }, { 'kubernetes.io/os': 'linux' }],
    ['another pool', {}, { 'example.com/monitored': 'true' }],
  ])('spares a node that the chart leaves out: %s', (_, node, selector) => {
    const cluster = live().addToCluster('nodes', { ...newNode, ...node });

    expect(cluster.addToCluster('daemonSets', reporters(selector)).verdicts()).toEqual([]);
  });

  it("does not count the service's own outage", () => {
    const state = live()
      .silentFor(EVERY_NODE, 60 * MINUTES)
      .clusterSilentFor(60 * MINUTES)
      .state();

    expect(diagnose({ ...state, ingestUpSince: NOW - MINUTES }).findings).toEqual([]);
  });

  it('never fires for a capture, however old or incomplete', () => {
    const cluster = capture('host-gw')
      .silentFor(EVERY_NODE, 60 * MINUTES)
      .addToCluster('nodes', newNode);

    expect(cluster.verdicts()).toEqual([]);
  });
});
