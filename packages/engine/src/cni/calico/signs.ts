import { asRanges, configMap, resourcesOf } from '../../view/index.ts';
import { pluginOf } from '../shared/config-files.ts';
import { policyOnlyPenalty, type Signs } from '../shared/signs.ts';
import { policiesBehind } from './policy/chains.ts';

export const CALICO_PREFIX = 'projectcalico.org/';

export const calicoSigns: Signs = {
  agent: {
    // GKE also runs a `calico-node-vertical-autoscaler`.
    name: /^calico-node(?!-vertical)(?=-|$)/,
    image: /calico|tigera/,
    namespaces: ['kube-system', 'calico-system'],
  },
  devices: [
    { name: /^vxlan(-v6)?\.calico$/, kind: 'vxlan', port: 4789 },
    { name: /^tunl0$/, kind: 'ipip', isCommon: true },
    { name: /^(wireguard|wg-v6)\.cali$/, kind: 'wireguard' },
    { name: /^cali[0-9a-f]{11}$/, each: 'pod', proxiedGateway: '169.254.1.1' },
  ],
  // Felix marks its routes with 80.
  routeProtocols: ['bird', '80'],
  firewall: {
    chains: /^cali-/,
    backendSetting: {
      variable: 'FELIX_IPTABLESBACKEND',
      values: { nft: 'NFT', legacy: 'Legacy' },
      owners:
        "iptablesBackend in the FelixConfiguration, kubespray's calico_iptables_backend, or calico.felixIptablesBackend in RKE2's Canal chart",
    },
    policyChains: /^(filter-)?cali-/,
    perPodChains: /^cali-(fw|tw|pri|pro|from-wl-dispatch|to-wl-dispatch)/,
    lingeringChains: /^cali-/,
    masqueradeChain: 'cali-nat-outgoing',
    nftTables: /^calico/,
    policyTable: 'calico',
    policiesBehind,
    policyResources: ['globalnetworkpolicies.crd.projectcalico.org', 'hostendpoints.crd.projectcalico.org'],
  },
  annotations: { endpoint: `${CALICO_PREFIX}IPv4Address`, addresses: /\/IPv[46]Address$/ },
  perNodeKinds: ['BlockAffinity', 'IPAMBlock'],
  isConfigFile: (file) => pluginOf(file) === 'calico',
  hasSettings: (view) => configMap(view, 'calico-config') !== undefined || resourcesOf(view, 'IPPool').length > 0,
  allocation: ({ kind, spec }) =>
    kind === 'BlockAffinity' ? { node: String(spec.node), ranges: asRanges(spec.cidr) } : undefined,
  extraWeight: (_view, seen) => policyOnlyPenalty(seen),
};
