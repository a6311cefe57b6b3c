import type { Machine } from '../machine.ts';
import { type Workload, workloadsOf } from '../services.ts';

export const BUSY_SERVICES = 5000;
export const ENDPOINTS_PER_SERVICE = 5;
export const BUSY_PODS = 250;

/** The first addresses of a node's range are the tunnel's, the probe's and a DNS pod's. */
export const FIRST_APPLICATION_HOST = 4;

/** The nth of all endpoints that there have ever been. They go round the nodes, and then round a node's addresses. */
export function endpointAt(machines: readonly Machine[], serial: number): Workload['endpoints'][number] {
  const machine = machines[serial % machines.length] as Machine;
  const host = FIRST_APPLICATION_HOST + (Math.floor(serial / machines.length) % (BUSY_PODS - 2));
  return { address: machine.podAddress(host), ready: true, node: machine.name };
}

/** DNS, the probes' service, and applications of five pods each. */
export function busyWorkloadsOf(machines: readonly Machine[], services: number): Workload[] {
  return workloadsOf(machines, services, machines.length).map((workload, index) => {
    const first = (index - 2) * ENDPOINTS_PER_SERVICE;
    if (first < 0) return workload;
    const endpoints = Array.from({ length: ENDPOINTS_PER_SERVICE }, (_, pod) => endpointAt(machines, first + pod));
    return { ...workload, endpoints };
  });
}
