// What a node's reporter and its pod probe say to each other, through their shared folder and never the network.
import type { Collected, NodeEntries } from '@podpath/snapshot/wire';
import type { Check, CheckOutcome } from '../checks/check.ts';
import type { ProbeRequest } from '../probing/message.ts';
import type { Identity, Job, Outcome } from '../probing/target.ts';
import type { Train, TrainCounts } from '../probing/train.ts';

/** The pod's network, seen from inside. */
export interface PodView {
  port: number;
  addresses: string[];
  gateways: string[];
  mtu?: number;
  canPing: boolean;
  /** Absent from a probe of an older release, which knows no trains, checks or long bursts. */
  canCount?: true;
  facts: Pick<Collected<NodeEntries>, 'podLinks' | 'podAddresses' | 'podResolver'>;
}

export type ToProbe =
  | { type: 'identity'; identity: Identity }
  | { type: 'run'; id: number; jobs: Job[]; earlyAfterMs?: number }
  | { type: 'count'; id: number; trains: Train[] }
  | { type: 'check'; id: number; check: Check }
  | { type: 'look'; id: number };

export type FromProbe =
  | { type: 'view'; id: number; view: PodView }
  /** What is known after `earlyAfterMs`, if some jobs are still running then. `outcomes` follows. */
  | { type: 'early'; id: number; outcomes: (Outcome | null)[] }
  | { type: 'outcomes'; id: number; outcomes: Outcome[]; lateMs?: number }
  | { type: 'counts'; id: number; counts: TrainCounts[] }
  | { type: 'checked'; id: number; outcome: CheckOutcome }
  | { type: 'heard'; request: ProbeRequest };

export interface ChannelEvents<Incoming> {
  onOpen(): void;
  onMessage(message: Incoming): void;
  onClose(): void;
}

/** Outlives its connections: it reopens by itself until it is stopped. */
export interface Channel<Outgoing> {
  /** Dropped while the other end is away. */
  send(message: Outgoing): void;
  /** Gives up on the present connection. */
  reset(): void;
  stop(): void;
}
