import type { Signs } from '../shared/signs.ts';

/** Weave Net, Antrea, OVN-Kubernetes, Kube-OVN, kindnet, kubenet and the plain bridge plugin. */
export const unmodelledSigns: Signs = {
  agent: {
    name: /^(weave-net|antrea-agent|ovnkube-node|kube-ovn-cni|kindnet)(?=-|$)/,
    image: /weave|antrea|ovn|kindnet/,
    namespaces: ['kube-system', 'kube-ovn', 'ovn-kubernetes', 'openshift-ovn-kubernetes'],
  },
  devices: [
    { name: /^(cni0|cbr0)$/, kind: 'bridge', isCommon: true },
    { name: /^weave$/, kind: 'bridge' },
    { name: /^(datapath|vxlan-6784|antrea-gw0|ovn-k8s-mp0)$/ },
  ],
  routeProtocols: [],
  firewall: { chains: /^WEAVE/, policyChains: /^WEAVE-NPC/ },
  isConfigFile: () => false,
  hasSettings: () => false,
};
