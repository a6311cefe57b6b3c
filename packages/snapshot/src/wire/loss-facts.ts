// What a node reports of partial failures. A quiet node's lists are empty or constant, so they add nothing to history.
import type { ProbeKind } from './probes.ts';

/**
 * What a reporter counted on one path, since the trouble began or over its last five minutes. Each try is one datagram
 * and its answer, so the counts are of packets. The `counts` fact is empty while nothing is lossy or slow. Otherwise it
 * also lists the paths that were measured and found well, since those show where the trouble is not.
 */
export interface PathCounts {
  /** `pod` and `host` go to a peer's two responders, and the `dns` kinds are queries. `egress` counts connections. */
  kind: ProbeKind;
  /** As in `ProbeResult`. */
  to?: string;
  address?: string;
  sent: number;
  /** Tries that got no answer. */
  lost: number;
  /** Of `lost`, those that never reached the peer, by its own count. The rest were answers lost on the way back. */
  lostOutbound?: number;
  /** Of `lost`, the queries that a DNS server answered with an error. */
  refused?: number;
  /** The lower quartile of the latest round trips, which a busy CPU hardly moves. */
  rttMicros?: number;
  /** The same figure from before the path turned slow. Present only while it is slow. */
  usualRttMicros?: number;
  /** The peer says that it is too short of CPU to answer in time. */
  peerIsStarved?: true;
}

/** A kernel or NIC counter that grew while the `counts` were taken. The `counters` fact is empty when `counts` is. */
export interface GrownCounter {
  /** Where it is read: `conntrack`, `udp`, `tcp`, `softnet`, `neighbour`, `link` or `ethtool`. */
  source: string;
  /** The kernel's or the driver's own name, such as `insert_failed`, `RcvbufErrors` or `pps_allowance_exceeded`. */
  name: string;
  device?: string;
  grewBy: number;
  seconds: number;
}

/** The one entry of the `starved` fact, which is empty unless the reporter or its pod probe lastingly runs late. */
export interface Starvation {
  /** How late their timers typically fired, in milliseconds. */
  lateMillis: number;
  /** The share of time in which some task waited for a CPU, from 0 to 100, where the kernel says. */
  cpuPressure?: number;
}

/**
 * The one entry of the `survey` fact: a few hundred datagrams to the peers' pods, sent once for each `ProbePlan.survey`.
 * It is a node's loss and latency on its present versions, which the gate compares with those before.
 */
export interface Survey {
  id: string;
  sent: number;
  lost: number;
  /** The lower quartile of the round trips to the nearest peers. */
  rttMicros?: number;
}

export const CHECK_TYPES = ['tcp', 'dns', 'http'] as const;

/** The confirmed outcome of one of the user's own targets, tried from the probe pod. */
export interface CheckResult {
  name: string;
  type: (typeof CHECK_TYPES)[number];
  /** `HOST:PORT`, a DNS name, or a URL without its credentials and query. */
  target: string;
  result: 'ok' | 'fail';
  /** How far a failing one got: `lookup`, `timeout`, `refused`, `unreachable`, `tls` or `status`. */
  failure?: string;
  /** The HTTP status that counted as a failure. */
  status?: number;
  /** Of a failing one: whether the same try passes from the node's own network. */
  passesFromHost?: boolean;
}
