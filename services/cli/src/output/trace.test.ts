import { trace } from '@podpath/engine';
import { expect, it } from 'vitest';
import { capture } from '../../../../packages/engine/src/testing/index.ts';
import { renderTrace } from './trace.ts';

it('marks the hop that drops, shows its entry, and begins with the verdict', () => {
  const text = renderTrace(trace(capture('vxlan-over-wireguard-one-way').state(), 'metal-02', 'metal-01:80'));
  expect(text).toMatch(/\n\nTCP port 80 from pod 10.42.1.2 on metal-02 to pod 10.42.0.2 on metal-01\n\nRequest\n/);
  expect(text).toMatch(/\n {2}x firewall .*\n(.*\n)? +iptables -t filter -A site-forward -j DROP\n/);
  expect(text).toMatch(/^DROPPED: The request is dropped on metal-01/);
});

it('lists the facts that were not collected', () => {
  const text = renderTrace(trace(capture('host-gw').drop('pi-2', 'nftables').state(), 'pi-1', 'pi-2'));
  expect(text).toContain('Not collected\n  pi-2: nftables\n  the cluster: policies');
});

it("keeps a rule's text from steering the terminal", () => {
  const rules = ['-m comment --comment "\u001b[2J" -j DROP'];
  const scenario = capture('host-gw').set('pi-2', 'iptables', [
    { table: 'filter', name: 'FORWARD', policy: 'ACCEPT', rules },
  ]);
  expect(renderTrace(trace(scenario.state(), 'pi-1', 'pi-2'))).toContain('--comment "\uFFFD[2J"');
});
