// Stands in for the kubelets and the controllers: runs each workload's pods, and keeps the API's picture of them true.
import { nthAddress } from '../network/addresses.ts';
import { oneAtATime, waitFor } from '../sandbox/wait.ts';
import type { Cluster } from './cluster.ts';
import { type KubeObject, ref } from './kube-api.ts';
import type { LabNode } from './node.ts';
import { endpointSlices, serviceObject } from './services.ts';
import { type Container, controllerOf, Pod, type PodState, podSpecOf, type Workload } from './workload.ts';

export const DNS_OFFSET = 10;

type Controller = KubeObject & { spec: { template: { spec: { containers: Container[] } } } };

export class Workloads {
  private readonly cluster: Cluster;
  private readonly deployed: Workload[] = [];
  private readonly all = new Set<Pod>();
  /** An older list of endpoints must never overwrite a newer one. */
  private readonly publishEndpoints = oneAtATime((workload: Workload) => this.writeEndpoints(workload));
  /** A pod that is half started must not be taken for one that was deleted. */
  private readonly inTurn = oneAtATime((task: () => Promise<void>) => task());

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  /** The pods of the workload with this name. */
  pods(workload: string): Pod[] {
    return [...this.all].filter((pod) => pod.workload.name === workload);
  }

  running(workload: string): Pod[] {
    return this.pods(workload).filter((pod) => pod.state === 'Running' && pod.sandbox.alive);
  }

  pod(workload: string, node: string): Pod {
    const pod = this.pods(workload).find((candidate) => candidate.node.name === node);
    if (!pod) throw new Error(`${node} has no ${workload} pod`);
    return pod;
  }

  podsOn(node: LabNode): Pod[] {
    return [...this.all].filter((pod) => pod.node === node);
  }

  async deploy(workload: Workload): Promise<void> {
    const { api, ranges } = this.cluster;
    const { labels, container, service } = workload;
    if (api && !workload.embedded) {
      const template = { metadata: { labels }, spec: podSpecOf(workload, container) };
      const { metadata, ...type } = controllerOf(workload);
      await api.apply({ ...ref('v1', 'Namespace', workload.namespace) });
      // A custom resource is refused for a moment after its definition was accepted.
      for (const object of workload.objects ?? []) await waitFor(`a new ${object.kind}`, () => api.apply(object));
      await api.apply({
        ...type,
        metadata: { ...metadata, labels },
        spec: { selector: { matchLabels: labels }, template },
      });
      if (service) await api.apply(serviceObject(workload, service, ranges));
    }
    this.deployed.push(workload);
    await this.scheduleAll();
  }

  /** Starts the pods that are missing, in the order in which their workloads were deployed. */
  async scheduleAll(): Promise<void> {
    await this.inTurn(async () => {
      const running = this.cluster.nodes.filter((node) => node.host.alive);
      for (const workload of this.deployed) await this.schedule(workload, running);
    });
  }

  /** Acts on what someone did through the API: replaces pods that were deleted, or whose template changed. */
  async reconcile(): Promise<void> {
    await this.inTurn(() => this.replaceStalePods());
    await this.scheduleAll();
  }

  /** A Deployment starts the new pod before it ends the old one, and a DaemonSet after. */
  async restart(pod: Pod): Promise<void> {
    const surges = pod.workload.kind === 'Deployment';
    if (!surges) await this.remove(pod);
    await this.run(pod.workload, pod.node);
    if (surges) await this.remove(pod);
  }

  /** Ends a pod's programs, and leaves the pod in that state until it is restarted. */
  async halt(pod: Pod, state: PodState, signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    pod.state = state;
    await Promise.all(pod.processes.map((process) => process.stop(signal)));
    await this.publish(pod);
  }

  async remove(pod: Pod): Promise<void> {
    this.all.delete(pod);
    await this.publishEndpoints(pod.workload);
    await Promise.all(pod.processes.map((process) => process.stop()));
    if (!pod.workload.hostNetwork && pod.sandbox.alive) {
      await pod.sandbox.attempt(['ip', 'link', 'delete', 'eth0']);
      await pod.sandbox.destroy();
    }
    if (!pod.workload.embedded) await this.cluster.api?.delete(pod.ref);
  }

  private async replaceStalePods(): Promise<void> {
    for (const pod of [...this.all].filter(({ workload, node }) => !workload.embedded && node.host.alive)) {
      const object = await this.cluster.kube.get(pod.ref);
      const wasDeleted = !object || object.metadata.deletionTimestamp;
      if (wasDeleted || pod.isOlderThan(await this.controller(pod.workload))) await this.restart(pod);
    }
  }

  private async schedule(workload: Workload, running: LabNode[]): Promise<void> {
    const pods = this.pods(workload.name);
    const without = running.filter((node) => !pods.some((pod) => pod.node === node));
    const missing = Math.max(0, (workload.replicas ?? 1) - pods.length);
    const nodes = workload.kind === 'Deployment' ? without.filter((node) => !node.cordoned).slice(0, missing) : without;
    await Promise.all(nodes.map((node) => this.run(workload, node)));
  }

  private async run(workload: Workload, node: LabNode): Promise<void> {
    const { lab, cni, ranges } = this.cluster;
    const controller = await this.controller(workload);
    const container = controller?.spec.template.spec.containers[0] ?? workload.container;
    const pod = new Pod(workload, node, container, controller);
    this.all.add(pod);
    if (workload.hostNetwork) {
      pod.addresses = [node.internalIp];
    } else {
      const search = `${workload.namespace}.svc.cluster.local svc.cluster.local cluster.local`;
      const resolver = `search ${search}\nnameserver ${nthAddress(ranges.services[0], DNS_OFFSET)}\noptions ndots:5\n`;
      pod.sandbox = await lab.namespace(`${workload.name}.${node.name}`, node.host);
      await pod.sandbox.write('/etc/resolv.conf', resolver);
      pod.addresses = await cni.attach(pod);
    }
    pod.state = 'Running';
    await workload.start(pod);
    await this.publish(pod);
  }

  private async controller(workload: Workload): Promise<Controller | undefined> {
    return workload.embedded ? undefined : this.cluster.api?.get<Controller>(controllerOf(workload));
  }

  private async publish(pod: Pod): Promise<void> {
    if (!pod.workload.embedded) await this.cluster.api?.apply(pod.toObject());
    await this.publishEndpoints(pod.workload);
  }

  private async writeEndpoints(workload: Workload): Promise<void> {
    const { api, ranges } = this.cluster;
    if (!api || !workload.service) return;
    const slices = endpointSlices(workload, workload.service, ranges, this.pods(workload.name));
    await Promise.all(slices.map((slice) => api.apply(slice)));
  }
}
