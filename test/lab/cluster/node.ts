import { nthSubnet } from '../network/addresses.ts';
import type { Namespace } from '../sandbox/namespace.ts';
import { type KubeObject, type ObjectRef, ref } from './kube-api.ts';
import { type ClusterSpec, defaultVersions, type NodeSpec, rangesOf, type Versions } from './spec.ts';

export class LabNode {
  readonly name: string;
  readonly spec: NodeSpec;
  /** Counts the nodes that joined before it. */
  readonly index: number;
  readonly podCidrs: [string, ...string[]];
  readonly ref: ObjectRef;
  versions: Versions;
  /** A new one after each boot. */
  host: Namespace;
  cordoned = false;
  /** What it had written to `/etc` when it last lost power, from `saveDisk`. */
  disk: string | undefined;
  private readonly isK3s: boolean;

  constructor(cluster: ClusterSpec, spec: NodeSpec, index: number, host: Namespace) {
    const [pods, ...pods6] = rangesOf(cluster).pods;
    this.name = spec.name;
    this.spec = spec;
    this.index = index;
    this.host = host;
    this.podCidrs = [nthSubnet(pods, 24, index), ...pods6.map((range) => nthSubnet(range, 64, index))];
    this.ref = ref('v1', 'Node', spec.name);
    this.versions = { ...defaultVersions(cluster), ...spec.versions };
    this.isK3s = cluster.distribution === 'k3s';
  }

  get internalIp(): string {
    return this.spec.nodeIp ?? this.spec.vpnAddress ?? this.spec.address;
  }

  /** The kernel settings that every installer makes, and that k3s makes again at each start. */
  async prepareKernel(): Promise<void> {
    const settings = [
      'net.ipv4.ip_forward',
      'net.bridge.bridge-nf-call-iptables',
      'net.bridge.bridge-nf-call-ip6tables',
    ];
    if (this.spec.address6) settings.push('net.ipv6.conf.all.forwarding');
    await this.host.run(['sysctl', '-qw', ...settings.map((key) => `${key}=1`)]);
  }

  /** The Node as its kubelet and the controllers would have it. */
  toObject(): KubeObject {
    const { name, spec, versions } = this;
    const internalIps = spec.address6 ? [this.internalIp, spec.address6] : [this.internalIp];
    const labels = {
      'kubernetes.io/hostname': name,
      'kubernetes.io/os': 'linux',
      ...(this.index === 0 && { 'node-role.kubernetes.io/control-plane': this.isK3s ? 'true' : '' }),
      ...spec.labels,
    };
    return {
      ...this.ref,
      metadata: { name, labels, annotations: this.isK3s ? this.k3sAnnotations() : this.kubeadmAnnotations() },
      spec: { podCIDR: this.podCidrs[0], podCIDRs: this.podCidrs, unschedulable: this.cordoned },
      status: {
        addresses: [
          ...internalIps.map((address) => ({ type: 'InternalIP', address })),
          ...(spec.externalIp ? [{ type: 'ExternalIP', address: spec.externalIp }] : []),
          { type: 'Hostname', address: name },
        ],
        conditions: [{ type: 'Ready', status: this.host.alive ? 'True' : 'Unknown' }],
        nodeInfo: {
          operatingSystem: 'linux',
          bootID: this.host.bootId,
          kubeletVersion: versions.kubelet,
          kernelVersion: versions.kernel,
          osImage: versions.os,
          containerRuntimeVersion: versions.runtime,
        },
      },
    };
  }

  private kubeadmAnnotations(): Record<string, string> {
    return { 'kubeadm.alpha.kubernetes.io/cri-socket': 'unix:///var/run/containerd/containerd.sock' };
  }

  private k3sAnnotations(): Record<string, string> {
    const { externalIp, nodeIp, vpnAddress } = this.spec;
    const args = [
      this.index === 0 ? 'server' : 'agent',
      ...(nodeIp ? ['--node-ip', nodeIp] : []),
      ...(vpnAddress ? ['--flannel-iface', 'wg0'] : []),
      ...(externalIp ? ['--node-external-ip', externalIp] : []),
    ];
    return {
      'k3s.io/hostname': this.name,
      'k3s.io/internal-ip': this.internalIp,
      'k3s.io/node-args': JSON.stringify(args),
      ...(externalIp && { 'k3s.io/external-ip': externalIp }),
    };
  }
}
