import type { KubePod, KubeService, ServicePort } from '@podpath/snapshot/wire';
import type { ClusterView, Endpoint } from './cluster.ts';
import { distinct } from './lists.ts';
import { memoize } from './memo.ts';

export const DNS_PORT = 53;

const USUAL_DNS_SERVICES = [
  'kube-system/kube-dns',
  'kube-system/coredns',
  'kube-system/rke2-coredns-rke2-coredns',
  'openshift-dns/dns-default',
];
const DNS_POD = /^((rke2-coredns-rke2-)?(coredns|kube-dns)|dns-default)-(?!autoscaler)/;

export interface DnsEndpoint extends Endpoint {
  /** The UDP port of the pod itself, such as 5353 on OpenShift. Clients still ask the Service on port 53. */
  port: number;
}

const servicesByAddress = memoize(
  (services: readonly KubeService[]) =>
    new Map(services.flatMap((service) => service.clusterIps.map((address) => [address, service] as const))),
);
const dnsPodsIn = memoize((pods: readonly KubePod[]) => pods.filter((pod) => DNS_POD.test(pod.name)));

export function serviceAt(view: ClusterView, clusterIp: string): KubeService | undefined {
  const services = view.entries('services');
  return services && servicesByAddress(services).get(clusterIp);
}

function dnsPortOf(service: KubeService): ServicePort | undefined {
  return service.ports.find(({ protocol, port }) => protocol === 'udp' && port === DNS_PORT);
}

function serviceThatPodsAsk(view: ClusterView): KubeService | undefined {
  for (const node of view.nodes) {
    const [nameserver] = node.entries('podResolver')?.[0]?.nameservers ?? [];
    const service = nameserver === undefined ? undefined : serviceAt(view, nameserver);
    if (service && dnsPortOf(service)) return service;
  }
  return undefined;
}

/** The Service in the pods' resolv.conf, in any namespace. Without that fact, or behind a node-local cache, its name decides. */
export const dnsService = memoize(
  (view: ClusterView): KubeService | undefined =>
    serviceThatPodsAsk(view) ??
    view.entries('services')?.find(({ namespace, name }) => USUAL_DNS_SERVICES.includes(`${namespace}/${name}`)),
);

export const dnsEndpoints = memoize((view: ClusterView): readonly DnsEndpoint[] | undefined => {
  const service = dnsService(view);
  if (!service) return undefined;
  // An EndpointSlice gives each of its ports the name of the Service's port that leads there.
  const portName = dnsPortOf(service)?.name;
  return view
    .entries('endpointSlices')
    ?.filter((slice) => slice.namespace === service.namespace && slice.service === service.name)
    .flatMap(({ ports, endpoints }) => {
      const port = ports.find(({ protocol, name }) => protocol === 'udp' && name === portName)?.port ?? DNS_PORT;
      return endpoints.map((endpoint) => ({ ...endpoint, port }));
    });
});

/** The port that a `dns-direct` probe of this address asks. */
export function dnsPortAt(view: ClusterView, address: string | undefined): number {
  const endpoints = dnsEndpoints(view) ?? [];
  return (endpoints.find((endpoint) => endpoint.address === address) ?? endpoints[0])?.port ?? DNS_PORT;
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

export function isProbePod({ labels }: Pick<KubePod, 'labels'>): boolean {
  return labels?.['app.kubernetes.io/name'] === 'podpath-probe';
}

/** The Service over all of podpath's probe pods. */
export function probeService(view: ClusterView): KubeService | undefined {
  return view.entries('services')?.find((service) => service.labels?.['app.kubernetes.io/name'] === 'podpath-probe');
}
