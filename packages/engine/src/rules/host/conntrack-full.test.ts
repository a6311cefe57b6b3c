import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff } from '../../testing/index.ts';

const ID = 'conntrack-full';
const tracking = (count) =>
  capture('host-gw')
    .sysctl('pi-2', 'net.netfilter.nf_conntrack_max', '131072')
    .gauges('pi-2', { conntrackCount: count });

describe(ID, () => {
  it('explains the loss through a full table, and doubles the limit', () => {
    const cluster = cutOff(tracking(131_070), 'pi-2');

    expect(cluster.verdicts()).toEqual(['conntrack-full: pi-2']);
    expect(commandsOf(cluster.finding(ID), 'now')).toContain('nf_conntrack_max=262144');
  });

  it('is only a risk while there is room, or while probes pass', () => {
    expect(cutOff(tracking(120_000), 'pi-2').finding(ID).severity).toBe('info');
    expect(tracking(131_072).verdicts()).toEqual([]);
  });

  it('says nothing without the limit', () => {
    expect(cutOff(tracking(131_072), 'pi-2').drop('pi-2', 'sysctls').finding(ID)).toBeUndefined();
  });
});
