import { Calico } from '../cni/calico.ts';
import type { Cni } from '../cni/cni.ts';
import { Flannel } from '../cni/flannel.ts';
import { Network } from '../network/network.ts';
import type { Lab } from '../sandbox/lab.ts';
import { KERNEL_RELEASE } from '../sandbox/namespace.ts';
import { coreDns, ECHO_SERVER, echo, kubeProxy, startPublicDns } from './addons.ts';
import type { AnyCluster, EchoPod } from './any-cluster.ts';
import { ApiServer } from './api-server.ts';
import { KUBECONFIG, startControlPlane } from './control-plane.ts';
import { bootFrom, saveDisk } from './disk.ts';
import { asksToReboot, asksToRestart } from './init-system.ts';
import { restartK3s } from './k3s.ts';
import type { KubeApi } from './kube-api.ts';
import { LabNode } from './node.ts';
import { type ClusterSpec, type NodeSpec, type Ranges, rangesOf, type Versions } from './spec.ts';
import { joinVpn } from './vpn.ts';
import { Workloads } from './workloads.ts';

/** A cluster whose kubelets and controllers are stood in for. It starts in seconds. */
export class Cluster implements AnyCluster {
  readonly hasControllers = false;
  readonly patienceMs = 90_000;
  readonly spec: ClusterSpec;
  readonly lab: Lab;
  readonly network: Network;
  /** Absent without a control plane. */
  readonly api: KubeApi | undefined;
  readonly ranges: Ranges;
  readonly cni: Cni;
  readonly workloads = new Workloads(this);
  nodes: LabNode[] = [];
  /** Only with `apiServerOnNode`. */
  apiServer: ApiServer | undefined;
  private joined = 0;

  private constructor(spec: ClusterSpec, network: Network, api: KubeApi | undefined) {
    this.spec = spec;
    this.lab = network.lab;
    this.network = network;
    this.api = api;
    this.ranges = rangesOf(spec);
    this.cni = spec.cni?.startsWith('calico') ? new Calico(this) : new Flannel(this);
  }

  static async start(lab: Lab, spec: ClusterSpec): Promise<Cluster> {
    const { controlPlane = true, kubeProxy: proxyMode = 'iptables', dns = true } = spec;
    const network = await Network.create(lab, spec.lans);
    const api = controlPlane ? await startControlPlane(network, spec) : undefined;
    const cluster = new Cluster(spec, network, api);
    await network.internet.start('echo', ECHO_SERVER);
    for (const node of spec.nodes) await cluster.register(node);
    const [first] = cluster.nodes;
    if (first && spec.apiServerOnNode) cluster.apiServer = new ApiServer(cluster, first);
    await cluster.apiServer?.install();
    await cluster.workloads.deploy(cluster.cni.agent);
    if (api && proxyMode) await cluster.workloads.deploy(kubeProxy(cluster, proxyMode));
    if (api && dns) await Promise.all([startPublicDns(network.internet), cluster.workloads.deploy(coreDns(cluster))]);
    await cluster.workloads.deploy(echo);
    return cluster;
  }

  /** The API, for those who cannot do without it. */
  get kube(): KubeApi {
    if (!this.api) throw new Error('This cluster has no control plane');
    return this.api;
  }

  node(name: string): LabNode {
    const node = this.nodes.find((candidate) => candidate.name === name);
    if (!node) throw new Error(`The cluster has no node called ${name}`);
    return node;
  }

  kubectl(args: string[], input?: string): Promise<string> {
    return this.network.internet.run(['kubectl', ...args], { env: { KUBECONFIG }, input });
  }

  /** Restarts the CNI's agent on a node. It reads its settings again, as the real one does. */
  restartAgent(name: string): Promise<void> {
    return this.workloads.restart(this.workloads.pod(this.cni.agent.name, name));
  }

  async echoPods(): Promise<EchoPod[]> {
    return this.workloads
      .pods(echo.name)
      .filter(({ sandbox }) => sandbox.alive)
      .map(({ node, addresses, sandbox }) => ({ node: node.name, addresses, sh: (...lines) => sandbox.sh(...lines) }));
  }

  nodesRunning(daemonSet: string): string[] {
    return this.workloads.running(daemonSet).map((pod) => pod.node.name);
  }

  async afterCommandsOn(node: LabNode, requests: string): Promise<void> {
    await this.apiServer?.followManifest();
    if (asksToRestart(requests, node.index === 0 ? 'k3s' : 'k3s-agent')) await restartK3s(this, node);
    if (asksToReboot(requests)) await this.reboot(node.name);
  }

  afterFixStep(): Promise<void> {
    return this.workloads.reconcile();
  }

  /** Boots a machine and registers its Node. It has no pod network until `workloads.scheduleAll()`. */
  async register(spec: NodeSpec): Promise<LabNode> {
    const node = new LabNode(this.spec, spec, this.joined++, await this.network.boot(spec));
    await this.startKubelet(node);
    this.nodes.push(node);
    return node;
  }

  async join(spec: NodeSpec): Promise<LabNode> {
    const node = await this.register(spec);
    await this.workloads.scheduleAll();
    return node;
  }

  /** Cordons a node, and moves the pods that belong to no DaemonSet. */
  async drain(name: string): Promise<void> {
    const node = this.node(name);
    await this.setCordoned(node, true);
    const evicted = this.workloads.podsOn(node).filter((pod) => pod.workload.kind === 'Deployment');
    await Promise.all([...evicted.map((pod) => this.workloads.remove(pod)), this.workloads.scheduleAll()]);
  }

  uncordon(name: string): Promise<void> {
    return this.setCordoned(this.node(name), false);
  }

  /** Cuts a machine's power. The API still shows it Ready, until `markNotReady`. */
  async powerOff(name: string): Promise<void> {
    const node = this.node(name);
    node.disk = await saveDisk(node.host);
    await Promise.all([node.host.destroy(), this.network.unplug(name)]);
  }

  /** What the node controller does when a kubelet has been silent for most of a minute. */
  async markNotReady(name: string): Promise<void> {
    const node = this.node(name);
    await this.api?.apply(node.toObject());
    for (const pod of this.workloads.podsOn(node)) await this.workloads.halt(pod, 'Unknown');
  }

  async powerOn(name: string, versions: Partial<Versions> = {}): Promise<void> {
    const node = this.node(name);
    await this.removePods(node);
    node.host = await this.network.boot(node.spec);
    node.versions = { ...node.versions, ...versions };
    await this.startKubelet(node);
    await this.workloads.scheduleAll();
  }

  /** With `versions`, it comes back upgraded. */
  async reboot(name: string, versions: Partial<Versions> = {}): Promise<void> {
    await this.powerOff(name);
    await this.powerOn(name, versions);
  }

  /** Changes what a node says that it runs, without a reboot. */
  async upgrade(name: string, versions: Partial<Omit<Versions, 'kernel'>>): Promise<void> {
    const node = this.node(name);
    node.versions = { ...node.versions, ...versions };
    await this.api?.apply(node.toObject());
  }

  /** Ends the machine, if it still runs, and deletes its Node. */
  async remove(name: string): Promise<void> {
    const node = this.node(name);
    if (node.host.alive) await this.powerOff(name);
    this.nodes = this.nodes.filter((other) => other !== node);
    await this.api?.delete(node.ref);
    await this.removePods(node);
    await this.cni.forget(node);
    await this.workloads.scheduleAll();
  }

  private async removePods(node: LabNode): Promise<void> {
    await Promise.all(this.workloads.podsOn(node).map((pod) => this.workloads.remove(pod)));
  }

  private async setCordoned(node: LabNode, cordoned: boolean): Promise<void> {
    node.cordoned = cordoned;
    await this.api?.apply(node.toObject());
  }

  private async startKubelet(node: LabNode): Promise<void> {
    await node.host.write(KERNEL_RELEASE, node.versions.kernel);
    await node.prepareKernel();
    if (node.disk) await bootFrom(node.host, node.disk);
    if (node.spec.vpnAddress) await joinVpn(node, this.nodes);
    if (!this.api) return;
    await node.host.write(KUBECONFIG, this.api.kubeconfig());
    await this.api.apply(node.toObject());
  }
}
