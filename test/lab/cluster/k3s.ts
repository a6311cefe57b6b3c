import { parse } from 'yaml';
import type { Cluster } from './cluster.ts';
import type { LabNode } from './node.ts';

/** k3s's settings on a node: its config file, and the drop-ins that override it. */
export async function k3sConfig({ host }: LabNode): Promise<Record<string, string | undefined>> {
  const files = await host.attempt(['bash', '-c', 'cat /etc/rancher/k3s/config.yaml{,.d/*.yaml}']);
  return parse(files.stdout, { uniqueKeys: false }) ?? {};
}

/** What `systemctl restart k3s` does to a node's network. */
export async function restartK3s(cluster: Cluster, node: LabNode): Promise<void> {
  await node.prepareKernel();
  if (cluster.apiServer?.node === node) await cluster.apiServer.restart();
  const embedded = cluster.workloads.podsOn(node).filter((pod) => pod.workload.embedded);
  for (const pod of embedded) await cluster.workloads.restart(pod);
}
