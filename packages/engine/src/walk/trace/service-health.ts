// What Kubernetes' own objects say is wrong with a service, which no node's tables can explain.
import type { KubeService, KubeWorkload, ServicePort } from '@podpath/snapshot/wire';
import { backendsOf } from '../../reach/index.ts';
import { type ClusterView, counted, distinct, listOf } from '../../view/index.ts';
import type { Flow, Hop, Walk } from '../types.ts';
import { firstPacket } from '../walk.ts';

export interface ServiceTrouble {
  /** A sentence. */
  text: string;
  /** Nothing can answer. Otherwise a pod may still listen on a port that it does not declare. */
  isFatal: boolean;
}

function declaredPorts(workloads: readonly KubeWorkload[]): string {
  const ports = workloads.flatMap(({ ports = [] }) => ports);
  return listOf(distinct(ports.map(({ name, port, protocol }) => `${port}/${protocol}${name ? ` (${name})` : ''}`)), 6);
}

export function troubleWith(view: ClusterView, service: KubeService, port: ServicePort): ServiceTrouble | undefined {
  const endpoints = view.endpointsOf(service);
  if (!endpoints) return undefined;
  const name = `Service ${service.namespace}/${service.name}`;
  const backends = backendsOf(view, service, port);
  const workloads = backends.flatMap(({ party }) => party.workloads);
  const who = listOf(backends.map(({ party }) => party.name));
  const { targetPort = port.port, protocol } = port;
  const isDeclared = workloads.some(({ ports }) =>
    ports?.some((own) => own.protocol === protocol && [own.name, own.port].includes(targetPort)),
  );
  const declared = declaredPorts(workloads);
  const misfit = `${name} has the targetPort ${targetPort}, which fits no port of ${who}: ${declared ? `its pods declare ${declared}` : 'its pods declare none'}.`;
  if (typeof targetPort === 'string' && workloads.length > 0 && !isDeclared) return { text: misfit, isFatal: true };
  if (endpoints.some(({ ready }) => ready))
    return declared && !isDeclared ? { text: misfit, isFatal: false } : undefined;

  const selector = Object.entries(service.selector ?? {}).map((term) => term.join('='));
  let why = '';
  if (endpoints.length > 0) why = `: it has ${counted(endpoints.length, 'endpoint')}, not ready`;
  else if (workloads.length > 0) why = `: ${who} has no running pod`;
  else if (selector.length > 0 && view.entries('workloads'))
    why = `: its selector ${selector.join(',')} matches no workload`;
  return { text: `${name} has no ready pod${why}.`, isFatal: true };
}

/** Where the walk could not see what translates the address, a service without a backend still ends it for sure. */
export function endedBy(trouble: ServiceTrouble | undefined, flow: Flow, walk: Walk): Walk {
  const node = walk.hops.findLast((hop) => hop.node !== undefined)?.node;
  if (!trouble?.isFatal || walk.drop || walk.service || node === undefined) return walk;
  const { direction, mark: _, ...packet } = firstPacket(flow);
  const text = 'Nothing stands behind the service address';
  const hop: Hop = { node, direction, stage: 'service', verdict: 'dropped', text, packet };
  const cause = { reason: 'no-backend', address: flow.to.address, port: flow.port } as const;
  return {
    ...walk,
    outcome: 'dropped',
    completed: false,
    hops: [...walk.hops.filter(({ stage }) => stage !== 'service'), hop],
    drop: { ...cause, node, direction, packet, afterUnknown: false, text },
  };
}
