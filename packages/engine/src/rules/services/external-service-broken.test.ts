import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE } from '../../testing/index.ts';

const ID = 'external-service-broken';
const closedPort = () =>
  capture('host-gw').probe(['pi-1', 'pi-3'], 'nodeport', 'fail', { to: 'pi-2', address: '192.168.100.12' });

describe(ID, () => {
  it('blames the node whose port does not answer, and takes in the balancer', () => {
    expect(closedPort().probe('pi-1', 'load-balancer', 'fail').verdicts()).toEqual(['external-service-broken: pi-2']);
  });

  it('names a balancer that fails alone', () => {
    const cluster = capture('host-gw').probe(EVERY_NODE, 'load-balancer', 'fail', { address: '192.168.100.200' });

    expect(cluster.verdicts()).toEqual([ID]);
    expect(cluster.finding(ID).summary).toContain('192.168.100.200');
  });

  it('leaves a node port to kube-proxy when that is down', () => {
    expect(capture('kube-proxy-crashed').probe('w1', 'nodeport', 'fail', { to: 'w2' }).verdicts()).toEqual([
      'kube-proxy-down: w2',
    ]);
  });

  it('says nothing without such probes', () => {
    expect(closedPort().withoutProbes({ kind: 'nodeport' }).finding(ID)).toBeUndefined();
  });
});
