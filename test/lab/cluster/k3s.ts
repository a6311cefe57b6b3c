import { parse } from 'yaml';
import type { LabNode } from './node.ts';

/** k3s's settings on a node: its config file, and the drop-ins that override it. */
export async function k3sConfig({ host }: LabNode): Promise<Record<string, string | undefined>> {
  const files = await host.attempt(['bash', '-c', 'cat /etc/rancher/k3s/config.yaml{,.d/*.yaml}']);
  return parse(files.stdout, { uniqueKeys: false }) ?? {};
}
