import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff, EVERY_NODE } from '../../testing/index.ts';

const ID = 'forwarding-off';
const KEY = 'net.ipv4.ip_forward';
const switchedOff = (nodes) =>
  ['net.ipv4.conf.all.forwarding', 'net.ipv4.conf.cni0.forwarding', KEY].reduce(
    (cluster, key) => cluster.sysctl(nodes, key, '0'),
    capture('host-gw'),
  );

describe(ID, () => {
  it('names the node, the setting and how to keep it', () => {
    const cluster = cutOff(switchedOff('pi-2'), 'pi-2').fail({ from: 'pi-2', kind: 'egress' });

    expect(cluster.verdicts()).toEqual(['forwarding-off: pi-2']);
    expect(commandsOf(cluster.finding(ID), 'now')).toBe('sysctl -w net.ipv4.ip_forward=1');
    expect(commandsOf(cluster.finding(ID), 'lasting')).toContain('/etc/sysctl.d/');
  });

  it('blames a majority', () => {
    const cluster = cutOff(cutOff(switchedOff(['pi-2', 'pi-3']), 'pi-2'), 'pi-3');

    expect(cluster.verdicts()).toEqual(['forwarding-off: pi-2, pi-3']);
  });

  it('finds it off on one device', () => {
    const cluster = cutOff(capture('host-gw').sysctl('pi-2', 'net.ipv4.conf.cni0.forwarding', '0'), 'pi-2');

    expect(cluster.verdicts()).toEqual(['forwarding-off: pi-2']);
    expect(commandsOf(cluster.finding(ID), 'now')).toContain('conf.cni0.forwarding=1');
  });

  it('keeps a default route that came from a router advertisement', () => {
    const cluster = capture('dual-stack-ipv6-not-forwarded').update(
      'ds-2',
      'routes6',
      (route) => route.destination === '::/0',
      { protocol: 'ra' },
    );

    expect(commandsOf(cluster.finding(ID), 'now')).toMatch(/accept_ra=2\n.*forwarding=1/);
  });

  it('is likely where no probe was tried, and only a risk where traffic flows', () => {
    expect(switchedOff('pi-2').withoutProbes().alarms()).toMatchObject([{ rule: ID, confidence: 'likely' }]);
    expect(switchedOff('pi-2').finding(ID).severity).toBe('info');
  });

  it('ignores a family that the cluster does not use', () => {
    expect(capture('host-gw').sysctl(EVERY_NODE, 'net.ipv6.conf.all.forwarding', '0').finding(ID)).toBeUndefined();
  });

  it('says nothing without the sysctls', () => {
    expect(capture('dual-stack-ipv6-not-forwarded').drop(EVERY_NODE, 'sysctls').finding(ID)).toBeUndefined();
  });

  it('stands beside lost routes on the same node', () => {
    const cluster = capture('routes-lost').sysctl('worker-1', KEY, '0');

    expect(cluster.verdicts()).toEqual(['peer-entry-missing: worker-1', 'forwarding-off: worker-1']);
  });

  it('is not taken for a lost policy rule under the AWS VPC CNI', () => {
    const node = 'ip-10-60-38-150.eu-west-1.compute.internal';
    const cluster = cutOff(capture('aws-vpc-pasted').sysctl(node, KEY, '0'), node);

    expect(cluster.verdicts()).toEqual([`forwarding-off: ${node}`]);
  });

  it('counts when only the peers report failures', () => {
    const cluster = cutOff(switchedOff('pi-2'), 'pi-2').withoutProbes({ from: 'pi-2' });

    expect(cluster.verdicts()).toEqual(['forwarding-off: pi-2']);
  });

  it('silences the same key in sysctl.conf, and its undo restores the file', () => {
    const { commands, undo } = cutOff(switchedOff('pi-2'), 'pi-2').finding(ID).fix.at(-1);
    const run = (lines, input) => execFileSync('sed', [/'(s\/.*)'/.exec(lines.at(-1))[1]], { input, encoding: 'utf8' });
    const file = 'net.ipv4.ip_forward = 0\nnet.ipv4.ip_forward_use_pmtu=0\n';

    expect(run(commands, file)).toBe(`#podpath ${file}`);
    expect(run(undo, run(commands, file))).toBe(file);
  });
});
