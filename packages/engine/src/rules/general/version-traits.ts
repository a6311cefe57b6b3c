// The circumstances that a known fault needs beside its version. known-bad-versions.json asks for them by name.

import semver from 'semver';
import { cniOf } from '../../cni/index.ts';
import { type ClusterView, configMap, contains, type NodeView, plainVersion, yamlValue } from '../../view/index.ts';
import { upstreamsOf } from '../services/corefile.ts';

const FIRST_TALOS_WITH_HOST_DNS = '1.8.0';

/** A cloud's own resolver is link-local too, but it is not on the node. */
function isOnTheNode(address: string): boolean {
  return contains('169.254.0.0/16', address) && !contains('169.254.169.0/24', address);
}

function usesIpvs(view: ClusterView, node: NodeView): boolean {
  const mode = yamlValue(configMap(view, 'kube-proxy')?.data['config.conf'], 'mode');
  return mode === 'ipvs' || node.link('kube-ipvs0') !== undefined;
}

/** Talos gives CoreDNS a resolv.conf of its own, which names the host's DNS and is not collected. */
function hasLinkLocalUpstream(view: ClusterView, node: NodeView): boolean {
  const upstreams = upstreamsOf(view);
  if (upstreams && !upstreams.usesNodeResolver) return upstreams.addresses.some(isOnTheNode);
  const image = node.kube?.versions.os ?? '';
  const talos = image.startsWith('Talos') ? plainVersion(image) : undefined;
  const nameservers = node.entries('resolver')?.[0]?.nameservers ?? [];
  return nameservers.some(isOnTheNode) || (talos !== undefined && semver.gte(talos, FIRST_TALOS_WITH_HOST_DNS));
}

function asksLinkLocalCache(_view: ClusterView, node: NodeView): boolean {
  const probed = node.entries('probes')?.flatMap(({ kind, address }) => (kind === 'dns' && address) || []) ?? [];
  return [...probed, ...(node.entries('podResolver')?.[0]?.nameservers ?? [])].some(isOnTheNode);
}

export const VERSION_TRAITS = {
  ipvs: usesIpvs,
  'bpf-host-routing': (view) => cniOf(view).traits.bypassesHostStack,
  'link-local-upstream': hasLinkLocalUpstream,
  'link-local-cache': asksLinkLocalCache,
} satisfies Record<string, (view: ClusterView, node: NodeView) => boolean>;
