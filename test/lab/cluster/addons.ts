// The programs that a cluster runs besides its CNI.
import { stringify } from 'yaml';
import { nthAddress } from '../network/addresses.ts';
import { INTERNET_ADDRESS, INTERNET_ADDRESS6 } from '../network/topology.ts';
import { type Namespace, SCRATCH } from '../sandbox/namespace.ts';
import type { Cluster } from './cluster.ts';
import { KUBECONFIG } from './control-plane.ts';
import { type KubeObject, ref } from './kube-api.ts';
import { defaultVersions } from './spec.ts';
import type { ServiceSpec, Workload } from './workload.ts';
import { DNS_OFFSET } from './workloads.ts';

/** The internet host's name, known to the resolver that the nodes use. */
export const INTERNET_NAME = 'podpath.example.com';

export const ECHO_PORT = 7799;
export const ECHO_SERVICE: ServiceSpec = {
  name: 'echo',
  offset: 100,
  ports: [{ name: 'main', protocol: 'TCP', port: ECHO_PORT, nodePort: 30799 }],
};
export const ECHO_SERVER = [
  process.execPath,
  '-e',
  `net.createServer((peer) => peer.on('error', () => {}).end('hello\\n')).listen(${ECHO_PORT}, () => console.log('ready'))`,
];

export function configMap(namespace: string, name: string, data: Record<string, string>): KubeObject {
  return { ...ref('v1', 'ConfigMap', name, namespace), data };
}

/** One key of a ConfigMap as it is now, with any edit that a fix has made. */
export async function currentConfig({ api }: Cluster, original: KubeObject, key: string): Promise<string> {
  const { data } = (await api?.get(original)) ?? original;
  return (data as Record<string, string>)[key] ?? '';
}

/** An application on every node, which shows whether traffic flows without asking podpath. */
export const echo: Workload = {
  name: 'echo',
  namespace: 'default',
  labels: { app: 'echo' },
  container: { name: 'echo', image: 'example.test/echo:1' },
  service: ECHO_SERVICE,
  start: (pod) => pod.exec(ECHO_SERVER, { ready: /ready/ }),
};

export function kubeProxy(cluster: Cluster, mode: 'iptables' | 'nftables', env?: Record<string, string>): Workload {
  const settings = {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    clusterCIDR: cluster.ranges.pods.join(','),
    mode,
    clientConnection: { kubeconfig: KUBECONFIG },
    // The table's size and the OOM score belong to this machine, not to a namespace.
    conntrack: { maxPerCore: 0 },
    oomScoreAdj: 0,
  };
  const config = configMap('kube-system', 'kube-proxy', { 'config.conf': stringify(settings) });
  return {
    name: 'kube-proxy',
    namespace: 'kube-system',
    labels: { 'k8s-app': 'kube-proxy' },
    container: { name: 'kube-proxy', image: `registry.k8s.io/kube-proxy:${defaultVersions(cluster.spec).kubelet}` },
    hostNetwork: true,
    embedded: cluster.spec.distribution === 'k3s',
    objects: [config],
    async start(pod) {
      const file = `${SCRATCH}/kube-proxy.yaml`;
      await pod.sandbox.write(file, stringify(settings));
      await pod.exec(['kube-proxy', `--config=${file}`, `--hostname-override=${pod.node.name}`], { env });
    },
  };
}

/** Its banner, or the loop plugin's last words, which can come first. */
const COREDNS_READY = /CoreDNS-|Loop/;

export function coreDnsConfigMap(cluster: Cluster, upstream = '/etc/resolv.conf'): KubeObject {
  const corefile = `cluster.local:53 {
    hosts {
        ${nthAddress(cluster.ranges.services[0], 1)} kubernetes.default.svc.cluster.local
    }
}
.:53 {
    errors
    health {
        lameduck 3s
    }
    forward . ${upstream}
    loop
}
`;
  return configMap('kube-system', 'coredns', { Corefile: corefile });
}

export const KUBE_DNS_SERVICE: ServiceSpec = {
  name: 'kube-dns',
  offset: DNS_OFFSET,
  ports: [
    { name: 'dns', protocol: 'UDP', port: 53 },
    { name: 'dns-tcp', protocol: 'TCP', port: 53 },
  ],
};

export function coreDns(cluster: Cluster): Workload {
  const config = coreDnsConfigMap(cluster);
  return {
    name: 'coredns',
    namespace: 'kube-system',
    kind: 'Deployment',
    replicas: cluster.spec.dnsPods,
    labels: { 'k8s-app': 'kube-dns' },
    container: { name: 'coredns', image: 'registry.k8s.io/coredns/coredns:v1.12.0' },
    objects: [config],
    service: KUBE_DNS_SERVICE,
    async start(pod) {
      // CoreDNS has `dnsPolicy: Default`, which gives it the node's resolver.
      await pod.sandbox.write('/etc/resolv.conf', await pod.node.host.read('/etc/resolv.conf'));
      await pod.sandbox.write(`${SCRATCH}/Corefile`, await currentConfig(cluster, config, 'Corefile'));
      await pod.exec(['coredns', '-conf', `${SCRATCH}/Corefile`], { ready: COREDNS_READY });
    },
  };
}

/** The resolver that the nodes use. */
export async function startPublicDns(internet: Namespace): Promise<void> {
  const records = [INTERNET_ADDRESS, INTERNET_ADDRESS6].map((address) => `${address} ${INTERNET_NAME}`);
  const corefile = ['.:53 {', `bind ${INTERNET_ADDRESS}`, 'hosts {', ...records, '}', '}'];
  await internet.write(`${SCRATCH}/Corefile`, corefile.join('\n'));
  await internet.start('resolver', ['coredns', '-conf', `${SCRATCH}/Corefile`], { ready: COREDNS_READY });
}
