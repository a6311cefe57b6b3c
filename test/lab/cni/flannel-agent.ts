// What flanneld does on its node when it starts, and what it tells its peers. Both stand-ins for flanneld share this.
import { isIpv6 } from '../network/addresses.ts';
import { interfacesOf } from './cni.ts';
import { type BackendConfig, backendOf, type FlannelNode, type Lease, type Verb } from './flannel-backends.ts';
import { firewallRules, subnetEnvFile } from './flannel-host.ts';

const ANNOTATION = 'flannel.alpha.coreos.com/';

type Annotations = Record<string, string | undefined>;

export interface FlannelSettings {
  config: BackendConfig;
  /** A device's name, or one of its addresses. */
  iface?: string;
  publicIpOverwrite?: string;
  masquerade: boolean;
}

export function settingsFromFlags(config: BackendConfig, args: string[], env: NodeJS.ProcessEnv): FlannelSettings {
  return {
    config,
    iface: args.find((arg) => arg.startsWith('--iface='))?.slice('--iface='.length) ?? env.FLANNELD_IFACE,
    masquerade: args.includes('--ip-masq') || env.FLANNELD_IP_MASQ === 'true',
  };
}

/** A Node's annotations fill in what the flags leave open. */
export function withAnnotations(settings: FlannelSettings, annotations: Annotations = {}): FlannelSettings {
  return {
    ...settings,
    iface: settings.iface ?? annotations[`${ANNOTATION}node-public-ip`],
    publicIpOverwrite: settings.publicIpOverwrite ?? annotations[`${ANNOTATION}public-ip-overwrite`],
  };
}

/** Makes the node's devices, firewall rules and `subnet.env`, and returns its lease in each IP family. */
export async function setUpNode(
  node: FlannelNode,
  { config, iface, publicIpOverwrite, masquerade }: FlannelSettings & { iface: string },
  networks: string[],
  before: Lease[] = [],
): Promise<Lease[]> {
  const interfaces = await interfacesOf(node.host);
  const underlay = interfaces.find(({ device, addresses }) => device === iface || addresses.includes(iface));
  if (!underlay) throw new Error(`flanneld on ${node.name} finds no interface ${iface}`);

  const backend = backendOf(config.Type);
  const mtu = (config.MTU ?? underlay.mtu) - backend.overhead;
  const leases: Lease[] = [];
  for (const [family, subnet] of node.podCidrs.entries()) {
    const [local = '', network = ''] = [underlay.addresses[family], networks[family]];
    const publicIp = (family === 0 && publicIpOverwrite) || local;
    const lastData = before[family]?.data;
    const data = await backend.setUp({ node, config, subnet, network, local, underlay, interfaces, mtu, lastData });
    leases.push({ type: config.Type, subnet, publicIp, data });
    await node.host.sh(...firewallRules(network, subnet, masquerade));
  }
  await node.host.sh(subnetEnvFile(node.podCidrs, networks, mtu, masquerade));
  return leases;
}

function annotationKeys(subnet: string): [publicIp: string, data: string] {
  return isIpv6(subnet)
    ? [`${ANNOTATION}public-ipv6`, `${ANNOTATION}backend-v6-data`]
    : [`${ANNOTATION}public-ip`, `${ANNOTATION}backend-data`];
}

export function annotationsOf(leases: Lease[]): Annotations {
  const entries = leases.flatMap(({ type, subnet, publicIp, data }) => {
    const [publicIpKey, dataKey] = annotationKeys(subnet);
    return [
      [`${ANNOTATION}kube-subnet-manager`, 'true'],
      [`${ANNOTATION}backend-type`, type],
      [publicIpKey, publicIp],
      [dataKey, JSON.stringify(data)],
    ];
  });
  return Object.fromEntries(entries);
}

/** The reverse of `annotationsOf`. A node whose flanneld has never run has no leases. */
export function leasesIn(annotations: Annotations, podCidrs: string[]): Lease[] {
  const type = annotations[`${ANNOTATION}backend-type`];
  return podCidrs.flatMap((subnet) => {
    const [publicIp, data = 'null'] = annotationKeys(subnet).map((key) => annotations[key]);
    return type && publicIp ? [{ type, subnet, publicIp, data: JSON.parse(data) }] : [];
  });
}

/** flanneld skips a peer that has another backend. */
export function peerEntries(verb: Verb, own: Lease[], theirs: Lease[]): string[] {
  return own.flatMap((lease, family) => {
    const peer = theirs[family];
    return peer?.type === lease.type ? backendOf(lease.type).peerEntries(verb, lease, peer) : [];
  });
}
