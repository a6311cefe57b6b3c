import type { MatrixCell } from '@podpath/api/types';

export type Kind = MatrixCell['kind'];

/** What each kind of probe tries. */
export const KINDS: Record<Kind, string> = {
  pod: "TCP from a pod to a peer's pod",
  'pod-udp': "UDP from a pod to a peer's pod",
  'pod-large': "A datagram that fills the pod's MTU",
  'pod-icmp': "Ping from a pod to a peer's pod",
  'host-pod': "From the host to a peer's pod",
  'host-service': 'From the host to a service address',
  service: 'From a pod to a service',
  nodeport: "From the host to a peer's node port",
  'load-balancer': 'From the host to a load balancer',
  dns: "A cluster name, from the pod's own resolver",
  'dns-direct': 'A cluster name, from each DNS endpoint',
  'dns-upstream': "An outside name, from the pod's own resolver",
  egress: 'From a pod to the outside',
  host: 'From the host to each address of a peer. Alone, a failure is no fault',
  tunnel: 'One VXLAN frame to each address of a peer. Alone, a failure is no fault',
};

export const KIND_NAMES = Object.keys(KINDS) as Kind[];
