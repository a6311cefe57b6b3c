import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';

const ID = 'masquerade-missing';
const emptyChain = () => capture('masquerade-chain-empty');

describe(ID, () => {
  it('adds the rule, and cites the version that brought the fault', () => {
    const finding = emptyChain().finding(ID);

    expect(commandsOf(finding, 'now')).toBe(
      'iptables -t nat -A POSTROUTING -s 10.42.0.0/16 ! -d 10.42.0.0/16 -j MASQUERADE',
    );
    expect(textOf(finding)).toContain('v1.25.7+k3s1');
  });

  it('takes in outside names, since CoreDNS is a pod too', () => {
    const cluster = emptyChain().probe(EVERY_NODE, 'dns-upstream', 'fail').live();

    expect(cluster.verdicts()).toEqual(['masquerade-missing: c7-1, c7-2']);
  });

  it("names Calico's pool from its setting alone", () => {
    const cluster = capture('calico-vxlan').drop(EVERY_NODE, 'iptables').fail({ kind: 'egress' });
    cluster.editCluster('cniResources', (all) =>
      all.map((one) => ({ ...one, spec: { ...one.spec, natOutgoing: false } })),
    );

    expect(commandsOf(cluster.finding(ID), 'lasting')).toContain('ippool/default-pool');
  });

  it('reads a pasted firewall without any routes', () => {
    expect(emptyChain().keepOnly(EVERY_NODE, 'iptables').verdicts()).toEqual(['masquerade-missing: c7-1, c7-2']);
  });

  it.each(['host-gw', 'calico-vxlan', 'cilium-vxlan-pasted', 'aws-vpc-pasted'])(
    'spares egress that something else filters: %s',
    (name) => {
      expect(capture(name).fail({ kind: 'egress' }).verdicts()).toEqual([]);
    },
  );

  it('leaves it to the version without the rules', () => {
    expect(emptyChain().drop(EVERY_NODE, 'iptables').verdicts()).toEqual(['known-bad-version: c7-1, c7-2']);
  });

  it.each([
    [[], 'no OutBoundNAT policy'],
    [[['0.0.0.0/0']], 'remove 0.0.0.0/0 from the ExceptionList'],
  ])('reads the NAT exceptions %j of Windows endpoints', (natExceptions, words) => {
    const cluster = capture('windows').fail({ kind: 'egress' });
    expect(cluster.verdicts()).toEqual([]);

    cluster.update('win-1', 'hnsEndpoints', ({ remote }) => !remote, { natExceptions });
    expect(cluster.verdicts()).toEqual(['masquerade-missing: win-1']);
    expect(textOf(cluster.finding('masquerade-missing'))).toContain(words);
  });
});
