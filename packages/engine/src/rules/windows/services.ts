// What the Windows rules share.
import type { HnsEndpoint } from '@podpath/snapshot/wire';
import { type ClusterView, distinct, type NodeView, type Probe } from '../../view/index.ts';
import { serviceAddressOf } from '../probe-flows.ts';
import { podPathHolds, sentBy } from '../suspects.ts';

export interface ServiceLoss {
  node: NodeView;
  probes: Probe[];
  /** The service addresses that fail; where a capture does not say, some that it lists. */
  addresses: string[];
}

const MOST_GUESSED = 3;

export const RECREATE_PODS = "Recreate the node's pods, which keep the HNS policies that they were made with";

/** The probe's endpoint if it is known, else all local ones. */
export function podEndpoints(node: NodeView): HnsEndpoint[] {
  const local = node.entries('hnsEndpoints')?.filter(({ remote }) => !remote) ?? [];
  const probing = local.filter(({ address = '' }) => node.podAddresses.includes(address));
  return probing.length > 0 ? probing : local;
}

/** The Windows nodes whose pods lose services, while nothing is known to be wrong with the pod network. */
export function serviceLosses(view: ClusterView, failing: readonly Probe[]): ServiceLoss[] {
  return view.nodes.flatMap((node) => {
    const probes = sentBy(failing, node.name, ['service', 'dns']).filter((probe) => podPathHolds(view, probe));
    if (probes.length === 0 || node.os !== 'windows') return [];
    const probed = distinct(probes.map((probe) => serviceAddressOf(view, probe)));
    const listed = (): string[] =>
      view
        .entries('services')
        ?.flatMap(({ clusterIps }) => clusterIps)
        .sort() ?? [];
    return [{ node, probes, addresses: probed.length > 0 ? probed : listed().slice(0, MOST_GUESSED) }];
  });
}

/** A setting that takes all services from a pod does not let one of them through. */
export function losesEveryService(view: ClusterView, { node }: ServiceLoss): boolean {
  return !view.probes.from(node.name).some(({ ok, kind }) => ok && (kind === 'service' || kind === 'dns'));
}
