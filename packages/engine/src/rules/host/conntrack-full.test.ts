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

  it('warns before probes fail, and explains no failure while there is room', () => {
    expect(tracking(120_000).finding(ID).severity).toBe('warning');
    expect(cutOff(tracking(120_000), 'pi-2').finding(ID).impact.failingPaths).toBe(0);
    expect(tracking(110_000).verdicts()).toEqual([]);
  });

  it('keeps its warning until the table has room to spare', () => {
    const open = [tracking(120_000).finding(ID)];

    expect(tracking(110_000).diagnose({ open }).status).toBe('degraded');
    expect(tracking(100_000).diagnose({ open }).status).toBe('healthy');
  });

  it('says nothing without the limit', () => {
    expect(cutOff(tracking(131_072), 'pi-2').drop('pi-2', 'sysctls').finding(ID)).toBeUndefined();
  });
});
