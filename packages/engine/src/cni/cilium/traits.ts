import type { Traits } from '../shared/traits.ts';
import type { Installation } from '../types.ts';
import { ciliumConfig } from './signs.ts';

function whoServes(replacement: string | undefined): Traits['services'] {
  if (replacement === undefined) return 'unknown';
  return replacement === 'true' || replacement === 'strict' ? 'cni' : 'kube-proxy';
}

export function ciliumTraits({ view }: Installation): Traits {
  const config = ciliumConfig(view);
  const masqueradesInBpf = config?.['enable-bpf-masquerade'] === 'true';
  const services = whoServes(config?.['kube-proxy-replacement']);
  return {
    isModelled: true,
    forwardsInBpf: true,
    bypassesHostStack: masqueradesInBpf && services === 'cni' && config?.['enable-host-legacy-routing'] !== 'true',
    mayMasqueradeInBpf: !config || masqueradesInBpf,
    services,
    podAddresses: 'node-range',
    poolSetting: undefined,
    peerMacs: 'none',
    writesEntriesOnce: false,
    tunnelHoldsAddress: false,
    resetsTunnelMtu: false,
    mtuOnRoutes: true,
    readyMeansPeered: false,
    podRules: undefined,
    oddRoutes: undefined,
    windows: undefined,
    runsAgentOn: () => true,
    masqueradeOff({ family }) {
      const key = `enable-ipv${family}-masquerade`;
      return config?.[key] === 'false' ? `Cilium has ${key}: false` : undefined;
    },
  };
}
