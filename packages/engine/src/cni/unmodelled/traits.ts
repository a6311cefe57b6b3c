import { servicesBesideFelix } from '../calico/resources.ts';
import type { Traits } from '../shared/traits.ts';
import type { Installation } from '../types.ts';

/** What holds for most CNIs. No rule may accuse a node on the strength of these alone. */
export function unmodelledTraits({ view }: Installation): Traits {
  return {
    isModelled: false,
    forwardsInBpf: false,
    bypassesHostStack: false,
    mayMasqueradeInBpf: false,
    services: servicesBesideFelix(view, 'unknown'),
    podAddresses: 'pod-cidr',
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
    masqueradeOff: () => undefined,
  };
}
