import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE } from '../../testing/index.ts';

const RULE = 'probes-filtered';
const withoutPing = () => capture('calico-vxlan').fail({ kind: 'pod-icmp' });

describe(RULE, () => {
  it('mentions traffic that fails everywhere, and leaves the cluster healthy', () => {
    expect(withoutPing().diagnose()).toMatchObject({
      status: 'healthy',
      findings: expect.arrayContaining([expect.objectContaining({ rule: RULE, severity: 'info' })]),
    });
  });

  it('takes large datagrams to be filtered with all UDP', () => {
    const scenario = capture('kubelets-flannel').fail({ kind: ['pod-udp', 'pod-large'], crossing: true });
    expect(scenario.verdicts()).toEqual([]);
    expect(scenario.finding(RULE)?.summary).toMatch(/(?=.*UDP between pods)(?=.*large packets)/);
  });

  it.each(['pod-udp', 'pod-icmp', 'egress', 'dns-upstream'])('is a fault when %s fails on one node only', (kind) => {
    const scenario = capture('kubelets-flannel').fail({ kind, from: 'node-2' });
    expect(scenario.verdicts()).toHaveLength(1);
    expect(scenario.finding(RULE)).toBeUndefined();
  });

  it('is a fault in a live cluster unless it has never passed anywhere', () => {
    const live = (nodes) =>
      withoutPing()
        .live()
        .update(nodes, 'probes', ({ kind }) => kind === 'pod-icmp', { neverPassed: true });
    expect(live(EVERY_NODE).verdicts()).toEqual([]);
    expect(live(['node1', 'node2']).verdicts()).toEqual([expect.stringMatching(/^unexplained-loss/)]);
  });

  it('leaves the failures to a rule that explains them', () => {
    expect(capture('masquerade-chain-empty').finding(RULE)).toBeUndefined();
  });
});
