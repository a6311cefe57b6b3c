import type { Container } from '@podpath/snapshot/wire';
import type { Traits } from '../shared/traits.ts';
import type { Installation } from '../types.ts';
import { annotatedRanges } from './design.ts';
import { isSwitchedOff } from './signs.ts';

/** Its own service proxy is on by default, though k0s and the usual manifest switch it off. */
function whoServes(containers: readonly Container[]): Traits['services'] {
  if (containers.length === 0) return 'unknown';
  return isSwitchedOff(containers, '--run-service-proxy') ? 'kube-proxy' : 'cni';
}

export function kubeRouterTraits({ view, containers }: Installation): Traits {
  return {
    isModelled: true,
    forwardsInBpf: false,
    bypassesHostStack: false,
    mayMasqueradeInBpf: false,
    services: whoServes(containers),
    podAddresses: view.nodes.some((node) => annotatedRanges(node).length > 0) ? 'node-range' : 'pod-cidr',
    poolSetting: undefined,
    peerMacs: 'none',
    writesEntriesOnce: false,
    tunnelHoldsAddress: false,
    resetsTunnelMtu: false,
    mtuOnRoutes: false,
    readyMeansPeered: false,
    podRules: undefined,
    oddRoutes: undefined,
    windows: undefined,
    runsAgentOn: () => true,
    masqueradeOff: () =>
      isSwitchedOff(containers, '--enable-pod-egress') ? 'kube-router runs with --enable-pod-egress=false' : undefined,
  };
}
