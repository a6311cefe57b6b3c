import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, TO_SERVICES } from '../../testing/index.ts';

const ID = 'kube-proxy-down';
const crashed = () => capture('kube-proxy-crashed');

describe(ID, () => {
  it('is a warning while its old rules still serve', () => {
    expect(crashed().pass({}).alarms()).toMatchObject([{ rule: ID, nodes: ['w2'], severity: 'warning' }]);
  });

  it('fires for an absent pod, and in a table without nodes', () => {
    expect(
      crashed()
        .removeFromCluster('pods', ({ status }) => status !== 'Running')
        .verdicts(),
    ).toEqual(['kube-proxy-down: w2']);
    expect(
      crashed()
        .updateCluster('pods', () => true, { node: undefined })
        .verdicts(),
    ).toEqual(['kube-proxy-down: w2']);
  });

  it('goes by its ports under k3s, and restarts that', () => {
    const cluster = capture('host-gw')
      .remove('pi-2', 'sockets', ({ port }) => port > 10_000)
      .fail({ from: 'pi-2', kind: TO_SERVICES });

    expect(cluster.verdicts()).toEqual(['kube-proxy-down: pi-2']);
    expect(commandsOf(cluster.finding(ID), 'now')).toBe('systemctl restart k3s-agent');
  });

  it('spares Cilium, which replaces it', () => {
    expect(capture('cilium-vxlan-pasted').probe('lab-w1', 'service', 'fail').finding(ID)).toBeUndefined();
  });

  it('says nothing without pods and sockets', () => {
    expect(crashed().dropFromCluster('pods').drop(EVERY_NODE, 'sockets').finding(ID)).toBeUndefined();
  });

  it('is not taken for the API endpoint when only the kubernetes service was tried', () => {
    const cluster = crashed()
      .keepOnly(EVERY_NODE, 'routes')
      .withoutProbes({ kind: TO_SERVICES })
      .probe('w2', 'service', 'fail', { address: '10.96.0.1' });

    expect(cluster.verdicts()).toEqual(['kube-proxy-down: w2']);
  });
});

describe('restarting kube-proxy', () => {
  const crashed = (patch) =>
    capture('kube-proxy-crashed').updateCluster(
      'pods',
      ({ name, node }) => name.startsWith('kube-proxy') && node === 'w2',
      patch,
    );

  it.each([
    ['its owner', { owner: { kind: 'Node', name: 'w2' } }],
    ['its name in a table', { owner: undefined, name: 'kube-proxy-w2' }],
  ])('stops the container of a static pod, known by %s', (_, patch) => {
    const commands = commandsOf(crashed(patch).finding('kube-proxy-down'), 'now');

    expect(commands).toMatch(/^crictl ps .* crictl stop$/);
  });

  it("deletes a DaemonSet's pod", () => {
    const cluster = crashed({ owner: { kind: 'DaemonSet', name: 'kube-proxy' } });

    expect(commandsOf(cluster.finding('kube-proxy-down'), 'now')).toContain('delete pod/kube-proxy');
  });
});
