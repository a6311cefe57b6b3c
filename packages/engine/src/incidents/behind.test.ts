// Faults that an earlier state of the cluster could hide.
import { expect, it } from 'vitest';
import { capture, EVERY_NODE } from '../testing/index.ts';
import { LiveCluster } from '../testing/live-cluster.ts';
import { evaluate } from './evaluate.ts';

it('opens an incident for services that fail while a node lies dead', () => {
  const cluster = new LiveCluster('a', 'b', 'c', 'd');
  cluster.powerOff('d');
  cluster.machine('d').ready = false;
  cluster.run(400);
  expect(cluster.story).toEqual(['opened node-down']);
  cluster.servicesFail = true;
  cluster.run(10);
  expect(cluster.story).toEqual(['opened node-down', 'opened unexplained-loss']);
});

it('does not take egress for filtered when it passed before every node rebooted', () => {
  const { memory } = evaluate({ state: capture('host-gw').live().state(), open: [] });
  const state = capture('host-gw')
    .live()
    .update(EVERY_NODE, 'probes', ({ kind }) => kind === 'egress', { result: 'fail', neverPassed: true })
    .state();

  expect(evaluate({ state, open: [] }).diagnosis.status).toBe('healthy');
  expect(evaluate({ state, open: [], memory: JSON.parse(JSON.stringify(memory)) }).diagnosis.status).toBe('unknown');
});
