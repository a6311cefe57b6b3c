import type { KubePod, KubeService } from '@podpath/snapshot/wire';
import type { ClusterView, Endpoint } from './cluster.ts';
import { distinct } from './lists.ts';
import { memoize } from './memo.ts';

const DNS_SERVICE_NAMES = ['kube-dns', 'coredns', 'rke2-coredns-rke2-coredns'];
const DNS_POD = /^(rke2-coredns-rke2-)?(coredns|kube-dns)-(?!autoscaler)/;

const servicesByAddress = memoize(
  (services: readonly KubeService[]) =>
    new Map(services.flatMap((service) => service.clusterIps.map((address) => [address, service] as const))),
);
const dnsPodsIn = memoize((pods: readonly KubePod[]) => pods.filter((pod) => DNS_POD.test(pod.name)));

export function serviceAt(view: ClusterView, clusterIp: string): KubeService | undefined {
  const services = view.entries('services');
  return services && servicesByAddress(services).get(clusterIp);
}

export function dnsService(view: ClusterView): KubeService | undefined {
  return view
    .entries('services')
    ?.find(({ namespace, name }) => namespace === 'kube-system' && DNS_SERVICE_NAMES.includes(name));
}

export function dnsEndpoints(view: ClusterView): readonly Endpoint[] | undefined {
  const service = dnsService(view);
  return service && view.endpointsOf(service);
}

export function dnsPods(view: ClusterView): KubePod[] | undefined {
  const pods = view.entries('pods');
  return pods && dnsPodsIn(pods);
}

/** Where the cluster's DNS runs. Empty if that is not known. */
export function dnsNodes(view: ClusterView): string[] {
  const serving = distinct(dnsEndpoints(view)?.map((endpoint) => endpoint.node) ?? []);
  return serving.length > 0 ? serving : distinct(dnsPods(view)?.map((pod) => pod.node) ?? []);
}

/** The Service over all of podpath's probe pods. */
export function probeService(view: ClusterView): KubeService | undefined {
  return view.entries('services')?.find((service) => service.labels?.['app.kubernetes.io/name'] === 'podpath-probe');
}
