import { describe, expect, it } from 'vitest';
import { capture, OVER_THE_OVERLAY } from '../../testing/index.ts';
import { overlayOf } from '../../testing/overlay.ts';

const RULE = 'underlay-down';
const everything = [...OVER_THE_OVERLAY, 'host' as const, 'tunnel' as const];

describe(RULE, () => {
  it('names one node that is cut off', () => {
    expect(capture('host-gw').fail({ kind: everything, touching: 'pi-2', crossing: true }).verdicts()).toEqual([
      `${RULE}: pi-2`,
    ]);
  });

  it("is not confirmed without the node's own tables, which could cut it off too", () => {
    const scenario = capture('host-gw').fail({ kind: everything, touching: 'pi-2', crossing: true });
    expect(scenario.finding(RULE)?.confidence).toBe('confirmed');
    expect(scenario.drop('pi-2', 'rules').finding(RULE)?.confidence).toBe('likely');
  });

  it('names both groups of an even split', () => {
    const [left, right] = [
      ['prod-1', 'prod-2'],
      ['prod-3', 'prod-4'],
    ];
    const scenario = capture('upgrade-os-1-before').fail(
      { kind: everything, from: left, to: right },
      { kind: everything, from: right, to: left },
    );
    expect(scenario.verdicts()).toEqual([`${RULE}: prod-1, prod-2, prod-3, prod-4`]);
    expect(scenario.finding(RULE)?.summary).toContain('[prod-1 and prod-2] and [prod-3 and prod-4]');
  });

  it.each(['multicloud', 'vxlan-over-wireguard'])('does not offer another address in %s when none answers', (name) => {
    const alarms = capture(name).fail({ kind: everything, crossing: true }).alarms();
    expect(alarms.map(({ rule }) => rule)).toEqual([RULE]);
  });

  it('ignores host probes that fail while pod traffic flows', () => {
    expect(capture('host-gw').fail({ kind: 'host' }).verdicts()).toEqual([]);
  });

  it('does not fire without host probes', () => {
    expect(
      capture('jumbo-nftables')
        .fail(overlayOf('rack-a'))
        .withoutProbes({ kind: ['host', 'tunnel'] })
        .finding(RULE),
    ).toBeUndefined();
  });
});
