import type { KubeService } from '@podpath/snapshot/wire';
import type { ClusterView, Endpoint } from './cluster.ts';

const DNS_SERVICE_NAMES = ['kube-dns', 'coredns', 'rke2-coredns-rke2-coredns'];

export function dnsService(view: ClusterView): KubeService | undefined {
  return view
    .entries('services')
    ?.find(({ namespace, name }) => namespace === 'kube-system' && DNS_SERVICE_NAMES.includes(name));
}

export function dnsEndpoints(view: ClusterView): Endpoint[] | undefined {
  const service = dnsService(view);
  return service && view.endpointsOf(service);
}

/** The Service over all of podpath's probe pods. */
export function probeService(view: ClusterView): KubeService | undefined {
  return view.entries('services')?.find((service) => service.labels?.['app.kubernetes.io/name'] === 'podpath-probe');
}
