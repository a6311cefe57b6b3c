import type { KubeService } from '@podpath/snapshot/wire';
import { cniOf } from '../../cni/index.ts';
import { type ClusterView, contains, type Endpoint, memoize } from '../../view/index.ts';

const knownAddresses = memoize((view: ClusterView) => {
  const endpoints = view.entries('endpointSlices')?.flatMap((slice) => slice.endpoints) ?? [];
  const pods = view.entries('pods') ?? [];
  return new Set([...endpoints.map(({ address }) => address), ...pods.flatMap(({ ips }) => ips)]);
});

const readyAddresses = memoize(
  (endpoints: readonly Endpoint[]) => new Set(endpoints.filter(({ ready }) => ready).map(({ address }) => address)),
);

/** Whether rules that lead to an address lead nowhere. Without EndpointSlices, the pods of the service's namespace tell. */
export function isDeadBackend(view: ClusterView, address: string, service?: KubeService): boolean {
  const endpoints = service && view.endpointsOf(service);
  if (endpoints?.length) return !readyAddresses(endpoints).has(address);
  const canTell = service
    ? view.whole('pods')?.some((pod) => pod.namespace === service.namespace && pod.ips.length > 0)
    : view.whole('endpointSlices') !== undefined;
  const isPodAddress = cniOf(view).podRanges.some((range) => contains(range, address));
  return canTell === true && isPodAddress && !knownAddresses(view).has(address);
}
