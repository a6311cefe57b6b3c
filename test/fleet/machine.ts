import { type NodeVersions, shortHash } from '@podpath/snapshot/wire';

export const POD_RANGE = '10.128.0.0/9';
export const PORTS = { host: 9787, pod: 9788, nodePort: 30_788, tunnel: 8472 };
const ZONES = 3;
const PODS_PER_NODE = 20;

/** Each is named after the rule that should explain it. All of them cut the node's pods off. */
export const FAULTS = ['forwarding-off', 'peer-entry-missing', 'tunnel-blocked'] as const;
export type Fault = (typeof FAULTS)[number];

export function hexOf(text: string, length: number): string {
  return Buffer.from(shortHash(text), 'base64url').toString('hex').slice(0, length);
}

export function macOf(text: string): string {
  return `02${hexOf(text, 10).replace(/../g, ':$&')}`;
}

export function indexOfNode(name: string): number {
  return Number(name.slice(name.lastIndexOf('-') + 1));
}

/** One node of a k3s cluster with flannel's VXLAN. Its addresses follow from its number. */
export class Machine {
  readonly index: number;
  readonly name: string;
  readonly zone: number;
  readonly address: string;
  readonly vtepMac: string;
  versions: NodeVersions = {
    kubelet: 'v1.31.4+k3s1',
    kernel: '6.8.0-51-generic',
    os: 'Ubuntu 24.04.1 LTS',
    runtime: 'containerd://1.7.23',
  };
  fault?: Fault;
  /** Counts its everyday changes. */
  changes = 0;

  constructor(index: number) {
    this.index = index;
    this.zone = index % ZONES;
    this.name = `workers-zone-${this.zone}-${String(index).padStart(5, '0')}`;
    this.address = `10.${this.zone}.${1 + Math.floor(index / 250)}.${1 + (index % 250)}`;
    this.vtepMac = macOf(this.name);
  }

  /** An address in its pod range: 0 is the tunnel's, 1 the bridge's and 2 the probe's. */
  podAddress(host: number): string {
    return `10.${128 + (this.index >> 8)}.${this.index & 255}.${host}`;
  }

  get podRange(): string {
    return `${this.podAddress(0)}/24`;
  }

  get bootId(): string {
    return hexOf(`boot ${this.name}`, 32);
  }

  /** Each change replaces its oldest pod. */
  get podDevices(): string[] {
    return Array.from({ length: PODS_PER_NODE }, (_, pod) => `veth${hexOf(`${this.name} ${this.changes + pod}`, 8)}`);
  }

  /** Each change raises it too, so that no two states of a node are alike. */
  get conntrackMax(): number {
    return 262_144 + this.changes;
  }
}
