import { asRanges, type ClusterView, configMap, field, resourcesOf } from '../../view/index.ts';
import { pluginOf } from '../shared/config-files.ts';
import type { Signs } from '../shared/signs.ts';

export function ciliumConfig(view: ClusterView): Record<string, string> | undefined {
  return configMap(view, 'cilium-config')?.data;
}

export const ciliumSigns: Signs = {
  // GKE calls it anetd.
  agent: { name: /^(cilium|anetd)$/, image: /cilium/, namespaces: ['kube-system', 'cilium', 'cilium-system'] },
  devices: [
    { name: /^cilium_host$/, kind: 'bpf', isRouter: true },
    { name: /^cilium_net$/, kind: 'bpf' },
    { name: /^cilium_vxlan$/, kind: 'bpf', port: 8472, takesWholePort: true },
    { name: /^cilium_geneve$/, kind: 'bpf', port: 6081 },
    { name: /^cilium_(wg0|ipip[46]|tunl|ip6tnl|sit)$/ },
    { name: /^lxc([0-9a-f]+|_health)$/, kind: 'bpf', each: 'pod' },
  ],
  routeProtocols: [],
  firewall: { chains: /^CILIUM_/ },
  perNodeKinds: ['CiliumNode'],
  // Chained to another plugin, it has a file of its own in which that plugin comes first.
  isConfigFile: (file) => pluginOf(file) === 'cilium-cni' || file.name.includes('cilium'),
  hasSettings: (view) => ciliumConfig(view) !== undefined || resourcesOf(view, 'CiliumNode').length > 0,
  allocation({ kind, name, spec }) {
    const ranges = kind === 'CiliumNode' ? field(spec, 'ipam', 'podCIDRs') : undefined;
    return Array.isArray(ranges) ? { node: name, ranges: asRanges(ranges) } : undefined;
  },
};
