// flanneld, with its VXLAN and host-gw backends. Like the real one, it reads its settings only when it starts, and
// writes a peer's entries only then and when that peer's lease changes.
import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Cluster } from '../cluster/cluster.ts';
import type { LabNode } from '../cluster/node.ts';
import type { Pod, Workload } from '../cluster/workload.ts';
import { isIpv6, nthAddress, withPrefixOf } from '../network/addresses.ts';
import { batch } from '../sandbox/shell.ts';
import { type Cni, type Interface, interfacesOf } from './cni.ts';
import { conflistFile, firewallRules, subnetEnvFile } from './flannel-host.ts';
import { ANNOTATION, type Backend, flannelConfigMap, readFlannelSettings } from './flannel-settings.ts';

const VXLAN_OVERHEAD = 50;

/** What a node publishes for one IP family. */
interface Lease {
  type: string;
  subnet: string;
  publicIp: string;
  vni: number;
  mac: string;
}

function deviceOf({ subnet, vni }: Pick<Lease, 'subnet' | 'vni'>): string {
  return `${isIpv6(subnet) ? 'flannel-v6' : 'flannel'}.${vni}`;
}

function randomMac(): string {
  return `06:${randomBytes(5).toString('hex').replace(/..\B/g, '$&:')}`;
}

function annotationsOf(lease: Lease): Record<string, string> {
  const data = lease.type === 'vxlan' ? { VNI: lease.vni, VtepMAC: lease.mac } : null;
  const [address, backend] = isIpv6(lease.subnet) ? ['public-ipv6', 'backend-v6-data'] : ['public-ip', 'backend-data'];
  return {
    [`${ANNOTATION}kube-subnet-manager`]: 'true',
    [`${ANNOTATION}backend-type`]: lease.type,
    [ANNOTATION + address]: lease.publicIp,
    [ANNOTATION + backend]: JSON.stringify(data),
  };
}

/** Shell lines that add or delete what `own` holds for `peer`. flanneld logs a failure and carries on. */
function peerEntries(verb: 'replace' | 'delete', own: Lease, peer: Lease): string[] {
  if (own.type !== peer.type) return [];
  if (own.type === 'host-gw') return [`ip route ${verb} ${peer.subnet} via ${peer.publicIp} || true`];
  const [device, gateway] = [deviceOf(own), nthAddress(peer.subnet, 0)];
  return [
    `ip neighbour ${verb} ${gateway} lladdr ${peer.mac} dev ${device} nud permanent || true`,
    `bridge fdb ${verb} ${peer.mac} dev ${device} dst ${peer.publicIp} self permanent || true`,
    `ip route ${verb} ${peer.subnet} via ${gateway} dev ${device} onlink || true`,
  ];
}

export class Flannel implements Cni {
  readonly agent: Workload;
  private readonly cluster: Cluster;
  private readonly leases = new Map<LabNode, Lease[]>();
  private readonly lastHostNumber = new Map<LabNode, number>();
  private starting: Promise<unknown> = Promise.resolve();

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.agent = {
      name: 'kube-flannel-ds',
      namespace: 'kube-flannel',
      labels: { app: 'flannel', 'k8s-app': 'flannel', tier: 'node' },
      container: {
        name: 'kube-flannel',
        image: 'ghcr.io/flannel-io/flannel:v0.27.4',
        args: ['--ip-masq', '--kube-subnet-mgr'],
      },
      hostNetwork: true,
      embedded: cluster.spec.distribution === 'k3s',
      objects: [flannelConfigMap(cluster)],
      // One at a time, so that each sees the leases of those before it.
      start: (pod) => {
        const start = (): Promise<void> => this.start(pod);
        this.starting = this.starting.then(start, start);
        return this.starting;
      },
    };
  }

  /** What flannel's plugin has `bridge` and `host-local` do. */
  async attach({ node, sandbox }: Pod): Promise<string[]> {
    const number = (this.lastHostNumber.get(node) ?? 1) + 1;
    this.lastHostNumber.set(node, number);
    const mtu = /FLANNEL_MTU=(\d+)/.exec(await node.host.read('/run/flannel/subnet.env'))?.[1];
    const veth = `veth${randomBytes(4).toString('hex')}`;
    const assign = (subnet: string, host: number): string => withPrefixOf(subnet, nthAddress(subnet, host));
    await node.host.cable(veth, sandbox, 'eth0');
    await node.host.sh(
      `ip link add cni0 address ${randomMac()} type bridge 2>/dev/null || true`,
      batch('ip', [
        ...node.podCidrs.map((subnet) => `address replace ${assign(subnet, 1)} dev cni0`),
        `link set ${veth} mtu ${mtu} master cni0 up`,
        `link set ${veth} type bridge_slave hairpin on`,
        'link set cni0 up',
      ]),
    );
    await sandbox.ip(
      `link set eth0 mtu ${mtu} up`,
      ...node.podCidrs.map((subnet) => `address add ${assign(subnet, number)} dev eth0`),
      ...node.podCidrs.map((subnet) => `route add default via ${nthAddress(subnet, 1)}`),
    );
    return node.podCidrs.map((subnet) => nthAddress(subnet, number));
  }

  async forget(node: LabNode): Promise<void> {
    await this.tellPeers(node, 'delete');
    this.leases.delete(node);
  }

  private async start(pod: Pod): Promise<void> {
    const { node } = pod;
    const { backend, iface, publicIpOverwrite, masquerade } = await readFlannelSettings(this.cluster, pod);
    const interfaces = await interfacesOf(node.host);
    const wanted = iface ?? node.spec.device ?? 'eth0';
    const underlay = interfaces.find(({ device, addresses }) => device === wanted || addresses.includes(wanted));
    if (!underlay) throw new Error(`flanneld on ${node.name} finds no interface ${wanted}`);

    const isVxlan = backend.Type === 'vxlan';
    const mtu = isVxlan ? (backend.MTU ?? underlay.mtu) - VXLAN_OVERHEAD : underlay.mtu;
    const before = this.leases.get(node);
    const leases = node.podCidrs.map((subnet, family): Lease => {
      const vni = backend.VNI ?? 1;
      const publicIp = (family === 0 && publicIpOverwrite) || (underlay.addresses[family] ?? '');
      const existing = interfaces.find(({ device }) => device === deviceOf({ subnet, vni }));
      return { type: backend.Type, subnet, publicIp, vni, mac: existing?.mac ?? before?.[family]?.mac ?? randomMac() };
    });
    const networks = this.cluster.ranges.pods;
    const peers = [...this.leases].filter(([peer]) => peer !== node).map(([, theirs]) => theirs);
    await node.host.sh(
      ...(isVxlan ? leases.flatMap((lease) => ensureDevice(lease, backend, underlay, mtu, interfaces)) : []),
      ...leases.flatMap((lease, family) => firewallRules(networks[family] ?? '', lease.subnet, masquerade)),
      subnetEnvFile(node, networks, mtu, masquerade),
      conflistFile(pod.workload.embedded === true),
      ...peers.flatMap((theirs) => entriesForEachFamily('replace', leases, theirs)),
    );

    if (isDeepStrictEqual(before, leases)) return;
    this.leases.set(node, leases);
    const annotations = Object.assign({}, ...leases.map(annotationsOf));
    await this.cluster.api?.patch(node.ref, { metadata: { annotations } });
    await this.tellPeers(node, 'replace');
  }

  private async tellPeers(node: LabNode, verb: 'replace' | 'delete'): Promise<void> {
    const changed = this.leases.get(node) ?? [];
    const listeners = this.cluster.workloads
      .pods(this.agent.name)
      .filter((pod) => pod.node !== node && pod.state === 'Running' && pod.sandbox.alive);
    const update = ({ node: peer }: Pod): Promise<string> =>
      peer.host.sh(...entriesForEachFamily(verb, this.leases.get(peer) ?? [], changed));
    await Promise.all(listeners.map(update));
  }
}

function entriesForEachFamily(verb: 'replace' | 'delete', own: Lease[], peer: Lease[]): string[] {
  return own.flatMap((lease, family) => (peer[family] ? peerEntries(verb, lease, peer[family]) : []));
}

/** A device that fits is kept, with its MAC and its MTU; any other is made anew. */
function ensureDevice(lease: Lease, backend: Backend, underlay: Interface, mtu: number, all: Interface[]): string[] {
  const device = deviceOf(lease);
  const [local, length] = isIpv6(lease.subnet) ? [underlay.addresses[1], 128] : [underlay.addresses[0], 32];
  const port = backend.Port ?? 8472;
  const tunnel = all.find((link) => link.device === device)?.tunnel;
  const fits = tunnel?.port === port && tunnel.link === underlay.device && (tunnel.local ?? tunnel.local6) === local;
  const vxlan = `vxlan id ${lease.vni} local ${local} dev ${underlay.device} dstport ${port} nolearning`;
  return [
    batch('ip', [
      ...(tunnel && !fits ? [`link delete ${device}`] : []),
      ...(fits ? [] : [`link add ${device} address ${lease.mac} mtu ${mtu} type ${vxlan}`]),
      `address replace ${nthAddress(lease.subnet, 0)}/${length} dev ${device}`,
      `link set ${device} up`,
    ]),
  ];
}
