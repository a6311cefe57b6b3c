import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, MINUTES } from '../../testing/index.ts';

const deadMachine = () => capture('host-gw').kubeNode('pi-3', { ready: false }).fail({ to: 'pi-3' });

describe('node-down', () => {
  it('is the one warning for a machine that stays dead, and takes in the probes towards it', () => {
    const cluster = deadMachine()
      .live()
      .silentFor('pi-3', 6 * MINUTES);

    expect(cluster.alarms()).toMatchObject([
      { rule: 'node-down', nodes: ['pi-3'], severity: 'warning', confidence: 'confirmed' },
    ]);
    expect(commandsOf(cluster.finding('node-down'), 'now')).toBe('');
  });

  it('works in a capture that has nothing from the node', () => {
    const cluster = deadMachine();
    cluster.nodes.delete('pi-3');

    expect(cluster.verdicts()).toEqual(['node-down: pi-3']);
  });

  it('is likely when the cluster reporter died with the machine', () => {
    const cluster = capture('host-gw').fail({ to: 'pi-3' }).live();
    cluster.silentFor('pi-3', 6 * MINUTES).clusterSilentFor(4 * MINUTES);

    expect(cluster.alarms()).toMatchObject([{ rule: 'node-down', confidence: 'likely' }]);
  });

  it('waits for as long as a reboot takes', () => {
    expect(
      deadMachine()
        .live()
        .silentFor('pi-3', 3 * MINUTES)
        .finding('node-down'),
    ).toBeUndefined();
  });

  it('spares a NotReady node that probes still reach', () => {
    const cluster = deadMachine().pass({ to: 'pi-3', kind: 'host' }).live();

    expect(cluster.silentFor('pi-3', 6 * MINUTES).finding('node-down')).toBeUndefined();
  });

  it('blames no machine when the whole cluster is silent', () => {
    const cluster = deadMachine()
      .live()
      .silentFor(EVERY_NODE, 6 * MINUTES);

    expect(cluster.clusterSilentFor(6 * MINUTES).verdicts()).toEqual(['reporter-silent']);
  });

  it('says nothing in a capture without the Node objects', () => {
    const cluster = deadMachine().dropFromCluster();
    cluster.nodes.delete('pi-3');

    expect(cluster.finding('node-down')).toBeUndefined();
  });
});
