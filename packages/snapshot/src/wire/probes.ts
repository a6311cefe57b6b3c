export const PROBE_KINDS = [
  'pod',
  'pod-udp',
  'pod-large',
  'pod-icmp',
  'host-pod',
  'host-service',
  'service',
  'nodeport',
  'load-balancer',
  'dns',
  'dns-direct',
  'dns-upstream',
  'egress',
  'host',
  'tunnel',
] as const;

export type ProbeKind = (typeof PROBE_KINDS)[number];

/** How peers reach this node's two responders. */
export interface ProbeAgent {
  /** Whether the pod probe is answering its node's reporter. */
  running: boolean;
  podAddresses: string[];
  podPort?: number;
  hostPort: number;
}

/**
 * The confirmed outcome of one probe from the reporting node. It holds no time or latency, so the `probes` fact
 * changes only on a transition. A rotating peer appears only while something towards it fails.
 */
export interface ProbeResult {
  kind: ProbeKind;
  /** The peer. The node itself for its own gateway; absent for a target that belongs to no node. */
  to?: string;
  address?: string;
  /** A live `tunnel` probe is only ever `sent`: the peer's `heard` fact says whether it arrived. */
  result: 'ok' | 'fail' | 'sent';
  /** It fails, and has not passed since the node booted. Captures cannot tell. */
  neverPassed?: true;
}

/** A probe that reached this node lately. Reported for `tunnel`, and for peers that say their probes are failing. */
export interface HeardProbe {
  kind: ProbeKind;
  from: string;
  /** The address that the sender aimed at, before any NAT. */
  address?: string;
}

/** Probes sent, probes lost, and the mean round trip in microseconds of those that were answered. */
export type Tally = [sent: number, lost: number, rttMicros: number];

/** Loss and latency over some period: for each kind, and for each peer only for `pod`. */
export interface Samples {
  kinds: Partial<Record<ProbeKind, Tally>>;
  peers: Record<string, Tally>;
}

/** Probes sent and lost for each kind, since the reporter started. */
export type Totals = Partial<Record<ProbeKind, [sent: number, lost: number]>>;

export interface RecentSamples extends Samples {
  /** The reporters that send it are those that send the `counts` fact. */
  totals?: Totals;
}

export interface Rollup extends Samples {
  /** The start of the hour, by the reporter's clock. */
  hour: string;
}
