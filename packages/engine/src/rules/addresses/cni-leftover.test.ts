import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff, editRules, withStuckPod } from '../../testing/index.ts';

const ID = 'cni-leftover';
const oldDevice = () =>
  capture('flannel-wireguard').add('site-1', 'links', { name: 'flannel.1', up: true, kind: 'vxlan' });
const oldRoutes = () =>
  cutOff(
    oldDevice().add(
      'site-1',
      'routes',
      ...['10.42.0.0', '10.42.2.0'].map((gateway) => ({
        destination: `${gateway}/24`,
        gateway,
        device: 'flannel.1',
        onlink: true,
      })),
    ),
    'site-1',
  );
const withFlannelFile = (name) =>
  withStuckPod(capture('calico-vxlan'), 'node1', 'web', 'plugin type="flannel" failed').add('node1', 'cniFiles', {
    name,
    config: { plugins: [{ type: 'flannel' }] },
  });

describe(ID, () => {
  it("deletes an earlier backend's device, whose routes win", () => {
    expect(oldRoutes().verdicts()).toEqual(['cni-leftover: site-1']);
    expect(commandsOf(oldRoutes().finding(ID), 'now')).toContain('ip link set dev flannel.1 down');
    expect(oldRoutes().finding(ID).fix[0].undo.join()).toMatch(/flannel.1 up,ip -4 route replace/);
    expect(commandsOf(oldRoutes().finding(ID), 'lasting')).toContain('ip link delete dev flannel.1');
  });

  it("sets aside an earlier CNI's file that comes first", () => {
    const cluster = withFlannelFile('05-flannel.conflist');

    expect(cluster.verdicts()).toEqual(['cni-leftover: node1']);
    expect(commandsOf(cluster.finding(ID), 'now')).toContain('mv /etc/cni/net.d/05-flannel.conflist');
  });

  it("finds Calico's chains under flannel", () => {
    const cluster = capture('host-gw').add('pi-2', 'iptables', {
      table: 'filter',
      name: 'cali-FORWARD',
      rules: ['-j DROP'],
    });
    editRules(cluster, 'pi-2', 'filter', 'FORWARD', (rules) => ['-j cali-FORWARD', ...rules]);

    expect(cutOff(cluster, 'pi-2').verdicts()).toEqual(['cni-leftover: pi-2']);
  });

  it('spares an idle device, and a file that comes later', () => {
    expect(cutOff(oldDevice(), 'site-1').finding(ID)).toBeUndefined();
    expect(withFlannelFile('99-flannel.conflist').finding(ID)).toBeUndefined();
  });

  it('says nothing without the routes', () => {
    expect(oldRoutes().drop('site-1', 'routes').finding(ID)).toBeUndefined();
  });
});
