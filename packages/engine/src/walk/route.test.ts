import { describe, expect, it } from 'vitest';
import { capture } from '../testing/index.ts';
import { across, flannel, podToPod, table, withRules } from './testing/walks.ts';

describe('routing', () => {
  it('names the policy rule and the route that reject a packet', () => {
    const scenario = flannel()
      .add('kube-1', 'rules', { priority: 50, action: 'lookup', table: '52', to: '10.244.0.0/16' })
      .add('kube-1', 'routes', { destination: '10.244.1.0/24', table: '52', type: 'prohibit' });
    expect(across(scenario).drop).toMatchObject({
      reason: 'route-rejects',
      type: 'prohibit',
      rule: { priority: 50 },
      route: { table: '52' },
    });
  });

  it('cannot say where a table leads that was not collected', () => {
    const scenario = flannel()
      .remove('kube-1', 'routes', ({ table }) => table)
      .add('kube-1', 'rules', { priority: 50, action: 'lookup', table: '52' });
    expect(across(scenario)).toMatchObject({
      outcome: 'unknown',
      completed: true,
      notChecked: [{ node: 'kube-1', fact: 'routes' }],
    });
  });

  it('does not take a pod packet that goes bare to the gateway for delivered', () => {
    const result = across(flannel().remove('kube-1', 'routes', ({ device }) => device === 'flannel.1'));
    expect(result).toMatchObject({
      outcome: 'unknown',
      completed: false,
      crossings: [{ device: 'eth0', tunnels: [] }],
    });
  });

  it("sees a local bridge take a peer's range", () => {
    const scenario = flannel()
      .add('kube-1', 'routes', { destination: '10.244.1.0/25', device: 'docker0' })
      .update('kube-1', 'links', ({ name }) => name === 'docker0', { up: true, state: 'UP' });
    expect(across(scenario).drop).toMatchObject({
      reason: 'misrouted',
      expectedNode: 'kube-2',
      via: { device: 'docker0' },
    });
  });

  it('names the setting by which the reverse-path filter is strict', () => {
    const scenario = flannel()
      .add('kube-2', 'routes', { destination: '10.244.0.0/25', gateway: '192.168.8.11', device: 'eth0' })
      .sysctl('kube-2', 'net.ipv4.conf.flannel/1.rp_filter', '1');
    expect(across(scenario).drop).toMatchObject({
      reason: 'rp-filter',
      sysctl: 'net.ipv4.conf.flannel/1.rp_filter',
      returnDevice: 'eth0',
    });
    expect(across(scenario.sysctl('kube-2', 'net.ipv4.conf.all.rp_filter', '2')).outcome).toBe('delivered');
  });

  it("sends an AWS pod's packets by its interface's table, and its way out by the first", () => {
    const node = 'ip-10-60-21-96.eu-west-1.compute.internal';
    const from = { kind: 'pod', node, address: '10.60.30.77' } as const;
    const fromSecondEni = (flow) =>
      podToPod(capture('aws-vpc-pasted'), node, 'ip-10-60-3-41.eu-west-1.compute.internal', { from, ...flow });
    expect(fromSecondEni({}).crossings[0].via).toMatchObject({ table: '2', device: 'ens6', rule: { priority: 1536 } });
    const outward = fromSecondEni({ to: { kind: 'outside', address: '203.0.113.9' } });
    expect(outward).toMatchObject({
      completed: true,
      exit: { device: 'ens5', source: '10.60.21.96', translated: true },
    });
  });
});

describe('the outside', () => {
  const outward = { to: { kind: 'outside', address: '203.0.113.9' } } as const;

  it('says with which source a packet leaves', () => {
    expect(across(flannel(), outward)).toMatchObject({
      outcome: 'delivered',
      exit: { source: '192.168.8.11', translated: true },
    });
    expect(across(flannel().set('kube-1', 'iptables', []), outward)).toMatchObject({
      outcome: 'unknown',
      exit: { source: '10.244.0.2', translated: false },
    });
  });

  it('comes in by a node port, and goes back the same way', () => {
    const iptables = table(
      'nat',
      `
      -A PREROUTING -p tcp -m addrtype --dst-type LOCAL -m tcp --dport 30080 -j DNAT --to-destination 10.244.1.2:80
      -A POSTROUTING -o flannel.1 -j MASQUERADE`,
    );
    const flow = {
      from: outward.to,
      to: { kind: 'host', node: 'kube-1', address: '192.168.8.11' },
      port: 30080,
    } as const;
    const { outcome, crossings } = across(withRules('docker-forward-policy-harmless', 'kube-1', { iptables }), flow);
    expect(outcome).toBe('delivered');
    expect(crossings.map(({ to }) => to)).toEqual(['kube-2', 'kube-1', undefined]);
  });
});
