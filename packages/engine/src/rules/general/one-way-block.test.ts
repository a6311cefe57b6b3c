import { describe, expect, it } from 'vitest';
import { capture, commandsOf } from '../../testing/index.ts';
import { overlayOf } from '../../testing/overlay.ts';

const RULE = 'one-way-block';

describe(RULE, () => {
  it('takes in DNS and services, and says what to collect', () => {
    const [finding, ...others] = capture('vxlan-over-wireguard-pasted').alarms();
    expect(others).toEqual([]);
    expect(finding).toMatchObject({ rule: RULE, nodes: ['metal-01'], confidence: 'likely' });
    expect(commandsOf(finding, 'investigate')).toContain('iptables-save');
  });

  it('names a node that nobody can call, or that can call nobody', () => {
    expect(
      capture('host-gw')
        .fail({ ...overlayOf(), to: 'pi-2' })
        .verdicts(),
    ).toEqual([`${RULE}: pi-2`]);
    expect(
      capture('cilium-vxlan-pasted')
        .fail({ ...overlayOf(), from: 'lab-w1' })
        .verdicts(),
    ).toEqual([`${RULE}: lab-w1`]);
  });

  it('does not fire for services that fail one way while pods connect', () => {
    expect(capture('host-gw').fail({ kind: 'service', from: 'pi-2' }).finding(RULE)).toBeUndefined();
  });

  it('does not fire when the other direction was not tried', () => {
    expect(capture('vxlan-over-wireguard-pasted').withoutProbes({ from: 'metal-01' }).finding(RULE)).toBeUndefined();
  });
});
