import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff, editRules } from '../../testing/index.ts';

const ID = 'iptables-backend-split';
const withLegacy = (policy) =>
  capture('host-gw').set('pi-2', 'iptablesLegacy', [{ table: 'filter', name: 'FORWARD', policy, rules: [] }]);

describe(ID, () => {
  it('names the backend to keep, and allows the traffic in the other', () => {
    const cluster = cutOff(withLegacy('DROP'), 'pi-2');

    expect(cluster.verdicts()).toEqual(['iptables-backend-split: pi-2']);
    expect(commandsOf(cluster.finding(ID), 'now')).toContain(
      'iptables-legacy -t filter -A FORWARD -s 10.42.0.0/16 -j ACCEPT',
    );
    expect(commandsOf(cluster.finding(ID), 'lasting')).toContain('/usr/sbin/iptables-nft');
  });

  it('also fires when the cluster is the one that uses legacy', () => {
    const cluster = withLegacy('DROP');
    const [nft, legacy] = [cluster.entries('pi-2', 'iptables'), cluster.entries('pi-2', 'iptablesLegacy')];
    cluster.set('pi-2', 'iptables', legacy).set('pi-2', 'iptablesLegacy', nft);

    expect(commandsOf(cutOff(cluster, 'pi-2').finding(ID), 'now')).toContain('iptables-nft -t filter');
  });

  it('finds old service rules that lead to dead pods', () => {
    const cluster = capture('host-gw').fail({ from: 'pi-2', kind: 'dns' });
    cluster.set(
      'pi-2',
      'iptablesLegacy',
      JSON.parse(JSON.stringify(cluster.entries('pi-2', 'iptables')).replaceAll('10.42.0.3', '10.42.0.77')),
    );

    expect(cluster.verdicts()).toEqual(['iptables-backend-split: pi-2']);
  });

  it('spares tables that drop nothing', () => {
    expect(cutOff(withLegacy('ACCEPT'), 'pi-2').finding(ID)).toBeUndefined();
  });

  it('says nothing without the other backend', () => {
    expect(cutOff(withLegacy('DROP'), 'pi-2').drop('pi-2', 'iptablesLegacy').finding(ID)).toBeUndefined();
  });

  describe("with a CNI's rules in both backends", () => {
    const NODES = ['kube-1', 'kube-2', 'kube-3'];
    const split = () => capture('canal-felix-wrong-backend-edited');
    const isCalico = ({ name }) => name.startsWith('cali-');
    const withCopies = (choose) => {
      const cluster = split();
      for (const node of NODES) {
        const [old, live] = ['iptables', 'iptablesLegacy'].map((fact) => cluster.entries(node, fact).filter(isCalico));
        const [nft, legacy] = choose(old, live);
        cluster.remove(node, 'iptables', isCalico).add(node, 'iptables', ...nft);
        cluster.remove(node, 'iptablesLegacy', isCalico).add(node, 'iptablesLegacy', ...legacy);
      }
      return cluster;
    };

    it('unhooks the old copy, and accepts nothing', () => {
      const now = commandsOf(split().finding(ID), 'now');

      expect(now).toContain('iptables-nft -t filter -D FORWARD');
      expect(now).not.toMatch(/ACCEPT|legacy/);
    });

    it('tells the old copy by the pods that it knows, in either backend', () => {
      const cluster = withCopies((old, live) => [live, old]);

      expect(cluster.alarms()).toMatchObject([{ rule: ID }]);
      expect(commandsOf(cluster.finding(ID), 'now')).toContain('iptables-legacy -t filter -D FORWARD');
    });

    it('leaves a drop that both copies make to the policy', () => {
      expect(withCopies((old) => [old, old]).finding(ID)).toBeUndefined();
    });

    it('only suspects a CNI apart from kube-proxy, and only while services fail', () => {
      const apart = () =>
        NODES.reduce(
          (cluster, node) =>
            editRules(
              editRules(cluster, node, 'filter', 'INPUT', () => []),
              node,
              'filter',
              'FORWARD',
              () => [],
            ),
          split(),
        ).pass({});

      expect(apart().finding(ID)).toBeUndefined();
      expect(apart().fail({ from: 'kube-2', kind: 'service' }).finding(ID)).toMatchObject({
        confidence: 'likely',
        nodes: ['kube-2'],
      });
    });
  });
});
