import { describe, expect, it } from 'vitest';
import { commandsOf, EVERY_NODE } from '../../testing/index.ts';
import { DNS_PODS, DNS_SERVICE, mesh } from '../../testing/lossy-network.ts';

const ID = 'dns-degraded';
const server = (index, figures) => {
  const { node: to, address } = DNS_PODS[index];
  return { kind: 'dns-direct', to, address, sent: 100, lost: 0, ...figures };
};
const lookUps = (kind, lost, address = DNS_SERVICE) => ({ kind, address, sent: 100, lost });
const counting = (nodes, ...counts) => mesh(5).add(nodes, 'counts', ...counts);

describe(ID, () => {
  it('names the one pod that drops queries, and not the service in front of it', () => {
    const cluster = counting(EVERY_NODE, server(0), server(1, { lost: 30 }), lookUps('dns', 15));

    expect(cluster.verdicts()).toEqual([`${ID}: n2`]);
    expect(cluster.finding(ID).summary).toBe('30% of the look-ups at the DNS pod kube-system/coredns-2 on n2 fail.');
    expect(commandsOf(cluster.finding(ID))).toContain('logs pod/coredns-2');
  });

  it('names a pod that has become slow', () => {
    const cluster = counting(EVERY_NODE, server(0, { rttMicros: 300_000, usualRttMicros: 900 }), server(1));

    expect(cluster.finding(ID)).toMatchObject({ severity: 'warning', nodes: ['n1'] });
    expect(cluster.finding(ID).summary).toContain('take 300 ms, where 0.9 ms is usual');
  });

  it('names the node that has trouble with every server, and the race that its counter shows', () => {
    const cluster = counting('n4', server(0, { lost: 20 }), server(1, { lost: 20 }), lookUps('dns', 20));
    cluster.add('n4', 'counters', { source: 'conntrack', name: 'drop', grewBy: 700, seconds: 60 });
    cluster.add('n4', 'counters', { source: 'conntrack', name: 'insert_failed', grewBy: 700, seconds: 60 });

    expect(cluster.verdicts()).toEqual([`${ID}: n4`]);
    expect(cluster.finding(ID)).toMatchObject({ confidence: 'confirmed', summary: expect.stringContaining('race') });
  });

  it("names a node's cache when the servers behind it answer", () => {
    const cluster = counting('n3', server(0), server(1), lookUps('dns', 25, '169.254.20.10'));

    expect(cluster.finding(ID).summary).toBe('25% of the look-ups at the node-local cache on n3 fail.');
  });

  it('names the upstream when only outside names fail', () => {
    const cluster = counting(EVERY_NODE, server(0), lookUps('dns', 0), lookUps('dns-upstream', 10));

    expect(cluster.finding(ID).summary).toBe('10% of the look-ups of outside names fail.');
    expect(cluster.settling('n4').finding(ID).severity).toBe('warning');
  });

  it('is quiet for a few lost queries, and for a pod that has been replaced', () => {
    expect(counting('n0', server(1, { lost: 2 })).verdicts()).toEqual([]);
    expect(counting(EVERY_NODE, server(1, { lost: 30, address: '10.244.2.9' })).verdicts()).toEqual([]);
  });
});
