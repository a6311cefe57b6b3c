// The Host Networking Service, in one shape for both of its schemas. Ids are lower case.

export interface HnsNetwork {
  id: string;
  name: string;
  /** Lower case: `overlay`, `l2bridge`, `transparent`… */
  type: string;
  managementIp?: string;
  routerMac?: string;
  subnets: { prefix: string; gateway?: string; vni?: number }[];
  remoteSubnets: { prefix: string; providerAddress?: string; routerMac?: string; vni?: number }[];
}

export interface HnsEndpoint {
  id: string;
  networkId?: string;
  address?: string;
  mac?: string;
  remote: boolean;
  /** One list of exceptions for each outbound NAT policy. */
  natExceptions: string[][];
  routes: { prefix: string; encapsulated: boolean }[];
}

export interface HnsLoadBalancer {
  id: string;
  /** Empty for a node port. */
  vips: string[];
  sourceVip?: string;
  ports: { protocol?: string; internalPort?: number; externalPort?: number }[];
  endpointIds: string[];
  applied?: boolean;
}
