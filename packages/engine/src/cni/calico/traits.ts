import type { Traits } from '../shared/traits.ts';
import type { Installation } from '../types.ts';
import { felixValue } from './felix.ts';
import { poolsWithoutNat, servicesBesideFelix } from './resources.ts';

export function calicoTraits(installation: Installation): Traits {
  const { view } = installation;
  return {
    isModelled: true,
    forwardsInBpf: false,
    bypassesHostStack: false,
    mayMasqueradeInBpf: false,
    services: servicesBesideFelix(view, 'kube-proxy'),
    podAddresses: 'blocks',
    poolSetting: undefined,
    peerMacs: 'all',
    writesEntriesOnce: false,
    // Under eBPF, Felix may use the host's own address instead.
    tunnelHoldsAddress: felixValue(installation, 'bpfEnabled')?.value !== 'true',
    resetsTunnelMtu: true,
    mtuOnRoutes: false,
    readyMeansPeered: true,
    podRules: undefined,
    oddRoutes:
      "A gateway that is a block's own first address, and a blackhole for the local block, look odd but are normal under Calico.",
    windows: { service: 'CalicoNode' },
    runsAgentOn: () => true,
    masqueradeOff(pod) {
      const [pool] = poolsWithoutNat(view, pod);
      return pool && `the IPPool ${pool.name} has natOutgoing off`;
    },
  };
}
