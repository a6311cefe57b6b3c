import { describe, expect, it } from 'vitest';
import { capture, cutOff, withPodStatus, withStuckPod } from '../../testing/index.ts';

const ID = 'cni-agent-down';
const healthy = () => capture('docker-forward-policy-harmless');
const crashing = () => withPodStatus(healthy(), 'kube-flannel', 'CrashLoopBackOff', 'kube-2');
const withoutTunnel = (cluster) =>
  cutOff(
    cluster
      .remove('kube-2', 'links', ({ name }) => name === 'flannel.1')
      .remove('kube-2', 'sockets', ({ port }) => port === 8472)
      .remove('kube-2', 'routes', ({ device }) => device === 'flannel.1'),
    'kube-2',
  );

describe(ID, () => {
  it('is a warning while what the agent wrote still carries traffic', () => {
    expect(crashing().alarms()).toMatchObject([{ rule: ID, nodes: ['kube-2'], severity: 'warning' }]);
  });

  it('is the one cause of a missing tunnel and of stuck pods', () => {
    const cluster = withStuckPod(withoutTunnel(crashing()), 'kube-2', 'web', 'plugin type="flannel" failed');

    expect(cluster.alarms()).toMatchObject([{ rule: ID, nodes: ['kube-2'], severity: 'critical' }]);
  });

  it('fires for an absent agent', () => {
    const cluster = healthy().removeFromCluster(
      'pods',
      ({ name, node }) => name.startsWith('kube-flannel') && node === 'kube-2',
    );

    expect(withoutTunnel(cluster).verdicts()).toEqual(['cni-agent-down: kube-2']);
  });

  it('lays a crash in a table without nodes to the node that suffers', () => {
    expect(
      withoutTunnel(crashing())
        .updateCluster('pods', () => true, { node: undefined })
        .verdicts(),
    ).toEqual(['cni-agent-down: kube-2']);
  });

  it('keeps a firewall drop on the same node apart', () => {
    const cluster = withPodStatus(capture('docker-forward-policy'), 'kube-flannel', 'ImagePullBackOff', 'kube-2');

    expect(cluster.verdicts().sort()).toEqual(['cni-agent-down: kube-2', 'host-firewall-drop: kube-2']);
  });

  it('spares a restart that a capture caught', () => {
    expect(withPodStatus(healthy(), 'kube-flannel', 'Init:0/2', 'kube-2').verdicts()).toEqual([]);
  });

  it('says nothing without the pods', () => {
    expect(withoutTunnel(crashing()).dropFromCluster('pods').finding(ID)).toBeUndefined();
  });

  const failing = (failure, status = 'CrashLoopBackOff') =>
    healthy().updateCluster('pods', ({ name, node }) => name.startsWith('kube-flannel') && node === 'kube-2', {
      status,
      ready: false,
      failure: { container: 'agent', ...failure },
    });

  it.each([
    [{ reason: 'OOMKilled', exitCode: 137 }, 'ran out of memory'],
    [{ exitCode: 137 }, 'liveness probe'],
    [{ exitCode: 1, message: 'failed to create vxlan: operation not supported' }, 'lacks a module'],
    [{ exitCode: 1, init: true, message: 'exec format error' }, 'another processor'],
    [{ reason: 'ImagePullBackOff', message: 'manifest unknown' }, 'no such image'],
  ])('names the likeliest reason for %j', (failure, reason) => {
    expect(failing(failure).finding(ID).summary).toContain(reason);
  });

  it('quotes the exit, and invents no reason', () => {
    const finding = failing({ exitCode: 3, message: 'boom' }).finding(ID);

    expect(finding.evidence[0].text).toContain('container agent exited with code 3, with the message "boom"');
    expect(finding.summary).not.toContain('likeliest');
  });

  it("blames the host's resolver for a failed pull only if the cluster serves all of it", () => {
    const cluster = () => capture('host-dns-loop-blocks-calico-pull-edited');
    const withResolvers = (...nameservers) => cluster().set('os-3', 'resolver', [{ nameservers, search: [] }]);

    expect(withResolvers('169.254.25.10').finding(ID).summary).toContain("only through the cluster's DNS");
    expect(withResolvers('10.233.0.10', '192.168.120.1').finding(ID).summary).not.toContain('DNS');
  });

  it('takes the masquerade rules that the agent never wrote as its impact', () => {
    const cluster = crashing()
      .edit('kube-2', 'iptables', (chains) =>
        chains.map((chain) => (chain.name === 'FLANNEL-POSTRTG' ? { ...chain, rules: [] } : chain)),
      )
      .fail({ from: 'kube-2', kind: 'egress' });

    expect(withoutTunnel(cluster).verdicts()).toEqual(['cni-agent-down: kube-2']);
  });
});
