// Where flanneld takes its settings from at each start: the ConfigMap and the DaemonSet, or k3s's files.
import { configMap, currentConfig } from '../cluster/addons.ts';
import type { AnyCluster } from '../cluster/any-cluster.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { k3sConfig } from '../cluster/k3s.ts';
import type { KubeObject } from '../cluster/kube-api.ts';
import type { LabNode } from '../cluster/node.ts';
import type { Pod } from '../cluster/workload.ts';
import { type FlannelSettings, settingsFromFlags, withAnnotations } from './flannel-agent.ts';
import type { BackendConfig } from './flannel-backends.ts';
import { CONFLIST } from './flannel-host.ts';

const K3S_NET_CONF = '/var/lib/rancher/k3s/agent/etc/flannel/net-conf.json';

function initialBackend(cluster: AnyCluster): BackendConfig {
  return { Type: cluster.spec.cni?.replace('flannel-', '') ?? 'vxlan' };
}

function netConf(cluster: AnyCluster, Backend: BackendConfig): string {
  const [Network, IPv6Network] = cluster.ranges.pods;
  return JSON.stringify({ Network, ...(IPv6Network && { EnableIPv6: true, IPv6Network }), Backend }, null, 2);
}

export function flannelConfigMap(cluster: AnyCluster, changes: Partial<BackendConfig> = {}): KubeObject {
  return configMap('kube-flannel', 'kube-flannel-cfg', {
    'cni-conf.json': CONFLIST,
    'net-conf.json': netConf(cluster, { ...initialBackend(cluster), ...changes }),
  });
}

async function k3sSettings(cluster: Cluster, node: LabNode): Promise<FlannelSettings> {
  const own = await k3sConfig(node);
  const server = await k3sConfig(cluster.nodes.find(({ index, host }) => index === 0 && host.alive) ?? node);
  const custom = own['flannel-conf'] && JSON.parse(await node.host.read(own['flannel-conf'])).Backend;
  const externalIp = own['node-external-ip'] ?? node.spec.externalIp;
  const usual = { Type: server['flannel-backend']?.replace('-native', '') ?? initialBackend(cluster).Type };
  // k3s writes this file at each start, unless it has been given another.
  if (!custom) await node.host.write(K3S_NET_CONF, netConf(cluster, usual));
  return {
    config: custom || usual,
    iface: own['flannel-iface'],
    publicIpOverwrite: server['flannel-external-ip'] ? externalIp : undefined,
    masquerade: true,
  };
}

async function daemonSetSettings(cluster: Cluster, { container, node }: Pod): Promise<FlannelSettings> {
  const env = Object.fromEntries(container.env?.map(({ name, value }) => [name, value ?? node.internalIp]) ?? []);
  const args = (container.args ?? []).map((arg) => arg.replace(/\$\((\w+)\)/, (_, name) => env[name] ?? ''));
  const { Backend } = JSON.parse(await currentConfig(cluster, flannelConfigMap(cluster), 'net-conf.json'));
  return settingsFromFlags(Backend, args, env);
}

export async function readFlannelSettings(cluster: Cluster, pod: Pod): Promise<FlannelSettings> {
  const settings = await (pod.workload.embedded ? k3sSettings(cluster, pod.node) : daemonSetSettings(cluster, pod));
  return withAnnotations(settings, (await cluster.api?.get(pod.node.ref))?.metadata.annotations);
}
