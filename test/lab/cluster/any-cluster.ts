import type { Network } from '../network/network.ts';
import type { Lab } from '../sandbox/lab.ts';
import type { KubeApi } from './kube-api.ts';
import type { LabNode } from './node.ts';
import type { ClusterSpec, Ranges } from './spec.ts';

/** A pod of the application that shows whether traffic flows. */
export interface EchoPod {
  node: string;
  addresses: string[];
  /** Runs shell lines with the pod's network and resolver. */
  sh(...lines: string[]): Promise<string>;
}

/** What faults, fixes and checks ask of a cluster, whether its kubelets are real or stood in for. */
export interface AnyCluster {
  readonly spec: ClusterSpec;
  readonly lab: Lab;
  readonly network: Network;
  readonly ranges: Ranges;
  readonly nodes: LabNode[];
  readonly kube: KubeApi;
  /** Whether pods come and go by themselves. If not, they do so in `afterFixStep`. */
  readonly hasControllers: boolean;
  /** How long a test waits for something that should happen. */
  readonly patienceMs: number;
  node(name: string): LabNode;
  kubectl(args: string[], input?: string): Promise<string>;
  /** Restarts the CNI's agent on a node, which then reads its settings again. */
  restartAgent(node: string): Promise<void>;
  echoPods(): Promise<EchoPod[]>;
  /** The nodes on which a DaemonSet should have a working pod. */
  nodesRunning(daemonSet: string): string[];
  /** Does what a fix asked of a node's init system. `requests` has a line for each call, such as `systemctl restart k3s`. */
  afterCommandsOn(node: LabNode, requests: string): Promise<void>;
  afterFixStep(): Promise<void>;
}
