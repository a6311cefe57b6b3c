// Stands in for an API server on the control-plane node. A relay there leads to the real one, and at each start the
// address that the node's files name is published as the endpoint of the `kubernetes` service.
import { stringify } from 'yaml';
import { INTERNET_ADDRESS } from '../network/topology.ts';
import type { LabProcess } from '../sandbox/process.ts';
import type { Cluster } from './cluster.ts';
import { k3sConfig } from './k3s.ts';
import { API_PORT, ref } from './kube-api.ts';
import type { LabNode } from './node.ts';

const MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';

const RELAY = `net.createServer((client) => {
  const server = net.connect(${API_PORT}, '${INTERNET_ADDRESS}');
  stream.pipeline(client, server, client, () => server.destroy());
}).listen(${API_PORT}, () => console.log('ready'))`;

function manifest(address: string): string {
  const command = ['kube-apiserver', `--advertise-address=${address}`, `--secure-port=${API_PORT}`];
  return stringify({
    ...ref('v1', 'Pod', 'kube-apiserver', 'kube-system'),
    spec: { hostNetwork: true, containers: [{ name: 'kube-apiserver', command }] },
  });
}

export class ApiServer {
  readonly node: LabNode;
  private readonly cluster: Cluster;
  private relay: LabProcess | undefined;
  private runningManifest = '';

  constructor(cluster: Cluster, node: LabNode) {
    this.cluster = cluster;
    this.node = node;
  }

  install(): Promise<void> {
    return this.cluster.spec.distribution === 'k3s' ? this.restart() : this.writeManifest(this.node.internalIp);
  }

  /** As `kubeadm init` and `kubeadm upgrade` do. */
  async writeManifest(address: string): Promise<void> {
    await this.node.host.write(MANIFEST, manifest(address));
    await this.followManifest();
  }

  /** The kubelet restarts a static pod whose file has changed. */
  async followManifest(): Promise<void> {
    if (this.cluster.spec.distribution === 'k3s') return;
    if ((await this.node.host.read(MANIFEST)) !== this.runningManifest) await this.restart();
  }

  async restart(): Promise<void> {
    await this.relay?.stop();
    const address = await (this.cluster.spec.distribution === 'k3s' ? this.readK3sConfig() : this.readManifest());
    this.relay = await this.node.host.start('kube-apiserver', [process.execPath, '-e', RELAY], { ready: /ready/ });
    await this.cluster.kube.apply({
      apiVersion: 'discovery.k8s.io/v1',
      kind: 'EndpointSlice',
      metadata: { name: 'kubernetes', namespace: 'default', labels: { 'kubernetes.io/service-name': 'kubernetes' } },
      addressType: 'IPv4',
      ports: [{ name: 'https', protocol: 'TCP', port: API_PORT }],
      endpoints: [{ addresses: [address], conditions: { ready: true } }],
    });
  }

  private async readK3sConfig(): Promise<string> {
    const { node } = this;
    return (await k3sConfig(node))['advertise-address'] ?? node.spec.externalIp ?? node.internalIp;
  }

  /** Without the flag, it takes the address of the default route's device. */
  private async readManifest(): Promise<string> {
    this.runningManifest = await this.node.host.read(MANIFEST);
    return /^ *- --advertise-address=(.*)$/m.exec(this.runningManifest)?.[1] ?? this.node.spec.address;
  }
}
