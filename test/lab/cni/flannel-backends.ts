import { randomBytes } from 'node:crypto';
import { isIpv6, nthAddress, toMac } from '../network/addresses.ts';
import { ensureWireguard, keysOf, setPeer, WIREGUARD_OVERHEAD, WIREGUARD_PORT } from '../network/wireguard.ts';
import type { Shell } from '../sandbox/namespace.ts';
import { type Interface, VXLAN_OVERHEAD, vxlanPeerEntries } from './cni.ts';

export type Verb = 'replace' | 'delete';

export interface BackendConfig {
  Type: string;
  VNI?: number;
  Port?: number;
  ListenPort?: number;
  MTU?: number;
}

export interface FlannelNode {
  name: string;
  podCidrs: string[];
  host: Shell;
}

/** The `backend-data` annotation. */
type BackendData = { VNI?: number; VtepMAC?: string; PublicKey?: string; Port?: number } | null;

/** What a node publishes for one IP family. */
export interface Lease {
  type: string;
  subnet: string;
  publicIp: string;
  data: BackendData;
}

interface Start {
  node: FlannelNode;
  config: BackendConfig;
  subnet: string;
  network: string;
  /** The underlay's address in this family. */
  local: string;
  underlay: Interface;
  interfaces: Interface[];
  mtu: number;
  lastData: BackendData | undefined;
}

interface Backend {
  overhead: number;
  setUp(start: Start): Promise<BackendData>;
  /** Shell lines that add or delete what `own` holds for `peer`. */
  peerEntries(verb: Verb, own: Lease, peer: Lease): string[];
}

export function randomMac(): string {
  return toMac(`06${randomBytes(5).toString('hex')}`);
}

function vxlanDevice(subnet: string, vni: number | undefined): string {
  return `${isIpv6(subnet) ? 'flannel-v6' : 'flannel'}.${vni}`;
}

const vxlan: Backend = {
  overhead: VXLAN_OVERHEAD,
  async setUp({ node, config: { VNI = 1, Port = 8472 }, subnet, local, underlay, interfaces, mtu, lastData }) {
    const device = vxlanDevice(subnet, VNI);
    const existing = interfaces.find((link) => link.device === device);
    const { port, link, local: local4, local6 } = existing?.tunnel ?? {};
    // A device that fits is kept, with its MAC and its MTU.
    const kept = port === Port && link === underlay.device && (local4 ?? local6) === local ? existing : undefined;
    const mac = kept?.mac ?? lastData?.VtepMAC ?? randomMac();
    const type = `vxlan id ${VNI} local ${local} dev ${underlay.device} dstport ${Port} nolearning`;
    await node.host.ip(
      ...(existing && !kept ? [`link delete ${device}`] : []),
      ...(kept ? [] : [`link add ${device} address ${mac} mtu ${mtu} type ${type}`]),
      `address replace ${nthAddress(subnet, 0)} dev ${device}`,
      `link set ${device} up`,
    );
    return { VNI, VtepMAC: mac };
  },
  peerEntries: (verb, own, { subnet, publicIp, data }) =>
    vxlanPeerEntries(verb, vxlanDevice(own.subnet, own.data?.VNI), {
      subnet,
      address: publicIp,
      mac: `${data?.VtepMAC}`,
    }),
};

const hostGw: Backend = {
  overhead: 0,
  setUp: async () => null,
  peerEntries: (verb, _own, peer) => [`ip route ${verb} ${peer.subnet} via ${peer.publicIp} || true`],
};

/** IPv4 only. */
const wireguard: Backend = {
  overhead: WIREGUARD_OVERHEAD,
  async setUp({ node, config: { ListenPort: port = WIREGUARD_PORT }, subnet, network, mtu }) {
    await ensureWireguard(node.host, { device: 'flannel-wg', address: nthAddress(subnet, 0), mtu, port });
    await node.host.ip(`route replace ${network} dev flannel-wg scope link`);
    return { PublicKey: keysOf(node.name).publicKey, Port: port };
  },
  peerEntries: (verb, _own, { subnet, publicIp, data }) => [
    verb === 'delete'
      ? `wg set flannel-wg peer ${data?.PublicKey} remove`
      : setPeer('flannel-wg', `${data?.PublicKey}`, `${publicIp}:${data?.Port}`, subnet),
  ],
};

const BACKENDS: Record<string, Backend> = { vxlan, 'host-gw': hostGw, wireguard };

export function backendOf(type: string): Backend {
  const backend = BACKENDS[type];
  if (!backend) throw new Error(`The lab has no flannel backend called ${type}`);
  return backend;
}
