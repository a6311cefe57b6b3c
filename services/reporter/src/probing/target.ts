import type { PlannedPeer, ProbeKind } from '@podpath/snapshot/wire';

/** One thing to probe. */
export interface Target {
  kind: ProbeKind;
  /** As in `ProbeResult`. */
  to?: string;
  address: string;
  port: number;
  /** The name that a DNS probe asks for. */
  name?: string;
  /** The size of a `pod-large` datagram's payload. */
  bytes?: number;
  /** What a `tunnel` frame wraps: a datagram from our end of the tunnel to the responder at the peer's end. */
  inner?: Omit<NonNullable<PlannedPeer['tunnel']>, 'port'> & { sourceAddress: string; port: number };
}

/** What a probe tells the peer that it reaches. */
export interface Flags {
  /** Probes between the two are failing, so the peer should report what it hears. */
  failing?: true;
  /** Something changed, so the peer should look again and report. */
  wake?: true;
  /** The path seems lossy or slow, so the peer should measure it too. */
  doubt?: true;
}

export interface Job extends Flags {
  target: Target;
  attempts: number;
  /** What was true until now. One answer keeps a path passing, and it takes three to make it pass again. */
  expectPass: boolean;
  /** The path's last round trip, which paces a burst. */
  rttMs?: number;
  /** Silence is what is expected, so it is waited for only briefly. */
  brief?: true;
}

export interface Outcome {
  passed: boolean;
  rttMicros?: number;
  /** The peer's kernel accepted the connection, and its responder is too starved to answer. The path works. */
  stalled?: true;
}

/** Who is probing, and the cluster's probe key. */
export interface Identity {
  node: string;
  key: string;
}

const HOST_KINDS: readonly ProbeKind[] = ['host', 'host-pod', 'host-service', 'nodeport', 'load-balancer', 'tunnel'];

export function runsOnHost(kind: ProbeKind): boolean {
  return HOST_KINDS.includes(kind);
}
