// What kube-proxy should have written on every node, going by the Services and their EndpointSlices.
import type { IpFamily, KubeEndpointSlice, KubeService, ServicePort } from '@podpath/snapshot/wire';
import {
  type ClusterView,
  distinct,
  familyOf,
  groupBy,
  memoize,
  memoizeLast,
  memoizeLocally,
} from '../../view/index.ts';
import { backendKey, frontendKey, nodePortKey } from './service-tables.ts';

/** kube-proxy leaves a Service with this label to another proxy. */
const OTHER_PROXY = 'service.kubernetes.io/service-proxy-name';

/** One port of a Service, in one IP family, that has a ready endpoint. */
export interface WantedPort {
  service: KubeService;
  port: ServicePort;
  family: IpFamily;
  clusterIp: string;
  frontend: string;
  nodePort?: string;
  /** Whether each backend is ready. */
  backends: ReadonlyMap<string, boolean>;
  /** Under `internalTrafficPolicy: Local`, the nodes with a ready endpoint. Only they serve the ClusterIP. */
  onlyOn?: ReadonlySet<string>;
}

export interface Wanted {
  services: readonly KubeService[];
  /** A port stays the same object for as long as its Service and that Service's slices do. */
  ports: WantedPort[];
  families: { family: IpFamily; ports: WantedPort[] }[];
  /** The backends of all of them. */
  backends: ReadonlySet<string>;
}

function wantedPort(
  service: KubeService,
  clusterIp: string,
  port: ServicePort,
  slices: KubeEndpointSlice[],
): WantedPort[] {
  const family = familyOf(clusterIp);
  // A pasted table does not show the names of ports.
  const isSame = ({ name, protocol }: ServicePort): boolean =>
    protocol === port.protocol && (port.name === undefined || name === port.name);
  const endpoints = slices.flatMap((slice) =>
    slice.ports
      .filter(isSame)
      .flatMap((target) => slice.endpoints.map((endpoint) => ({ ...endpoint, port: target.port })))
      .filter(({ address }) => familyOf(address) === family),
  );
  const ready = endpoints.filter((endpoint) => endpoint.ready);
  if (ready.length === 0) return [];
  // While an endpoint moves between slices, both may list it. The ready ones come last, and so win.
  const backends = new Map([...endpoints, ...ready].map((one) => [backendKey(one.address, one.port), one.ready]));
  const isLocal = service.internalTrafficPolicy === 'Local';
  return [
    {
      service,
      port,
      family,
      clusterIp,
      frontend: frontendKey(clusterIp, port.protocol, port.port),
      nodePort: port.nodePort ? nodePortKey(family, port.protocol, port.nodePort) : undefined,
      backends,
      onlyOn: isLocal ? new Set(distinct(ready.map(({ node }) => node))) : undefined,
    },
  ];
}

const rememberPorts = memoizeLast<WantedPort[]>();

const wantedBy = memoize((services: readonly KubeService[]) =>
  memoizeLocally((slices: readonly KubeEndpointSlice[]): Wanted => {
    const slicesOf = groupBy(slices, ({ namespace, service }) => `${namespace}/${service}`);
    const ports = services
      .filter(({ type, labels }) => type !== 'ExternalName' && labels?.[OTHER_PROXY] === undefined)
      .flatMap((service) => {
        const own = slicesOf.get(`${service.namespace}/${service.name}`) ?? [];
        return rememberPorts(service, own, () =>
          service.clusterIps.flatMap((ip) => service.ports.flatMap((port) => wantedPort(service, ip, port, own))),
        );
      });
    const families = [...groupBy(ports, ({ family }) => family)].map(([family, own]) => ({ family, ports: own }));
    const backends = new Set<string>();
    for (const port of ports) for (const backend of port.backends.keys()) backends.add(backend);
    return { services, ports, families, backends };
  }),
);

/** The same object for as long as neither fact changes. Undefined if either was not collected. */
export function wantedIn(view: ClusterView): Wanted | undefined {
  const [services, slices] = [view.entries('services'), view.entries('endpointSlices')];
  return services && slices && wantedBy(services)(slices);
}
