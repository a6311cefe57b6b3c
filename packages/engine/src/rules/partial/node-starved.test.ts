import { expect, it } from 'vitest';
import { mesh } from '../../testing/lossy-network.ts';

const ID = 'node-starved';

it('says that a node is starved, by its own word or by what it tells its peers, and raises no alarm', () => {
  const cluster = mesh(4)
    .add('n1', 'starved', { lateMillis: 400, cpuPressure: 85 })
    .add('n0', 'counts', { kind: 'pod', to: 'n3', sent: 100, lost: 30, peerIsStarved: true });

  expect(cluster.finding(ID)).toMatchObject({ severity: 'info', nodes: ['n1', 'n3'] });
  expect(cluster.verdicts()).toEqual([]);
});

it('is quiet while probes run on time', () => expect(mesh(4).finding(ID)).toBeUndefined());
