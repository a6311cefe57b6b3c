// Where flanneld takes its settings from at each start: the ConfigMap and the DaemonSet, or k3s's files.
import { configMap, currentConfig } from '../cluster/addons.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { k3sConfig } from '../cluster/k3s.ts';
import type { KubeObject } from '../cluster/kube-api.ts';
import type { LabNode } from '../cluster/node.ts';
import type { Pod } from '../cluster/workload.ts';

export const ANNOTATION = 'flannel.alpha.coreos.com/';

export interface BackendConfig {
  Type: string;
  VNI?: number;
  Port?: number;
  ListenPort?: number;
  MTU?: number;
}

export interface FlannelSettings {
  config: BackendConfig;
  /** A device's name, or one of its addresses. */
  iface?: string;
  publicIpOverwrite?: string;
  masquerade: boolean;
}

function initialBackend(cluster: Cluster): BackendConfig {
  return { Type: cluster.spec.cni?.replace('flannel-', '') ?? 'vxlan' };
}

export function flannelConfigMap(cluster: Cluster, changes: Partial<BackendConfig> = {}): KubeObject {
  const Backend = { ...initialBackend(cluster), ...changes };
  const [Network, IPv6Network] = cluster.ranges.pods;
  const netConf = { Network, ...(IPv6Network && { EnableIPv6: true, IPv6Network }), Backend };
  return configMap('kube-flannel', 'kube-flannel-cfg', { 'net-conf.json': JSON.stringify(netConf, null, 2) });
}

async function k3sSettings(cluster: Cluster, node: LabNode): Promise<FlannelSettings> {
  const own = await k3sConfig(node);
  const server = await k3sConfig(cluster.nodes.find(({ index, host }) => index === 0 && host.alive) ?? node);
  const custom = own['flannel-conf'] && JSON.parse(await node.host.read(own['flannel-conf'])).Backend;
  const externalIp = own['node-external-ip'] ?? node.spec.externalIp;
  return {
    config: custom || { Type: server['flannel-backend']?.replace('-native', '') ?? initialBackend(cluster).Type },
    iface: own['flannel-iface'],
    publicIpOverwrite: server['flannel-external-ip'] ? externalIp : undefined,
    masquerade: true,
  };
}

async function daemonSetSettings(cluster: Cluster, { container, node }: Pod): Promise<FlannelSettings> {
  const args = container.args ?? [];
  const env = new Map(container.env?.map(({ name, value }) => [name, value ?? node.internalIp]));
  const iface = args.find((arg) => arg.startsWith('--iface='))?.slice('--iface='.length);
  return {
    config: JSON.parse(await currentConfig(cluster, flannelConfigMap(cluster), 'net-conf.json')).Backend,
    iface: iface?.replace(/\$\((\w+)\)/, (_, name) => env.get(name) ?? '') ?? env.get('FLANNELD_IFACE'),
    masquerade: args.includes('--ip-masq') || env.get('FLANNELD_IP_MASQ') === 'true',
  };
}

export async function readFlannelSettings(cluster: Cluster, pod: Pod): Promise<FlannelSettings> {
  const settings = await (pod.workload.embedded ? k3sSettings(cluster, pod.node) : daemonSetSettings(cluster, pod));
  const annotations = (await cluster.api?.get(pod.node.ref))?.metadata.annotations ?? {};
  return {
    ...settings,
    iface: settings.iface ?? annotations[`${ANNOTATION}node-public-ip`],
    publicIpOverwrite: settings.publicIpOverwrite ?? annotations[`${ANNOTATION}public-ip-overwrite`],
  };
}
