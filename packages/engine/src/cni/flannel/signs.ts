import type { IpFamily } from '@podpath/snapshot/wire';
import { configMap, distinct, distributionOf, type NodeView, serverFlag } from '../../view/index.ts';
import { pluginOf } from '../shared/config-files.ts';
import type { Signs } from '../shared/signs.ts';
import type { Installation } from '../types.ts';

export const FLANNEL_PREFIX = 'flannel.alpha.coreos.com/';
export const FLANNEL_CONFIG_MAPS = ['kube-flannel-cfg', 'canal-config', 'rke2-canal-config'];

const LEASE_KEYS = { 4: 'FLANNEL_SUBNET', 6: 'FLANNEL_IPV6_SUBNET' };
/** k3s runs flannel with no pod, so its version has to stand in for an agent. */
const EMBEDDED_WEIGHT = 6;
/** Enough to win only where nothing else is known. */
const FAINT = 0.1;

/** The node's range, as flanneld wrote it to subnet.env. */
export function leaseOf(node: NodeView, family: IpFamily): string | undefined {
  return node.subnetEnv(LEASE_KEYS[family]);
}

/** Under Canal, flannel carries the traffic, and Calico makes the pods' links and enforces policy. */
export function isCanal({ agent }: Installation): boolean {
  return agent?.daemonSet.includes('canal') === true;
}

export const flannelSigns: Signs = {
  agent: {
    name: /^(kube-flannel-ds|kube-flannel|flannel|canal|rke2-canal)(?=-|$)/,
    image: /flannel/,
    namespaces: ['kube-flannel', 'kube-system', 'flannel'],
  },
  devices: [
    { name: /^flannel(-v6)?\.(?<vni>\d+)$/, kind: 'vxlan', port: 8472 },
    { name: /^flannel\.ipip$/, kind: 'ipip' },
    { name: /^flannel-wg(-v6)?$/, kind: 'wireguard' },
    { name: /^cni0$/, kind: 'bridge', isCommon: true },
  ],
  routeProtocols: [],
  firewall: {
    chains: /^FLANNEL-/,
    masqueradeChain: 'FLANNEL-POSTRTG',
    acceptChain: 'FLANNEL-FWD',
    nftTables: /^flannel/,
  },
  // The prefix can be changed with --kube-annotation-prefix.
  annotations: { endpoint: `${FLANNEL_PREFIX}public-ip`, addresses: /\/public-ip(v6)?(-overwrite)?$/ },
  isConfigFile: (file) => pluginOf(file) === 'flannel',
  hasSettings: (view) => configMap(view, 'kube-flannel-cfg') !== undefined,
  leases: (node) => distinct([leaseOf(node, 4), leaseOf(node, 6)]),
  extraWeight(view, { publishing }) {
    const { name } = distributionOf(view);
    if (name === 'rke2') return FAINT;
    // k3s's version alone does not say that its flannel is on, so without annotations it yields to another CNI's routes.
    const isEmbedded = name === 'k3s' && serverFlag(view, '--flannel-backend') !== 'none';
    return isEmbedded ? EMBEDDED_WEIGHT * Math.max(publishing, FAINT) : 0;
  },
};
