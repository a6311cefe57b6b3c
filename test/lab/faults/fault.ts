import type { AnyCluster } from '../cluster/any-cluster.ts';
import type { Undo } from '../network/network.ts';

/** One that reaches into the stand-ins is a `Fault<Cluster>`. */
export interface Fault<On extends AnyCluster = AnyCluster> {
  /** What happened, as someone would tell it afterwards. */
  story: string;
  /** The finding that should follow. */
  rule: string;
  nodes: string[];
  /** The rule that the same incident may take once the cause is gone, until the pods have started again. */
  whileRecovering?: string;
  /** No traffic fails yet, or none that the echo pods send. */
  sparesTraffic?: true;
  /** The finding can only say where to look, so the case takes the fault away itself. */
  mendedByHand?: true;
  /** The reboot or restart that would bring the fault back. With it, the case also tries the finding's lasting steps. */
  restart?(cluster: On): Promise<unknown>;
  /** Makes the fault, and returns what takes it away. That is also safe to call after the finding's own fix. */
  inject(cluster: On): Promise<Undo>;
}

/** Runs shell lines on a node. Those of the undo may fail, since a fix may have got there first. */
export async function onNode(cluster: AnyCluster, node: string, change: string[], undo: string[]): Promise<Undo> {
  await cluster.node(node).host.sh(...change);
  return () => cluster.node(node).host.sh('set +e', ...undo, 'true');
}

/** For a fault that the CNI's agent mends when it starts. */
export async function untilAgentRestarts(cluster: AnyCluster, node: string, ...change: string[]): Promise<Undo> {
  await cluster.node(node).host.sh(...change);
  return () => cluster.restartAgent(node);
}

export function inTurn(...undos: Undo[]): Undo {
  return async () => {
    for (const undo of undos) await undo();
  };
}
