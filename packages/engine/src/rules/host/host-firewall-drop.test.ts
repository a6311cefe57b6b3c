import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff, EVERY_NODE, editRules } from '../../testing/index.ts';

const ID = 'host-firewall-drop';
const healthy = () => capture('docker-forward-policy-harmless');
const blockingTunnel = (rule = '-p udp -m udp --dport 8472 -j DROP') =>
  cutOff(
    editRules(healthy(), 'kube-2', 'filter', 'INPUT', (rules) => [rule, ...rules]),
    'kube-2',
  );
const nftChain = (table, rules, policy) => ({
  kind: 'chain',
  family: 'inet',
  table,
  name: 'input',
  hook: { type: 'filter', hook: 'input', priority: 10, policy },
  rules,
});
const now = (cluster) => commandsOf(cluster.finding(ID), 'now');

describe(ID, () => {
  it("appends accept rules before Docker's policy", () => {
    expect(now(capture('docker-forward-policy'))).toBe(
      'iptables -t filter -A FORWARD -s 10.244.0.0/16 -j ACCEPT\niptables -t filter -A FORWARD -d 10.244.0.0/16 -j ACCEPT',
    );
  });

  it("opens the tunnel's port to the nodes' subnet, just before the rule", () => {
    expect(blockingTunnel().verdicts()).toEqual(['host-firewall-drop: kube-2']);
    expect(now(blockingTunnel())).toBe('iptables -t filter -I INPUT 1 -s 192.168.8.0/24 -p udp --dport 8472 -j ACCEPT');
  });

  it("speaks ufw's syntax, and allows forwarding too", () => {
    const cluster = blockingTunnel('-j ufw-user-input').add('kube-2', 'iptables', {
      table: 'filter',
      name: 'ufw-user-input',
      rules: ['-p udp -j DROP'],
    });

    expect(now(cluster)).toContain('ufw prepend allow proto udp from 192.168.8.0/24 to any port 8472');
    expect(now(cluster)).toContain('ufw route prepend allow from 10.244.0.0/16 to any');
  });

  it.each([
    ['filter', 'nft add rule inet filter input ip saddr 192.168.8.0/24 meta l4proto udp th dport 8472 accept'],
    ['firewalld', 'firewall-cmd --zone=trusted --add-source=10.244.0.0/16'],
  ])('speaks the syntax of the nftables table %s', (table, command) => {
    const cluster = healthy().add(
      'kube-2',
      'nftables',
      nftChain(table, ['ct state established,related accept', 'tcp dport 1-65535 accept'], 'drop'),
    );

    expect(cutOff(cluster, 'kube-2').verdicts()).toEqual(['host-firewall-drop: kube-2']);
    expect(now(cluster)).toContain(command);
  });

  it('reads a pasted firewall without any routes', () => {
    expect(capture('docker-forward-policy').keepOnly(EVERY_NODE, 'iptables').verdicts()).toEqual([
      'host-firewall-drop: kube-2',
    ]);
    expect(blockingTunnel().keepOnly(EVERY_NODE, 'iptables').alarms()).toMatchObject([
      { rule: ID, nodes: ['kube-2'], confidence: 'likely' },
    ]);
  });

  it('reads the tables of a capture without probes', () => {
    expect(capture('docker-forward-policy').withoutProbes().alarms()).toMatchObject([
      { rule: ID, nodes: ['kube-2'], confidence: 'likely' },
    ]);
  });

  it('keeps a second fault apart', () => {
    const cluster = cutOff(
      capture('docker-forward-policy')
        .sysctl('kube-3', 'net.ipv4.conf.flannel/1.forwarding', '0')
        .sysctl('kube-3', 'net.ipv4.ip_forward', '0'),
      'kube-3',
    );

    expect(cluster.verdicts().sort()).toEqual(['forwarding-off: kube-3', 'host-firewall-drop: kube-2']);
  });

  it('yields to passing probes, and to failing host probes alone', () => {
    expect(capture('docker-forward-policy').pass({}).fail({ kind: 'host', to: 'kube-2' }).verdicts()).toEqual([]);
  });

  it('says nothing without the rules', () => {
    expect(capture('docker-forward-policy').drop(EVERY_NODE, 'iptables').finding(ID)).toBeUndefined();
  });

  it('stands beside lost routes on the same node, when it drops the tunnel', () => {
    const cluster = editRules(capture('routes-lost'), 'worker-1', 'filter', 'INPUT', () => [
      '-p udp -m udp --dport 8472 -j DROP',
    ]);

    expect(cluster.verdicts()).toEqual(['peer-entry-missing: worker-1', 'host-firewall-drop: worker-1']);
  });

  it('takes both directions of an IPIP tunnel that a stateful firewall drops', () => {
    const rules = ['-m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT', '-p 4 -j DROP'];
    const cluster = editRules(capture('calico-ipip-ipvs'), 'os-2', 'filter', 'INPUT', () => rules);

    expect(cutOff(cluster, 'os-2').verdicts()).toEqual(['host-firewall-drop: os-2']);
  });

  it("opens a shared drop chain's caller, after what it refuses on purpose, and names the price", () => {
    const rules = ['-s 203.0.113.9/32 -j REFUSE', '-p tcp -j ACCEPT', '-j REFUSE'];
    const shared = { table: 'filter', name: 'REFUSE', rules: ['-j LOG', '-j DROP'] };
    const cluster = cutOff(
      editRules(healthy().add('kube-2', 'iptables', shared), 'kube-2', 'filter', 'INPUT', () => rules),
      'kube-2',
    );

    expect(now(cluster)).toContain('-I INPUT 3 -s 192.168.8.0/24 -p udp --dport 8472 -j ACCEPT');
    expect(now(cluster)).not.toContain('REFUSE');
    expect(JSON.stringify(cluster.finding(ID).fix)).toContain('an opening in the firewall');
  });
});
