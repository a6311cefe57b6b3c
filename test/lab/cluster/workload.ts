import { randomUUID } from 'node:crypto';
import type { Namespace, RunOptions } from '../sandbox/namespace.ts';
import type { LabProcess } from '../sandbox/process.ts';
import { type KubeObject, type ObjectRef, ref } from './kube-api.ts';
import type { LabNode } from './node.ts';

export interface Container {
  name: string;
  image: string;
  args?: string[];
  env?: { name: string; value?: string }[];
}

export interface ServiceSpec {
  name: string;
  labels?: Record<string, string>;
  /** Which address of the service range it takes. */
  offset: number;
  ports: { name: string; protocol: 'TCP' | 'UDP'; port: number; nodePort?: number }[];
}

/** What a DaemonSet or a Deployment describes, and the code that stands in for its image. */
export interface Workload {
  name: string;
  namespace: string;
  labels: Record<string, string>;
  container: Container;
  /** A DaemonSet runs on every node, and a Deployment on the first that takes pods. Default: DaemonSet. */
  kind?: 'DaemonSet' | 'Deployment';
  /** Of a Deployment, each on a node of its own. Default: 1. */
  replicas?: number;
  hostNetwork?: boolean;
  /** Part of the k3s process: the API shows no trace of it, and it restarts with that service. */
  embedded?: boolean;
  service?: ServiceSpec;
  /** Objects that it needs, such as its ConfigMap. */
  objects?: KubeObject[];
  start(pod: Pod): Promise<unknown>;
}

export type PodState = 'Running' | 'CrashLoopBackOff' | 'ContainerCreating' | 'Unknown';

export function controllerOf({ kind = 'DaemonSet', name, namespace }: Workload): ObjectRef {
  return ref('apps/v1', kind, name, namespace);
}

export function podSpecOf(workload: Workload, container: Container): object {
  return { hostNetwork: workload.hostNetwork, terminationGracePeriodSeconds: 0, containers: [container] };
}

export class Pod {
  readonly workload: Workload;
  readonly node: LabNode;
  readonly ref: ObjectRef;
  /** As its controller's template had it when the pod was made, so a user's edits count. */
  readonly container: Container;
  readonly processes: LabProcess[] = [];
  /** Its own namespace, or the node's. */
  sandbox: Namespace;
  addresses: string[] = [];
  state: PodState = 'ContainerCreating';
  private readonly controller: KubeObject | undefined;

  constructor(workload: Workload, node: LabNode, container: Container, controller: KubeObject | undefined) {
    this.workload = workload;
    this.node = node;
    this.container = container;
    this.controller = controller;
    this.sandbox = node.host;
    this.ref = ref('v1', 'Pod', `${workload.name}-${randomUUID().slice(0, 5)}`, workload.namespace);
  }

  /** Whether its controller has changed since, as after `kubectl rollout restart`. */
  isOlderThan(controller: KubeObject | undefined): boolean {
    return controller?.metadata.generation !== this.controller?.metadata.generation;
  }

  /** Starts a program that ends with the pod. */
  async exec(command: string[], options: RunOptions & { ready?: RegExp } = {}): Promise<LabProcess> {
    const started = await this.sandbox.start(this.workload.name, command, options);
    this.processes.push(started);
    return started;
  }

  toObject(): KubeObject {
    const { workload, container, state } = this;
    const { apiVersion, kind } = controllerOf(workload);
    const owner = { apiVersion, kind, name: workload.name, uid: this.controller?.metadata.uid, controller: true };
    const ready = state === 'Running';
    const isWaiting = state === 'CrashLoopBackOff' || state === 'ContainerCreating';
    return {
      ...this.ref,
      metadata: { ...this.ref.metadata, labels: workload.labels, ownerReferences: [owner] },
      spec: { ...podSpecOf(workload, container), nodeName: this.node.name },
      status: {
        phase: state === 'ContainerCreating' ? 'Pending' : 'Running',
        podIP: this.addresses[0],
        podIPs: this.addresses.map((ip) => ({ ip })),
        conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
        containerStatuses: [
          {
            name: container.name,
            image: container.image,
            ready,
            restartCount: state === 'CrashLoopBackOff' ? 6 : 0,
            state: isWaiting ? { waiting: { reason: state } } : { running: {} },
          },
        ],
      },
    };
  }
}
