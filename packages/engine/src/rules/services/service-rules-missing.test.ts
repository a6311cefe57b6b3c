import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE, editRules, textOf } from '../../testing/index.ts';

const ID = 'service-rules-missing';
const withoutDnsRule = () =>
  editRules(capture('host-gw'), 'pi-2', 'nat', 'KUBE-SERVICES', (rules) =>
    rules.filter((rule) => !rule.includes('10.43.0.10/')),
  ).fail({ from: 'pi-2', kind: 'dns' });

describe(ID, () => {
  it('names the service that the rules lack', () => {
    expect(withoutDnsRule().verdicts()).toEqual(['service-rules-missing: pi-2']);
    expect(textOf(withoutDnsRule().finding(ID))).toContain('kube-system/kube-dns');
  });

  it.each([
    ['host-gw', 'pi-2', 'iptables', '10.42.0.3', '10.42.0.77'],
    ['jumbo-nftables', 'rack-b', 'nftables', '10.244.0.3', '10.244.0.77'],
    ['calico-ipip-ipvs', 'os-2', 'ipvs', '10.233.75.3', '10.233.75.33'],
  ])('finds a dead endpoint in %s', (name, node, fact, alive, dead) => {
    const cluster = capture(name).edit(node, fact, (entries) =>
      JSON.parse(JSON.stringify(entries).replaceAll(alive, dead)),
    );

    expect(cluster.fail({ from: node, kind: 'dns' }).verdicts()).toEqual([`service-rules-missing: ${node}`]);
    expect(textOf(cluster.finding(ID))).toContain(dead);
  });

  it('finds a service that IPVS lacks', () => {
    const cluster = capture('calico-ipip-ipvs')
      .remove('os-2', 'ipvs', ({ port }) => port === 53)
      .fail({ from: 'os-2', kind: 'dns' });

    expect(cluster.verdicts()).toEqual(['service-rules-missing: os-2']);
  });

  it('reads a pasted firewall without any routes', () => {
    expect(withoutDnsRule().keepOnly(EVERY_NODE, 'iptables').verdicts()).toEqual(['service-rules-missing: pi-2']);
  });

  it('spares a service that has no endpoints', () => {
    expect(
      withoutDnsRule()
        .updateCluster('endpointSlices', ({ service }) => service === 'kube-dns', { endpoints: [] })
        .finding(ID),
    ).toBeUndefined();
  });

  it('says nothing without the rules', () => {
    expect(withoutDnsRule().drop('pi-2', 'iptables').finding(ID)).toBeUndefined();
  });
});
