import type { Container } from '@podpath/snapshot/wire';
import { type ClusterView, field, flagIn } from '../../view/index.ts';
import { mainPlugin } from '../shared/config-files.ts';
import { type AgentSigns, isAgent, policyOnlyPenalty, type Signs, type Workload } from '../shared/signs.ts';

export const BRIDGE = 'kube-bridge';
/** `tun-` and a hash of the peer's address. Older versions use the address itself, without its dots. */
export const PEER_TUNNEL = /^tun(-[0-9a-f]{11}|-\d{4,11}|\d{12})$/;
export const ROUTE_PROTOCOL = '17';

const AGENT: AgentSigns = {
  name: /^kube-router(?=-|$)/,
  image: /kube-router/,
  namespaces: ['kube-system', 'kube-router'],
};

/** Every switch that podpath reads is on by default. */
export function isSwitchedOff(containers: readonly Container[], flag: string): boolean {
  return containers.some(({ args }) => flagIn(args, flag) === 'false');
}

/** It can enforce policy, serve services or speak BGP beside the CNI that makes the pods' links. */
function servesAnotherCni(view: ClusterView): boolean {
  const isOwn = (workload: Workload): boolean => isAgent(AGENT, workload);
  const { containers = [] } = view.entries('daemonSets')?.find(isOwn) ?? view.entries('pods')?.find(isOwn) ?? {};
  return isSwitchedOff(containers, '--run-router') || isSwitchedOff(containers, '--enable-cni');
}

export const kubeRouterSigns: Signs = {
  agent: AGENT,
  devices: [
    { name: new RegExp(`^${BRIDGE}$`), kind: 'bridge' },
    { name: PEER_TUNNEL, kind: 'ipip', each: 'peer' },
  ],
  routeProtocols: [ROUTE_PROTOCOL],
  // It leads pods' replies to a tunnelled peer's own address back through the tunnel.
  routeTables: /^(77|kube-router)$/,
  // k3s embeds the policy controller, so these chains also appear under flannel.
  firewall: {
    chains: /^KUBE-ROUTER-/,
    policyChains: /^KUBE-(POD-FW|NWPLCY|ROUTER)/,
    perPodChains: /^KUBE-(POD-FW|NWPLCY)-/,
    listingChains: /^KUBE-ROUTER-/,
  },
  isConfigFile: (file) => file.name.includes('kuberouter') || field(mainPlugin(file), 'bridge') === BRIDGE,
  hasSettings: () => false,
  extraWeight: (view, seen) => (servesAnotherCni(view) ? Number.NEGATIVE_INFINITY : policyOnlyPenalty(seen)),
};
