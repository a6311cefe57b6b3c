import type { KubeEndpointSlice, KubeService, ServicePort } from '../../wire/index.ts';
import { unlessMasked } from '../errors.ts';
import { defined, listOf, marker, objectOf, objectsOf, textOf, textsOf, unlessEmpty } from '../json.ts';
import { byText } from '../order.ts';
import { optional, toAddress, toPort } from '../values.ts';
import { identityLabelsOf, identityOf, keepStrings, metadataOf } from './metadata.ts';

function toTargetPort(value: unknown): number | string | undefined {
  return typeof value === 'number' ? toPort(value) : textOf(value);
}

function trimPorts(ports: unknown): ServicePort[] {
  return objectsOf(ports)
    .filter(({ port }) => port !== undefined && port !== null)
    .map((port) =>
      defined({
        name: textOf(port.name) || undefined,
        protocol: (textOf(port.protocol) ?? 'TCP').toLowerCase(),
        port: toPort(port.port),
        nodePort: optional(toPort, port.nodePort) || undefined,
        targetPort: toTargetPort(port.targetPort) || undefined,
      }),
    );
}

function addressesIn(values: unknown[]): string[] {
  return values.flatMap((ip) => unlessMasked(() => optional(toAddress, ip)) ?? []);
}

export function trimService(service: unknown): KubeService {
  const { status } = objectOf(service);
  const spec = objectOf(objectOf(service).spec);
  const ingress = objectsOf(objectOf(objectOf(status).loadBalancer).ingress);
  const ips = addressesIn(ingress.map(({ ip }) => ip));
  const externalIps = [...addressesIn(listOf(spec.externalIPs)), ...ips];
  const hasHostname = marker(ingress.some(({ hostname }) => hostname));
  // A balancer whose address was masked would look as if it still waited for one.
  const showsBalancer = spec.type === 'LoadBalancer' && status && ips.length === ingress.filter(({ ip }) => ip).length;
  return defined({
    ...identityOf(service),
    type: textOf(spec.type) ?? 'ClusterIP',
    clusterIps: textsOf(spec.clusterIPs ?? [spec.clusterIP])
      .filter((ip) => ip !== '' && ip !== 'None')
      .map(toAddress),
    externalIps: unlessEmpty([...new Set(externalIps)]),
    ports: trimPorts(spec.ports),
    selector: keepStrings(spec.selector, () => true),
    internalTrafficPolicy: textOf(spec.internalTrafficPolicy),
    externalTrafficPolicy: textOf(spec.externalTrafficPolicy),
    labels: identityLabelsOf(service),
    balancer: showsBalancer ? defined({ ips, hasHostname, class: textOf(spec.loadBalancerClass) }) : undefined,
  });
}

export function trimEndpointSlice(raw: unknown): KubeEndpointSlice {
  const slice = objectOf(raw);
  // kube-proxy ignores names, and every address of an endpoint but the first.
  const endpoints = (slice.addressType === 'FQDN' ? [] : objectsOf(slice.endpoints)).map((endpoint) =>
    defined({
      address: toAddress(listOf(endpoint.addresses)[0]),
      ready: objectOf(endpoint.conditions).ready !== false,
      node: textOf(endpoint.nodeName),
      pod: objectOf(endpoint.targetRef).kind === 'Pod' ? textOf(objectOf(endpoint.targetRef).name) : undefined,
    }),
  );
  return {
    ...identityOf(slice),
    service: textOf(objectOf(metadataOf(slice).labels)['kubernetes.io/service-name']) ?? '',
    ports: trimPorts(slice.ports),
    endpoints: endpoints.sort(byText(({ address }) => address)),
  };
}
