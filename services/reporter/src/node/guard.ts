// The service is not trusted to aim a node. A plan can name only a bounded number of ordinary unicast addresses.
import type { PlannedPeer, ProbePlan } from '@podpath/snapshot/wire';
import { familyOf, inRanges, isOrdinaryAddress, isPort } from '../support/addresses.ts';

export const MAX_PEERS = 32;
const MAX_ADDRESSES = 4;
const MAX_DNS_ENDPOINTS = 16;

function isName(name: unknown): boolean {
  return typeof name === 'string' && Buffer.byteLength(name) <= 253;
}

/** The plan without what must not be probed, and the addresses that were refused. Throws if it is no plan at all. */
export function guardPlan(plan: ProbePlan, allowedCidrs: readonly string[]): { plan: ProbePlan; refused: string[] } {
  if (typeof plan.id !== 'string' || typeof plan.key !== 'string') throw new Error('it has no id or no key');
  const refused = new Set<string>();
  const isInScope = allowedCidrs.length > 0 ? inRanges(allowedCidrs) : (): boolean => true;
  const allows = (address: string): boolean => {
    const allowed = isOrdinaryAddress(address) && isInScope(address);
    if (!allowed) refused.add(address);
    return allowed;
  };
  const allowed = (addresses: string[], port: number | undefined): string[] =>
    isPort(port) ? [...new Set(addresses)].filter(allows).slice(0, MAX_ADDRESSES) : [];

  const ownEnd = plan.tunnel && isOrdinaryAddress(plan.tunnel.sourceAddress) ? plan.tunnel : undefined;
  const isUsable = ({ port, mac, address }: NonNullable<PlannedPeer['tunnel']>): boolean =>
    ownEnd !== undefined &&
    isPort(port) &&
    /^([\da-f]{2}:){5}[\da-f]{2}$/.test(mac) &&
    allows(address) &&
    familyOf(address) === familyOf(ownEnd.sourceAddress);

  const peers = plan.peers
    .filter((peer) => isName(peer.node))
    .slice(0, MAX_PEERS)
    .map((peer) => ({
      ...peer,
      podAddresses: allowed(peer.podAddresses, peer.podPort),
      hostAddresses: allowed(peer.hostAddresses, peer.hostPort),
      tunnel: peer.tunnel && isUsable(peer.tunnel) ? peer.tunnel : undefined,
    }));
  const service = plan.service && {
    ...plan.service,
    addresses: allowed(plan.service.addresses, plan.service.port),
    nodePort: isPort(plan.service.nodePort) ? plan.service.nodePort : undefined,
  };
  const dnsEndpoints = plan.dnsEndpoints.filter(({ address }) => allows(address)).slice(0, MAX_DNS_ENDPOINTS);
  const dnsEndpointsOnOtherPorts = plan.dnsEndpointsOnOtherPorts
    ?.filter(({ address, port }) => isPort(port) && allows(address))
    .slice(0, MAX_DNS_ENDPOINTS - dnsEndpoints.length);
  const survey = isName(plan.survey) ? plan.survey : undefined;
  return {
    plan: {
      id: plan.id,
      key: plan.key,
      peers,
      tunnel: ownEnd,
      service,
      dnsEndpoints,
      dnsEndpointsOnOtherPorts,
      survey,
    },
    refused: [...refused],
  };
}
