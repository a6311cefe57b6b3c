import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE } from '../../testing/index.ts';
import { overlayOf } from '../../testing/overlay.ts';

const RULE = 'bgp-session-down';

function cutOff() {
  return capture('calico-ipip-ipvs')
    .remove('os-2', 'routes', ({ onlink }) => onlink)
    .remove(['os-1', 'os-3'], 'routes', ({ destination }) => destination === '10.233.90.64/26')
    .fail(overlayOf('os-2'));
}

describe(RULE, () => {
  it('names the node that exchanges routes with nobody, and TCP 179', () => {
    expect(cutOff().alarms()).toMatchObject([
      { rule: RULE, nodes: ['os-2'], confidence: 'likely', summary: expect.stringContaining('TCP port 179') },
    ]);
  });

  it('is confirmed by an agent that runs and is not ready', () => {
    const scenario = cutOff().updateCluster(
      'pods',
      ({ name, node }) => name.startsWith('calico-node') && node === 'os-2',
      { ready: false },
    );
    expect(scenario.alarms()).toMatchObject([{ rule: RULE, nodes: ['os-2'], confidence: 'confirmed' }]);
  });

  it('names the firewall rule that drops the port, and admits it', () => {
    const scenario = cutOff().add('os-2', 'nftables', {
      kind: 'chain',
      family: 'inet',
      table: 'site',
      name: 'input',
      hook: { type: 'filter', hook: 'input', priority: 0, policy: 'accept' },
      rules: ['tcp dport 179 drop'],
    });
    expect(scenario.alarms()).toMatchObject([{ rule: RULE, nodes: ['os-2'], confidence: 'confirmed' }]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toMatch(
      /^nft insert rule inet site input 'ip saddr .* tcp dport 179 accept comment "podpath-bgp"'$/,
    );
  });

  it('does not blame the peers that no probe has tried', () => {
    expect(
      cutOff()
        .withoutProbes({ touching: 'os-3' })
        .alarms()
        .map(({ rule }) => rule),
    ).toEqual([RULE]);
  });

  it('yields when the agent is crashing, or the hosts are cut apart', () => {
    const crashing = cutOff().updateCluster(
      'pods',
      ({ name, node }) => name.startsWith('calico-node') && node === 'os-2',
      { status: 'CrashLoopBackOff', ready: false },
    );
    expect(crashing.finding(RULE)).toBeUndefined();
    expect(cutOff().fail({ kind: 'host', touching: 'os-2' }).verdicts()).toEqual(['underlay-down: os-2']);
  });

  it('does not fire when only one side lacks routes', () => {
    const scenario = capture('calico-ipip-ipvs')
      .remove('os-2', 'routes', ({ onlink }) => onlink)
      .fail(overlayOf('os-2'));
    expect(scenario.verdicts()).toEqual(['peer-entry-missing: os-2']);
  });

  it('works from route tables alone, and is silent without them', () => {
    expect(cutOff().dropFromCluster().keepOnly(EVERY_NODE, 'routes').verdicts()).toEqual([`${RULE}: os-2`]);
    expect(cutOff().drop(EVERY_NODE, 'routes').finding(RULE)).toBeUndefined();
  });
});
