// What each kind of probe means. Other code asks this table, so a new kind cannot be forgotten in some list.
import type { ProbeKind } from '@podpath/snapshot/wire';

export interface ProbeMeaning {
  sentFrom: 'pod' | 'host';
  /** What it tests. `pod` is a peer's probe pod, and `host` is a peer's own address. */
  target: 'pod' | 'service' | 'dns' | 'outside' | 'host';
  /** What a user loses when it fails. A probe without this only tells causes apart, and alone is never a fault. */
  traffic?: string;
  /** A summary of impact leaves this kind out when the broader kind fails too. */
  impliedBy?: ProbeKind;
  /** It cannot pass while one of these kinds fails on the same path. */
  dependsOn: readonly ProbeKind[];
  /** A service picks the pod that answers it, which may be on a node that has just gone. */
  isBalanced?: true;
  /** It tests the sending node's rules for a ClusterIP. */
  testsClusterIp?: true;
  /** Many clouds and proxies filter it, so one that has never passed may be meant to fail. */
  isOftenFiltered?: true;
  /** When it passes between two nodes, their pods can reach each other. */
  provesPodPath?: true;
  /** People try it by hand in place of a pod-to-pod connection, so in a capture its failure hints at a broken pod path. */
  standsInForPod?: true;
  /** A timeline leaves out its failures, which mostly repeat those of another kind. */
  isMinor?: true;
}

/** In the order in which a user would care about a failure. */
export const PROBE_MEANINGS: Readonly<Record<ProbeKind, ProbeMeaning>> = {
  pod: { sentFrom: 'pod', target: 'pod', traffic: 'pod-to-pod traffic', dependsOn: ['pod'], provesPodPath: true },
  'pod-udp': {
    sentFrom: 'pod',
    target: 'pod',
    traffic: 'UDP between pods',
    impliedBy: 'pod',
    dependsOn: ['pod'],
    isOftenFiltered: true,
    provesPodPath: true,
    standsInForPod: true,
    isMinor: true,
  },
  'pod-large': {
    sentFrom: 'pod',
    target: 'pod',
    traffic: 'large packets between pods',
    impliedBy: 'pod',
    dependsOn: ['pod', 'pod-udp'],
    provesPodPath: true,
  },
  'pod-icmp': {
    sentFrom: 'pod',
    target: 'pod',
    traffic: 'ping between pods',
    impliedBy: 'pod',
    dependsOn: ['pod'],
    isOftenFiltered: true,
    standsInForPod: true,
    isMinor: true,
  },
  service: {
    sentFrom: 'pod',
    target: 'service',
    traffic: 'services',
    dependsOn: ['pod'],
    isBalanced: true,
    testsClusterIp: true,
    provesPodPath: true,
    standsInForPod: true,
  },
  dns: {
    sentFrom: 'pod',
    target: 'dns',
    traffic: 'DNS',
    dependsOn: ['pod', 'pod-udp', 'service'],
    isBalanced: true,
    testsClusterIp: true,
    provesPodPath: true,
    standsInForPod: true,
  },
  'dns-direct': {
    sentFrom: 'pod',
    target: 'dns',
    traffic: 'DNS',
    dependsOn: ['pod', 'pod-udp'],
    provesPodPath: true,
    standsInForPod: true,
  },
  'dns-upstream': {
    sentFrom: 'pod',
    target: 'dns',
    traffic: 'DNS for outside names',
    impliedBy: 'dns',
    dependsOn: ['pod', 'pod-udp', 'service', 'dns'],
    isBalanced: true,
    isOftenFiltered: true,
  },
  egress: {
    sentFrom: 'pod',
    target: 'outside',
    traffic: 'traffic to the outside',
    dependsOn: [],
    isOftenFiltered: true,
  },
  'host-pod': {
    sentFrom: 'host',
    target: 'pod',
    traffic: 'traffic from hosts',
    impliedBy: 'pod',
    dependsOn: ['pod'],
    standsInForPod: true,
    isMinor: true,
  },
  'host-service': {
    sentFrom: 'host',
    target: 'service',
    traffic: 'traffic from hosts',
    impliedBy: 'service',
    dependsOn: ['pod', 'host-pod', 'service'],
    isBalanced: true,
    testsClusterIp: true,
    standsInForPod: true,
  },
  nodeport: {
    sentFrom: 'host',
    target: 'service',
    traffic: 'node ports',
    dependsOn: ['pod', 'host-pod'],
    isBalanced: true,
    isMinor: true,
  },
  'load-balancer': {
    sentFrom: 'host',
    target: 'service',
    traffic: 'the load balancer',
    dependsOn: ['pod', 'host-pod'],
    isBalanced: true,
  },
  host: { sentFrom: 'host', target: 'host', dependsOn: [], isMinor: true },
  tunnel: { sentFrom: 'host', target: 'host', dependsOn: [], isMinor: true },
};

/** A newer reporter may send a kind that this version does not know. Such a probe is said to mean nothing. */
const UNKNOWN_KIND: ProbeMeaning = { sentFrom: 'host', target: 'host', dependsOn: [] };

export function meaningOf({ kind }: { kind: ProbeKind }): ProbeMeaning {
  return Object.hasOwn(PROBE_MEANINGS, kind) ? PROBE_MEANINGS[kind] : UNKNOWN_KIND;
}

/** In the table's order. */
export function kindsWhere(test: (meaning: ProbeMeaning) => boolean | undefined): ProbeKind[] {
  return (Object.keys(PROBE_MEANINGS) as ProbeKind[]).filter((kind) => test(PROBE_MEANINGS[kind]));
}

/** False for the probes that only tell causes apart. */
export function hurtsTraffic(probe: { kind: ProbeKind }): boolean {
  return meaningOf(probe).traffic !== undefined;
}

/** Every kind that is sent to a peer's probe pod. */
export const TO_PODS: readonly ProbeKind[] = kindsWhere(({ target }) => target === 'pod');
/** Every kind that tests its sender's rules for a ClusterIP. */
export const TO_SERVICES: readonly ProbeKind[] = kindsWhere(({ testsClusterIp }) => testsClusterIp);
