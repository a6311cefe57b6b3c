import { ECHO_SERVER, startPublicDns } from '../cluster/addons.ts';
import type { AnyCluster, EchoPod } from '../cluster/any-cluster.ts';
import { KUBECONFIG } from '../cluster/control-plane.ts';
import { asksToReboot, asksToRestart } from '../cluster/init-system.ts';
import type { KubeApi } from '../cluster/kube-api.ts';
import { LabNode } from '../cluster/node.ts';
import { type ClusterSpec, type NodeSpec, type Ranges, rangesOf } from '../cluster/spec.ts';
import { DNS_OFFSET } from '../cluster/workloads.ts';
import { nthAddress } from '../network/addresses.ts';
import { Network } from '../network/network.ts';
import type { Lab } from '../sandbox/lab.ts';
import { waitFor } from '../sandbox/wait.ts';
import { coreDnsObjects, ECHO_COMMAND, echoObjects, kubeProxyObjects } from './addons.ts';
import { startWholeControlPlane } from './control-plane.ts';
import { FLANNEL, flanneldProgram, flannelObjects } from './flannel.ts';
import { addonImage, type Image, pauseImage } from './images/build.ts';
import { storeOf } from './images/store.ts';
import { startNode, startUnit, UNITS } from './node.ts';
import { describePods, isReady, listPods, unfinishedRollouts } from './pods.ts';

/** Of a `ClusterSpec`, what real nodes can have: they are kubeadm's, with flannel. */
export type RealClusterSpec = ClusterSpec & { cni?: 'flannel-vxlan' | 'flannel-host-gw'; distribution?: 'kubeadm' };

/** A cluster with real kubelets, containerd, controllers and scheduler, whose programs run in containers. */
export class RealCluster implements AnyCluster {
  readonly hasControllers = true;
  readonly patienceMs = 300_000;
  readonly spec: ClusterSpec;
  readonly lab: Lab;
  readonly network: Network;
  readonly kube: KubeApi;
  readonly ranges: Ranges;
  readonly nodes: LabNode[] = [];
  private readonly store: string;

  private constructor(spec: ClusterSpec, network: Network, kube: KubeApi, store: string) {
    this.spec = spec;
    this.lab = network.lab;
    this.network = network;
    this.kube = kube;
    this.ranges = rangesOf(spec);
    this.store = store;
  }

  /** No registry is in reach, so every node starts with `images`. Put first those that change least. */
  static async start(lab: Lab, spec: RealClusterSpec, images: Promise<Image>[] = []): Promise<RealCluster> {
    const store = await storeOf(await Promise.all([pauseImage(), addonImage(), ...images]));
    const network = await Network.create(lab, spec.lans);
    const [kube, flanneld] = await Promise.all([
      startWholeControlPlane(network, spec),
      flanneldProgram(),
      startPublicDns(network.internet),
      network.internet.start('echo', ECHO_SERVER),
    ]);
    const cluster = new RealCluster(spec, network, kube, store);
    for (const node of spec.nodes) await cluster.add(node);
    for (const object of [...kubeProxyObjects(cluster), ...flannelObjects(cluster, flanneld)]) await kube.apply(object);
    for (const object of [...coreDnsObjects(cluster), ...echoObjects(cluster)]) await kube.apply(object);
    await cluster.settle();
    return cluster;
  }

  node(name: string): LabNode {
    const node = this.nodes.find((candidate) => candidate.name === name);
    if (!node) throw new Error(`The cluster has no node called ${name}`);
    return node;
  }

  kubectl(args: string[], input?: string): Promise<string> {
    return this.network.internet.run(['kubectl', ...args], { env: { KUBECONFIG }, input });
  }

  /** Waits until every Deployment has rolled out, and every DaemonSet has, on every node. */
  async settle(): Promise<void> {
    const isSettled = async (): Promise<boolean> => {
      const unfinished = await unfinishedRollouts(this.kube, this.nodes.length);
      if (unfinished.length > 0) throw new Error(`${unfinished.join(', ')}\n${await describePods(this.kube)}`);
      return true;
    };
    await waitFor('every rollout to finish', isSettled, this.patienceMs);
  }

  async join(spec: NodeSpec): Promise<LabNode> {
    const node = await this.add(spec);
    await this.settle();
    return node;
  }

  async restartAgent(node: string): Promise<void> {
    const { namespace, selector } = FLANNEL;
    await this.kubectl(['delete', 'pods', '-n', namespace, '-l', selector, `--field-selector=spec.nodeName=${node}`]);
    const isBack = async (): Promise<boolean> =>
      (await listPods(this.kube, selector)).some((pod) => pod.spec.nodeName === node && isReady(pod));
    await waitFor(`flannel to start on ${node}`, isBack, this.patienceMs);
  }

  /** Cuts a machine's power and boots it again. Its disk is new, as if it had been reinstalled. */
  async reboot(name: string): Promise<void> {
    const node = this.node(name);
    await Promise.all([node.host.destroy(), this.network.unplug(name)]);
    node.host = await this.network.boot(node.spec);
    await this.startKubelet(node);
  }

  async echoPods(): Promise<EchoPod[]> {
    const enter = `exec nsenter --target $(pgrep --oldest --full '^${ECHO_COMMAND.join(' ')}') --net --mount bash -ec "$0"`;
    return (await listPods(this.kube, 'app=echo')).filter(isReady).map(({ spec: { nodeName = '' }, status }) => ({
      node: nodeName,
      addresses: status.podIPs?.map(({ ip }) => ip) ?? [],
      sh: (...lines) => this.node(nodeName).host.run(['sh', '-c', enter, lines.join('\n')]),
    }));
  }

  nodesRunning(): string[] {
    return this.nodes.filter(({ host }) => host.alive).map(({ name }) => name);
  }

  async afterCommandsOn(node: LabNode, requests: string): Promise<void> {
    for (const unit of UNITS) if (asksToRestart(requests, unit)) await startUnit(node, unit);
    if (asksToReboot(requests)) await this.reboot(node.name);
  }

  /** The controllers act by themselves. */
  async afterFixStep(): Promise<void> {}

  private async add(spec: NodeSpec): Promise<LabNode> {
    const node = new LabNode(this.spec, spec, this.nodes.length, await this.network.boot(spec));
    this.nodes.push(node);
    // The Node is made first, so that its range follows from its place in the spec, and not from which kubelet is quickest.
    const labels = { ...(node.index === 0 && { 'node-role.kubernetes.io/control-plane': '' }), ...spec.labels };
    await this.kube.apply({
      ...node.ref,
      metadata: { name: node.name, labels, annotations: node.toObject().metadata.annotations },
      spec: { podCIDR: node.podCidrs[0], podCIDRs: node.podCidrs },
    });
    if (spec.externalIp) {
      // As a cloud's controller does.
      const status = JSON.stringify({ status: { addresses: node.toObject().status.addresses } });
      await this.kubectl(['patch', 'node', node.name, '--subresource=status', '--type=merge', `--patch=${status}`]);
    }
    await this.startKubelet(node);
    return node;
  }

  private startKubelet(node: LabNode): Promise<void> {
    const clusterDns = nthAddress(this.ranges.services[0], DNS_OFFSET);
    return startNode(node, { store: this.store, kubeconfig: this.kube.kubeconfig(), clusterDns });
  }
}
