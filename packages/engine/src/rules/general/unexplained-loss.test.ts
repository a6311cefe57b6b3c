import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE, textOf } from '../../testing/index.ts';
import { overlayBetween, overlayOf } from '../../testing/overlay.ts';

const RULE = 'unexplained-loss';

describe(RULE, () => {
  it('says what was ruled out', () => {
    const scenario = capture('calico-vxlan').fail(overlayOf('node1'));
    expect(scenario.alarms()).toMatchObject([{ rule: RULE, nodes: ['node1'], confidence: 'possible' }]);
    expect(textOf(scenario.finding(RULE))).toMatch(
      /routes to peers.*are right.*hosts reach each other.*frames arrive both ways/,
    );
  });

  it('takes what another finding leaves', () => {
    const scenario = capture('upgrade-os-3-regressed').fail(...overlayBetween('prod-1', 'prod-2'));
    expect(scenario.verdicts()).toEqual(['vtep-mac-mismatch: prod-3, prod-4', `${RULE}: prod-1, prod-2`]);
  });

  it('takes a failure within one node', () => {
    expect(capture('host-gw').probe('pi-1', 'pod', 'fail', { to: 'pi-1' }).verdicts()).toEqual([`${RULE}: pi-1`]);
  });

  it('ignores probes that only tell causes apart, or that have never passed', () => {
    expect(
      capture('calico-vxlan')
        .fail({ kind: ['host', 'tunnel', 'pod-icmp'] })
        .verdicts(),
    ).toEqual([]);
  });

  it('ignores a host that reaches no service while it may be Windows', () => {
    expect(capture('windows').dropFromCluster().keepOnly(EVERY_NODE).verdicts()).toEqual([]);
  });

  it('says what to collect when there is nothing but probes', () => {
    const finding = capture('routes-lost').dropFromCluster().keepOnly(EVERY_NODE).finding(RULE);
    expect(finding?.nodes).toEqual(['worker-1']);
    expect(textOf(finding)).toMatch(/still possible: .*routes.*podpath capture/);
  });
});
