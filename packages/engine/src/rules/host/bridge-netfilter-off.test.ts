import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE } from '../../testing/index.ts';

const ID = 'bridge-netfilter-off';
const KEY = 'net.bridge.bridge-nf-call-iptables';

describe(ID, () => {
  it('loads the module before it sets the sysctl', () => {
    expect(commandsOf(capture(ID).finding(ID), 'now')).toBe(`modprobe br_netfilter\nsysctl -w ${KEY}=1`);
  });

  it('fires in a live cluster, whose probes do not name their backend', () => {
    expect(capture(ID).live().verdicts()).toEqual(['bridge-netfilter-off: master']);
  });

  it('infers a module that is not loaded from the symptom', () => {
    const cluster = capture(ID).remove('master', 'sysctls', ({ key }) => key.startsWith('net.bridge.'));

    expect(cluster.alarms()).toMatchObject([{ rule: ID, nodes: ['master'], confidence: 'likely' }]);
  });

  it('spares Calico, which has no bridge', () => {
    const cluster = capture('calico-vxlan').sysctl(EVERY_NODE, KEY, '0').fail({ from: 'master0', kind: 'dns' });

    expect(cluster.finding(ID)).toBeUndefined();
  });

  it('says nothing without the sysctls', () => {
    expect(capture(ID).drop(EVERY_NODE, 'sysctls').finding(ID)).toBeUndefined();
  });
});
