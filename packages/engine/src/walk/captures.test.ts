import { describe, expect, it } from 'vitest';
import { CAPTURE_NAMES, capture } from '../testing/index.ts';
import { distinct } from '../view/index.ts';
import { flowOfProbe } from './testing/probe-flows.ts';
import { walk } from './walk.ts';

/** A probe of a service passes if any backend answers it. */
function walkToBestBackend(view, flow) {
  const first = walk(view, flow);
  if (first.drop?.reason !== 'ipcache') return first;
  const others = first.service?.backends.map((backend) => walk(view, { ...flow, to: { ...flow.to, backend } }));
  return others?.find(({ drop }) => !drop) ?? first;
}

function walksOf(name: string, ok: boolean) {
  const view = capture(name).view();
  const probes = view.nodes.flatMap((node) => view.probes.from(node.name)).filter((probe) => probe.ok === ok);
  return probes.flatMap((probe) => flowOfProbe(view, probe) ?? []).map((flow) => walkToBestBackend(view, flow));
}

describe('the walk, beside the probes of the captures', () => {
  it('drops nothing on a path whose probe passed, in any capture', () => {
    const walks = CAPTURE_NAMES.flatMap((name) => walksOf(name, true).map(({ drop }) => ({ name, drop })));
    expect(walks.length).toBeGreaterThan(1000);
    expect(walks.filter(({ drop }) => drop)).toEqual([]);
  });

  it.each([
    'calico-ipip-ipvs',
    'calico-vxlan',
    'docker-forward-policy-harmless',
    'flannel-wireguard',
    'host-gw',
    'jumbo-nftables',
    'multicloud-fixed',
    'vxlan-over-wireguard',
  ])('judges every step in %s', (name) => {
    expect(distinct(walksOf(name, true).map(({ outcome }) => outcome))).toEqual(['delivered']);
  });

  it.each([
    ['bridge-netfilter-off', 'bridge-netfilter-off', ['master']],
    ['docker-forward-policy', 'firewall', ['kube-2']],
    ['dual-stack-ipv6-not-forwarded', 'forwarding-off', ['ds-2']],
    ['kube-proxy-crashed', 'no-service-rule', ['w2']],
    ['upgrade-os-3-regressed', 'tunnel-mismatch', ['prod-3', 'prod-4']],
    ['vagrant-nat-interface', 'endpoint-unowned', ['cp', 'w1', 'w2']],
    ['vxlan-over-wireguard-one-way', 'firewall', ['metal-01']],
  ])('finds where every failed probe of %s dies', (name, reason, nodes) => {
    const drops = walksOf(name, false).map(({ drop }) => drop);
    expect(distinct(drops.map((drop) => drop?.reason ?? 'none'))).toEqual([reason]);
    expect(distinct(drops.map((drop) => drop?.node)).sort()).toEqual(nodes);
  });

  it.each(['calico-ipip-ipvs-protocol-blocked', 'path-mtu-black-hole', 'security-group-blocks-vxlan'])(
    'blames no table for what the network does in %s',
    (name) => {
      expect(distinct(walksOf(name, false).map(({ outcome }) => outcome))).toEqual(['delivered']);
    },
  );
});
