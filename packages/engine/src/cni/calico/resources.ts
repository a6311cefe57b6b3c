// What Calico's resources and its agent's environment say.

import type { CniResource } from '@podpath/snapshot/wire';
import { asText, type ClusterView, configMap, contains, distinct, field, resourcesOf } from '../../view/index.ts';
import type { PodOnNode, Traits } from '../shared/traits.ts';
import { isBefore } from '../shared/version.ts';
import type { Installation } from '../types.ts';

/** The IPPools for pods and tunnels. A pool that is only for load balancers is no part of the pod network. */
export function podPools(view: ClusterView): CniResource[] {
  return resourcesOf(view, 'IPPool').filter(({ spec: { allowedUses } }) => {
    const uses = Array.isArray(allowedUses) ? allowedUses : [];
    return uses.length === 0 || uses.some((use) => use !== 'LoadBalancer');
  });
}

/** The pools that hold this pod, and do not masquerade it. */
export function poolsWithoutNat(view: ClusterView, { address = '' }: PodOnNode): CniResource[] {
  return podPools(view).filter(({ spec }) => spec.natOutgoing !== true && contains(String(spec.cidr), address));
}

/** `bird` runs BGP, `vxlan` routes without it, and under `none` Calico only enforces policy, as on AKS and GKE. */
export function backendOf({ view, containers }: Installation): string {
  const spec = resourcesOf(view, 'Installation')[0]?.spec;
  const plugin = asText(field(spec, 'cni', 'type')) ?? 'Calico';
  const bgp = field(spec, 'calicoNetwork', 'bgp');
  const [ofAgent] = distinct(containers.map(({ env }) => env?.CALICO_NETWORKING_BACKEND));
  if (ofAgent) return ofAgent.toLowerCase();
  if (bgp === 'Enabled') return 'bird';
  if (plugin !== 'Calico') return 'none';
  return bgp === 'Disabled' ? 'vxlan' : (configMap(view, 'calico-config')?.data.calico_backend ?? 'bird');
}

/** Felix's BPF data plane takes over from kube-proxy, also where another CNI makes the pod network. */
export function servicesBesideFelix(view: ClusterView, otherwise: Traits['services']): Traits['services'] {
  const inBpf = resourcesOf(view, 'FelixConfiguration').some(({ spec }) => field(spec, 'bpfEnabled') === true);
  return inBpf ? 'cni' : otherwise;
}

/** False where the version is unknown. */
export function isOlderThan({ version }: Installation, than: string): boolean {
  return isBefore(version, than);
}
