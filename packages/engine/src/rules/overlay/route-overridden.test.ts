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

  it('restarts no pod, and asks which interface holds the addresses of the others', () => {
    const commands = commandsOf(capture('aws-vpc-rule-lost-pasted').finding(ID), 'now');

    expect(commands).toContain('Values=172.28.22.31,172.28.29.148 ');
    expect(JSON.stringify(capture('aws-vpc-rule-lost-pasted').finding(ID).fix)).not.toMatch(/delete pod|drain/);
  });

  describe('with the rule for table local gone', () => {
    const isLocal = ({ table }) => table === 'local';
    const bereft = () =>
      capture('cilium-real').update(EVERY_NODE, 'rules', isLocal, { priority: 100 }).remove('node-2', 'rules', isLocal);
    const mute = () => bereft().drop('node-2', 'probes');

    it("goes by the peers' failures, and puts the rule where they have it", () => {
      const cluster = mute().fail({ to: 'node-2' });

      expect(cluster.alarms()).toMatchObject([{ rule: ID, nodes: ['node-2'], confidence: 'confirmed' }]);
      expect(commandsOf(cluster.finding(ID), 'now')).toBe('ip -4 rule add priority 100 lookup local');
    });

    it('goes by host probes alone, or by NotReady alone', () => {
      expect(mute().fail({ to: 'node-2', kind: 'host' }).verdicts()).toEqual([`${ID}: node-2`]);
      const notReady = mute().withoutProbes({ to: 'node-2' }).kubeNode('node-2', { ready: false });
      expect(notReady.verdicts()).toEqual([`${ID}: node-2`]);
    });

    it('is likely where nothing was tried, and overruled where the host answers', () => {
      expect(bereft().withoutProbes().alarms()).toMatchObject([{ rule: ID, confidence: 'likely' }]);
      expect(bereft().finding(ID)).toBeUndefined();
    });

    it('is the likely reason why a node fell silent, if its last report shows it', () => {
      const silent = bereft().live().fail({ to: 'node-2' }).kubeNode('node-2', { ready: false });
      const finding = silent.silentFor('node-2', 600_000).finding('node-down');

      expect(JSON.stringify(finding.evidence)).toContain('table local. That is the likely reason');
      expect(commandsOf(finding, 'now')).toBe('ip -4 rule add priority 100 lookup local');
    });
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
