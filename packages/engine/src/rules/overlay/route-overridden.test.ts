import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff, EVERY_NODE, TO_PODS } from '../../testing/index.ts';

const ID = 'route-overridden';
const healthy = () => capture('docker-forward-policy-harmless');
const withTailscale = (destination) =>
  healthy()
    .add('kube-2', 'rules', { priority: 5270, action: 'lookup', table: '52' })
    .add('kube-2', 'routes', { destination, device: 'tailscale0', table: '52' });
const betweenTwo = (cluster) =>
  cluster.fail({ from: 'kube-2', to: 'kube-3', kind: TO_PODS }, { from: 'kube-3', to: 'kube-2', kind: TO_PODS });

describe(ID, () => {
  it("gets round a VPN's table, and names its owner", () => {
    const cluster = cutOff(withTailscale('10.0.0.0/8'), 'kube-2');

    expect(cluster.verdicts()).toEqual(['route-overridden: kube-2']);
    expect(cluster.finding(ID).summary).toContain('Tailscale');
    expect(commandsOf(cluster.finding(ID), 'now')).toBe('ip -4 rule add priority 5269 to 10.244.0.0/16 lookup main');
  });

  it.each([
    [
      { destination: '10.244.2.0/25', gateway: '192.168.8.1', device: 'eth0' },
      '10.244.2.0/25 via 192.168.8.1 dev eth0',
    ],
    [{ destination: '10.244.2.0/28', type: 'blackhole' }, 'blackhole 10.244.2.0/28'],
  ])('removes a narrower route: %j', (route, words) => {
    const cluster = betweenTwo(healthy().add('kube-2', 'routes', route));

    expect(cluster.verdicts()).toEqual(['route-overridden: kube-2']);
    expect(commandsOf(cluster.finding(ID), 'now')).toBe(`ip -4 route del ${words}`);
  });

  it('is likely for a rule whose table was not pasted', () => {
    const cluster = healthy()
      .remove('kube-2', 'routes', (route) => route.table)
      .add('kube-2', 'rules', { priority: 100, action: 'lookup', table: '7', to: '10.0.0.0/8' });

    expect(cutOff(cluster, 'kube-2').alarms()).toMatchObject([{ rule: ID, nodes: ['kube-2'], confidence: 'likely' }]);
  });

  it('puts back the rules of an AWS pod', () => {
    expect(commandsOf(capture('aws-vpc-rule-lost-pasted').finding(ID), 'now')).toContain(
      'ip rule add priority 1536 from 172.28.17.74 lookup 2',
    );
  });

  it('spares a VPN that routes only its own range', () => {
    expect(cutOff(withTailscale('100.64.0.0/10'), 'kube-2').finding(ID)).toBeUndefined();
  });

  it('spares an AWS pod of the primary interface that a security group shuts off', () => {
    const cluster = capture('aws-vpc-pasted').fail({ to: 'ip-10-60-21-96.eu-west-1.compute.internal', kind: TO_PODS });

    expect(cluster.finding(ID)).toBeUndefined();
  });

  it('says nothing without the policy rules', () => {
    expect(capture('aws-vpc-rule-lost-pasted').drop(EVERY_NODE, 'rules').finding(ID)).toBeUndefined();
  });
});
