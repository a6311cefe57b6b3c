// What a node's reporter and its pod probe say to each other, through their shared folder and never the network.
import type { Collected, NodeEntries } from '@podpath/snapshot/wire';
import type { ProbeRequest } from '../probing/message.ts';
import type { Identity, Job, Outcome } from '../probing/target.ts';

/** The pod's network, seen from inside. */
export interface PodView {
  port: number;
  addresses: string[];
  gateways: string[];
  mtu?: number;
  canPing: boolean;
  facts: Pick<Collected<NodeEntries>, 'podLinks' | 'podAddresses' | 'podResolver'>;
}

export type ToProbe =
  { type: 'identity'; identity: Identity } | { type: 'run'; id: number; jobs: Job[] } | { type: 'look'; id: number };

export type FromProbe =
  | { type: 'view'; id: number; view: PodView }
  | { type: 'outcomes'; id: number; outcomes: Outcome[] }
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
