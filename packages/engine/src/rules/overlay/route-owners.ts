import type { PolicyRule, Route } from '@podpath/snapshot/wire';
import { distinct } from '../../view/index.ts';

/** Matched against the table, the device and the protocol. */
const LIKELY_OWNERS: [RegExp, string][] = [
  [/^(52|tailscale\d*)$/, 'Tailscale'],
  [/^(51820|wg.*)$/, 'a WireGuard VPN (wg-quick)'],
  [/^220$/, 'strongSwan'],
  [/^(7120|wt\d+|netbird)$/, 'NetBird'],
  [/^zt/, 'ZeroTier'],
  [/^(tun|tap|ppp)\d+$/, 'a VPN client'],
  [/^30[234]\d\d$/, 'nm-cloud-setup'],
  [/^(docker\d+|br-[\da-f]{12})$/, 'a Docker network'],
  [/^virbr/, 'libvirt'],
  [/^(bird|bgp|ospf|zebra)$/, 'a routing daemon'],
  [/^(dhcp|ra)$/, 'the DHCP server or router'],
];

export function likelyOwner(rule: PolicyRule | undefined, route: Route | undefined): string {
  const marks = distinct([rule?.table, route?.device, route?.protocol]);
  const known = LIKELY_OWNERS.find(([pattern]) => marks.some((mark) => pattern.test(mark)));
  return known?.[1] ?? "the node's own network settings";
}
