import type { IpFamily } from '@podpath/snapshot/wire';
import type { FixStep } from '../../finding.ts';
import type { SettingValue } from '../../fixes/index.ts';
import type { Attachment, Network, Tunnel } from '../types.ts';
import type { PodOnNode } from './traits.ts';

export type Purpose = FixStep['purpose'];

/** A step's wording, which the rule supplies because it knows why the change is needed. */
export type FixText = Pick<FixStep, 'purpose' | 'title' | 'disruption'>;

export interface InterfaceChoice {
  at: Attachment;
  device?: string;
  address?: string;
}

export interface Move {
  at: Attachment;
  /** The address to advertise instead, if one is known. */
  address?: string;
}

export interface Mtus {
  underlay: number;
  pods: number;
}

export interface PortChange {
  tunnel: Tunnel;
  family: IpFamily;
  port: number;
}

export type TunnelSetting = 'backend' | 'VNI' | 'port';
export type TunnelSettings = ReadonlyMap<TunnelSetting, string | number>;

/** The changes that rules ask of a CNI. Each gives no steps where the CNI has no such setting. */
export interface Fixes {
  /** Has nodes send pod traffic over these interfaces. */
  useInterface(choices: readonly InterfaceChoice[], purpose: Purpose): FixStep[];
  /** Has nodes advertise addresses that their peers reach, which may lie behind NAT. */
  advertise(moves: readonly Move[]): FixStep[];
  keepMtu(text: FixText, mtus: Mtus): FixStep[];
  movePort(text: FixText, change: PortChange): FixStep[];
  /** Gives every node the same tunnel settings. */
  setTunnel(text: FixText, settings: TunnelSettings): FixStep[];
  encapsulate(text: FixText, acrossSubnetsOnly: boolean): FixStep[];
  /** Has the agent itself keep the tunnel's checksum offload off. */
  keepOffloadOff(): FixStep[];
  /** Has these pods' packets masqueraded when they leave the cluster. */
  masquerade(pods: readonly PodOnNode[]): FixStep[];
  /** Finds more pod addresses for these nodes. */
  makeRoom(nodes: readonly string[]): FixStep[];
  /** Makes `Traits.poolSetting` cover the ranges that nodes are given. */
  alignPool(): FixStep[];
  /** Where the pod range is set, to end a sentence with. */
  whereRangeIsSet(): string;
  listBgpSessions(nodes: readonly string[]): FixStep[];
  /** Values of its Helm chart that data gives, such as the cure of a known-bad version. */
  setChartValues(title: string, values: Record<string, SettingValue>): FixStep[];
}

/** `Fixes` as a CNI's folder writes them, with the network as each one's first argument. */
export type FixTable = {
  [Name in keyof Fixes]: (cni: Network, ...rest: Parameters<Fixes[Name]>) => ReturnType<Fixes[Name]>;
};
