// A host that resolves names only through the cluster's DNS cannot pull the images that the cluster's DNS depends on.
import { cniOf } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, NO_DISRUPTION, onEach } from '../../fixes/index.ts';
import { type ClusterView, contains, dnsService, type NodeView, serviceAt } from '../../view/index.ts';

/** Where kubespray and the upstream manifest put a node-local cache, which is a pod too. */
const CACHE_ADDRESSES = ['169.254.25.10', '169.254.20.10'];
const SAVED = '/etc/resolv.conf.before-podpath';

/** The host's nameservers, if every one of them is served by the cluster. */
export function clusterOnlyResolvers(view: ClusterView, node: NodeView): string[] {
  const nameservers = node.entries('resolver')?.[0]?.nameservers ?? [];
  const isOfCluster = (address: string): boolean =>
    CACHE_ADDRESSES.includes(address) ||
    serviceAt(view, address) !== undefined ||
    node.entries('podResolver')?.[0]?.nameservers[0] === address ||
    (!dnsService(view) && cniOf(view).serviceRanges.some((range) => contains(range, address)));
  return nameservers.every(isOfCluster) ? nameservers : [];
}

export function resolveOutsideCluster(view: ClusterView, nodes: string[]): FixStep[] {
  const title = 'Set RESOLVER to a DNS server outside the cluster, and have the host ask it first';
  const disruption = 'The host itself stops resolving cluster names.';
  const owner =
    cniOf(view).distribution.name === 'kubespray'
      ? "kubespray's inventory (upstream_dns_servers, or resolvconf_mode: none)"
      : 'whatever writes resolv.conf (the installer, DHCP, NetworkManager or systemd-resolved)';
  return [
    ...onEach(
      { purpose: 'now', title, disruption, verify: "`getent hosts` finds the registry's name." },
      nodes,
      [
        `cp /etc/resolv.conf ${SAVED}`,
        `[ -n "$RESOLVER" ] && { echo "nameserver $RESOLVER"; cat ${SAVED}; } > /etc/resolv.conf`,
      ],
      [`cat ${SAVED} > /etc/resolv.conf`],
    ),
    elsewhere({
      purpose: 'lasting',
      title: `Give every host a resolver outside the cluster, in ${owner}`,
      disruption: NO_DISRUPTION,
    }),
  ];
}
