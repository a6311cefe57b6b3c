import { isIpv6, nthAddress } from '../network/addresses.ts';
import type { KubeObject } from './kube-api.ts';
import type { Ranges } from './spec.ts';
import type { Pod, ServiceSpec, Workload } from './workload.ts';

export function serviceAddresses(service: ServiceSpec, ranges: Ranges): string[] {
  return ranges.services.map((range) => nthAddress(range, service.offset));
}

export function serviceObject(
  workload: Pick<Workload, 'namespace' | 'labels'>,
  service: ServiceSpec,
  ranges: Ranges,
): KubeObject {
  const clusterIPs = serviceAddresses(service, ranges);
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: service.name, namespace: workload.namespace, labels: service.labels ?? workload.labels },
    spec: {
      type: service.ports.some((port) => port.nodePort) ? 'NodePort' : 'ClusterIP',
      ipFamilyPolicy: 'PreferDualStack',
      clusterIP: clusterIPs[0],
      clusterIPs,
      selector: workload.labels,
      ports: service.ports,
    },
  };
}

/** One slice for each IP family, as the EndpointSlice controller would write them. */
export function endpointSlices(workload: Workload, service: ServiceSpec, ranges: Ranges, pods: Pod[]): KubeObject[] {
  return ranges.services.map((range, family) => {
    const addressType = isIpv6(range) ? 'IPv6' : 'IPv4';
    return {
      apiVersion: 'discovery.k8s.io/v1',
      kind: 'EndpointSlice',
      metadata: {
        name: `${service.name}-${addressType.toLowerCase()}`,
        namespace: workload.namespace,
        labels: { 'kubernetes.io/service-name': service.name },
      },
      addressType,
      ports: service.ports.map(({ name, protocol, port }) => ({ name, protocol, port })),
      endpoints: pods
        .filter((pod) => pod.addresses[family])
        .map((pod) => ({
          addresses: [pod.addresses[family]],
          nodeName: pod.node.name,
          conditions: { ready: pod.state === 'Running' },
        })),
    };
  });
}
