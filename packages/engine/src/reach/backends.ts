// Policies see a connection to a service after its address was translated: to a pod behind it, on the pod's own port.
import type { KubeService, KubeWorkload, ServicePort } from '@podpath/snapshot/wire';
import { type ClusterView, compareText, distinct, groupBy } from '../view/index.ts';
import { addressParty, nameOf, type Party, workloadParty } from './parties.ts';
import { workloadsIn } from './running-pods.ts';

export interface Backend {
  party: Party;
  /** Absent where the service's `targetPort` is a name that these pods lack. */
  port: number | undefined;
}

function portOf({ targetPort, port, protocol }: ServicePort, { ports = [] }: KubeWorkload): number | undefined {
  if (typeof targetPort !== 'string') return targetPort ?? port;
  return ports.find((own) => own.name === targetPort && own.protocol === protocol)?.port;
}

function bySelector(view: ClusterView, { namespace, selector = {} }: KubeService, port?: ServicePort): Backend[] {
  const isSelected = ({ labels, varyingLabels = [] }: KubeWorkload): boolean => {
    const terms = Object.entries(selector);
    const steady = terms.filter(([key]) => !varyingLabels.includes(key));
    return steady.length > 0 && steady.every(([key, value]) => labels[key] === value);
  };
  const selected = workloadsIn(view, namespace).filter(isSelected);
  const groups = groupBy(selected, (workload) => `${workload.name} ${port && portOf(port, workload)}`);
  return [...groups.values()].map((own) => ({
    party: workloadParty(view, own),
    port: port && own[0] && portOf(port, own[0]),
  }));
}

function byEndpoints(view: ClusterView, service: KubeService, port?: ServicePort): Backend[] {
  const slices = view.entries('endpointSlices') ?? [];
  const backends = slices
    .filter((slice) => slice.namespace === service.namespace && slice.service === service.name)
    .flatMap(({ ports, endpoints }) => {
      const own = port && ports.find(({ name, protocol }) => name === port.name && protocol === port.protocol)?.port;
      return endpoints.map(({ address }) => ({ party: addressParty(view, address), port: own }));
    });
  const nameFor = ({ party }: Backend): string => (party.workloads[0] ? nameOf(party.workloads[0]) : party.name);
  return [...groupBy(backends, nameFor)].map(([name, own]) => ({
    party: {
      name,
      ends: own.flatMap(({ party }) => party.ends),
      workloads: distinct(own.flatMap(({ party }) => party.workloads)),
    },
    port: own[0]?.port,
  }));
}

/** One for each workload or outside address behind the service, in name order. */
export function backendsOf(view: ClusterView, service: KubeService, port?: ServicePort): Backend[] {
  const selected = bySelector(view, service, port);
  const backends = selected.length > 0 ? selected : byEndpoints(view, service, port);
  return backends.sort((a, b) => compareText(a.party.name, b.party.name));
}
