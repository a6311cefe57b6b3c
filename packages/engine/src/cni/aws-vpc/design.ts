import { primaryAddress } from '../shared/node-tables.ts';
import type { Design } from '../types.ts';

/** Pods hold addresses of the VPC, which routes them, so nodes hold no entries for each other. */
export function awsVpcDesign(): Design {
  return {
    directOnSameSubnet: false,
    bgp: false,
    routesPerPeer: false,
    podRanges: [],
    attach: (node, family) => ({
      node,
      family,
      mode: 'direct',
      podRanges: [],
      endpoint: primaryAddress(node, family),
      published: false,
    }),
  };
}
