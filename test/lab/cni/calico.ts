// calico-node for IPv4, with VXLAN, or with plain BGP through a real BIRD. It writes no policy rules.
import { createHash } from 'node:crypto';
import { currentConfig } from '../cluster/addons.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { LabNode } from '../cluster/node.ts';
import type { Pod, Workload } from '../cluster/workload.ts';
import { contains, nthAddress, nthSubnet, toMac } from '../network/addresses.ts';
import { batch, writeFile } from '../sandbox/shell.ts';
import { oneAtATime } from '../sandbox/wait.ts';
import { runBird } from './bird.ts';
import { blockAffinity, CONFLIST, calicoConfigMap, calicoContainer, calicoObjects, ipPool } from './calico-objects.ts';
import {
  type Cni,
  ensureRule,
  fillChain,
  type Interface,
  interfacesOf,
  VXLAN_OVERHEAD,
  vxlanPeerEntries,
} from './cni.ts';

const DEVICE = 'vxlan.calico';
const GATEWAY = '169.254.1.1';
const POD_LINK_MAC = 'ee:ee:ee:ee:ee:ee';

function sha1(text: string): string {
  return createHash('sha1').update(text).digest('hex');
}

function vtepMac(node: LabNode): string {
  return toMac(`66${sha1(node.name).slice(0, 10)}`);
}

/** IP_AUTODETECTION_METHOD. By default, the first interface that has an address. */
function detectInterface({ container, node }: Pod, interfaces: Interface[]): Interface {
  const setting = container.env?.find(({ name }) => name === 'IP_AUTODETECTION_METHOD')?.value ?? 'first-found';
  const [method, value = ''] = setting.split('=');
  const found = interfaces.find(({ device, addresses: [address] }) => {
    if (!address || device === DEVICE) return false;
    if (method === 'kubernetes-internal-ip') return address === node.internalIp;
    if (method === 'interface') return new RegExp(value.replaceAll(',', '|')).test(device);
    if (method === 'cidr') return value.split(',').some((range) => contains(range, address));
    return method === 'first-found';
  });
  if (!found) throw new Error(`calico-node on ${node.name} finds no address by ${setting}`);
  return found;
}

export class Calico implements Cni {
  readonly agent: Workload;
  private readonly cluster: Cluster;
  private readonly pool: string;
  private readonly addresses = new Map<LabNode, string>();
  private readonly lastHostNumber = new Map<LabNode, number>();
  private vxlan: boolean;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.pool = cluster.ranges.pods[0];
    this.vxlan = cluster.spec.cni === 'calico-vxlan';
    this.agent = {
      name: 'calico-node',
      namespace: 'kube-system',
      labels: { 'k8s-app': 'calico-node' },
      container: calicoContainer(this.vxlan),
      hostNetwork: true,
      objects: calicoObjects(this.pool, this.vxlan),
      start: oneAtATime((pod: Pod) => this.start(pod)),
    };
  }

  async attach({ node, sandbox, ref: { metadata } }: Pod): Promise<string[]> {
    const number = (this.lastHostNumber.get(node) ?? 0) + 1;
    this.lastHostNumber.set(node, number);
    const address = nthAddress(this.blockOf(node), number);
    const link = `cali${sha1(`${metadata.namespace}.${metadata.name}`).slice(0, 11)}`;
    const mtu = await node.host.read('/var/lib/calico/mtu');
    await node.host.cable(link, sandbox, 'eth0');
    await node.host.sh(
      `sysctl -qw net.ipv4.conf.${link}.proxy_arp=1 net.ipv4.neigh.${link}.proxy_delay=0`,
      batch('ip', [`link set ${link} address ${POD_LINK_MAC} mtu ${mtu} up`, `route add ${address} dev ${link}`]),
    );
    await sandbox.ip(
      `link set eth0 mtu ${mtu} up`,
      `address add ${address}/32 dev eth0`,
      `route add ${GATEWAY} dev eth0`,
      `route add default via ${GATEWAY}`,
    );
    return [address];
  }

  async forget(node: LabNode): Promise<void> {
    this.addresses.delete(node);
    await this.cluster.api?.delete(blockAffinity(node.name, this.blockOf(node)));
    await this.syncPeers(`ip route flush ${this.blockOf(node)}`);
  }

  /** Calico's blocks have nothing to do with a Node's `podCIDR`. */
  private blockOf(node: LabNode): string {
    return nthSubnet(this.pool, 26, 301 + 7 * node.index);
  }

  private async start(pod: Pod): Promise<void> {
    const { node } = pod;
    const { api } = this.cluster;
    const pool = await api?.get<{ spec: { vxlanMode: string; natOutgoing?: boolean } }>(ipPool(this.pool, this.vxlan));
    if (pool) this.vxlan = pool.spec.vxlanMode !== 'Never';
    const interfaces = await interfacesOf(node.host);
    const { device, mtu: underlayMtu, addresses, prefixLength } = detectInterface(pod, interfaces);
    const [address = ''] = addresses;
    const block = this.blockOf(node);
    const chosenMtu = Number(await currentConfig(this.cluster, calicoConfigMap(this.vxlan), 'veth_mtu'));
    const mtu = chosenMtu || (this.vxlan ? underlayMtu - VXLAN_OVERHEAD : underlayMtu);
    const masquerade =
      !pool || pool.spec.natOutgoing ? [`-s ${this.pool} ! -d ${this.pool} -j MASQUERADE --random-fully`] : [];
    const vxlan = `vxlan id 4096 local ${address} dev ${device} dstport 4789 nolearning`;
    const existing = interfaces.find((link) => link.device === DEVICE)?.tunnel;
    const keepsDevice = this.vxlan && existing?.local === address && existing.link === device;
    const tunnel = [
      ...(keepsDevice ? [] : [`link add ${DEVICE} address ${vtepMac(node)} type ${vxlan}`]),
      `address replace ${nthAddress(block, 0)}/32 dev ${DEVICE}`,
      `link set ${DEVICE} mtu ${mtu} up`,
      `route replace blackhole ${block} proto 80`,
    ];
    await node.host.sh(
      ...(existing && !keepsDevice ? [`ip link delete ${DEVICE}`] : []),
      ...(this.vxlan ? [batch('ip', tunnel)] : []),
      'sysctl -qw net.ipv4.ip_forward=1',
      writeFile('/etc/cni/net.d/10-calico.conflist', JSON.stringify(CONFLIST, null, 2)),
      writeFile('/var/lib/calico/mtu', `${mtu}`),
      ...fillChain('iptables', 'nat', 'cali-nat-outgoing', masquerade),
      ensureRule('iptables', 'nat', 'POSTROUTING -j cali-nat-outgoing'),
    );
    this.addresses.set(node, address);
    const annotations = {
      'projectcalico.org/IPv4Address': `${address}/${prefixLength}`,
      ...(this.vxlan && { 'projectcalico.org/IPv4VXLANTunnelAddr': nthAddress(block, 0) }),
    };
    await api?.patch(node.ref, { metadata: { annotations } });
    await api?.apply(blockAffinity(node.name, block));
    await this.syncPeers();
  }

  /** Every running agent writes its entries for all peers again, after the shell lines in `first`. */
  private async syncPeers(...first: string[]): Promise<void> {
    const sync = async (pod: Pod): Promise<void> => {
      const address = this.addresses.get(pod.node);
      if (!address) return;
      const peers = new Map([...this.addresses].filter(([peer]) => peer !== pod.node));
      if (this.vxlan) await pod.sandbox.sh(...first, ...[...peers].flatMap((peer) => this.peerEntries(...peer)));
      else await runBird(pod, address, this.blockOf(pod.node), [...peers.values()]);
    };
    await Promise.all(this.cluster.workloads.running(this.agent.name).map(sync));
  }

  private peerEntries(peer: LabNode, address: string): string[] {
    const block = this.blockOf(peer);
    return vxlanPeerEntries('replace', DEVICE, { subnet: block, mac: vtepMac(peer), address });
  }
}
