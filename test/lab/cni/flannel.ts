// Stands in for flanneld on every node of a cluster without kubelets. Like the real one, it reads its settings only when
// it starts, and writes a peer's entries only then and when that peer's lease changes.
import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Cluster } from '../cluster/cluster.ts';
import type { LabNode } from '../cluster/node.ts';
import type { Pod, Workload } from '../cluster/workload.ts';
import { nthAddress, withPrefixOf } from '../network/addresses.ts';
import { batch } from '../sandbox/shell.ts';
import { oneAtATime } from '../sandbox/wait.ts';
import type { Cni } from './cni.ts';
import { annotationsOf, peerEntries, setUpNode } from './flannel-agent.ts';
import { type Lease, randomMac, type Verb } from './flannel-backends.ts';
import { conflistFile } from './flannel-host.ts';
import { flannelConfigMap, readFlannelSettings } from './flannel-settings.ts';

export class Flannel implements Cni {
  readonly agent: Workload;
  private readonly cluster: Cluster;
  private readonly leases = new Map<LabNode, Lease[]>();
  private readonly lastHostNumber = new Map<LabNode, number>();

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.agent = {
      name: 'kube-flannel-ds',
      namespace: 'kube-flannel',
      labels: { app: 'flannel', 'k8s-app': 'flannel', tier: 'node' },
      container: {
        name: 'kube-flannel',
        image: 'ghcr.io/flannel-io/flannel:v0.27.4',
        args: ['--ip-masq', '--kube-subnet-mgr', ...(cluster.spec.flannelArgs ?? [])],
      },
      hostNetwork: true,
      embedded: cluster.spec.distribution === 'k3s',
      objects: [flannelConfigMap(cluster)],
      // One at a time, so that each sees the leases of those before it.
      start: oneAtATime((pod: Pod) => this.start(pod)),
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
    const settings = await readFlannelSettings(this.cluster, pod);
    const iface = settings.iface ?? (node.spec.vpnAddress ? 'wg0' : (node.spec.device ?? 'eth0'));
    const before = this.leases.get(node);
    const leases = await setUpNode(node, { ...settings, iface }, this.cluster.ranges.pods, before);
    const peers = [...this.leases].filter(([peer]) => peer !== node).map(([, theirs]) => theirs);
    await node.host.sh(
      conflistFile(pod.workload.embedded === true),
      ...peers.flatMap((theirs) => peerEntries('replace', leases, theirs)),
    );

    this.leases.set(node, leases);
    await this.cluster.api?.patch(node.ref, { metadata: { annotations: annotationsOf(leases) } });
    if (!isDeepStrictEqual(before, leases)) await this.tellPeers(node, 'replace');
  }

  private async tellPeers(node: LabNode, verb: Verb): Promise<void> {
    const changed = this.leases.get(node) ?? [];
    const listeners = this.cluster.workloads.running(this.agent.name).filter((pod) => pod.node !== node);
    const update = ({ node: peer }: Pod): Promise<string> =>
      peer.host.sh(...peerEntries(verb, this.leases.get(peer) ?? [], changed));
    await Promise.all(listeners.map(update));
  }
}
