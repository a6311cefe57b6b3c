import type { KubeConfigMap } from '../../wire/index.ts';
import { trimCniConfig } from '../cni-file.ts';
import { isObject, keepKeys, objectOf, sortedEntries, tryJson, wordSet } from '../json.ts';
import { wordsOf } from '../lines.ts';
import { identityOf, trimStrings } from './metadata.ts';

export const NETWORK_CONFIG_MAPS: readonly string[] = [
  ...wordSet(`
    kube-flannel-cfg kube-flannel-windows-cfg canal-config rke2-canal-config calico-config calico-windows-config
    kubernetes-services-endpoint cilium-config amazon-vpc-cni kube-proxy kube-proxy-config kube-proxy-windows
    coredns rke2-coredns-rke2-coredns node-local-dns nodelocaldns kubeadm-config kubelet-config`),
];

/** Keys whose value is one plain setting. */
const SETTINGS = wordSet(`
  calico_backend veth_mtu cluster_type typha_service_name canal_iface canal_iface_regex masquerade
  CALICO_NETWORKING_BACKEND K8S_SERVICE_CIDR KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT
  routing-mode tunnel tunnel-protocol tunnel-port underlay-protocol auto-direct-node-routes direct-routing-skip-unreachable
  native-routing-cidr ipv4-native-routing-cidr ipv6-native-routing-cidr enable-endpoint-routes enable-host-legacy-routing
  mtu devices direct-routing-device ipam cluster-pool-ipv4-cidr cluster-pool-ipv4-mask-size cluster-pool-ipv6-cidr
  cluster-pool-ipv6-mask-size enable-ipv4 enable-ipv6 kube-proxy-replacement enable-node-port bpf-lb-mode bpf-lb-sock
  enable-bpf-masquerade enable-ipv4-masquerade enable-ipv6-masquerade egress-masquerade-interfaces enable-ip-masq-agent
  install-iptables-rules enable-wireguard enable-ipsec encrypt-node cni-chaining-mode cni-exclusive datapath-mode
  enable-policy enable-host-firewall enable-bgp-control-plane k8s-service-host k8s-service-port
  policy-audit-mode enable-k8s-networkpolicy allow-localhost policy-cidr-match-mode cluster-name
  enable-windows-ipam enable-windows-prefix-delegation enable-network-policy-controller
  warm-ip-target warm-prefix-target minimum-ip-target`);

/** In lower case. `PSK` and the commands of the extension backend are not among them. */
const FLANNEL_KEYS = wordSet(`
  network ipv6network enableipv4 enableipv6 enablenftables subnetlen subnetmin subnetmax ipv6subnetlen
  backend type vni port mtu gbp learning directrouting name macprefix listenport listenportv6 mode
  persistentkeepaliveinterval`);

/** Top-level keys of the YAML that configures kube-proxy, kubeadm and the kubelet. */
const COMPONENT_KEYS = wordSet(`
  kind mode clusterCIDR detectLocalMode nodePortAddresses iptables ipvs nftables conntrack winkernel
  networking kubernetesVersion controlPlaneEndpoint clusterDNS clusterDomain resolvConf maxPods`);

/** Plugins for cloud DNS, etcd and signed transfers take credentials in the Corefile. */
const COREFILE_PLUGINS = wordSet(`
  forward proxy kubernetes loop cache bind errors health ready reload loadbalance prometheus import hosts log autopath`);

function trimFlannelConfig(text: string): string | undefined {
  const config = keepKeys(tryJson(text), (key) => FLANNEL_KEYS.has(key.toLowerCase()));
  return isObject(config) ? JSON.stringify(config) : undefined;
}

/** Works by indentation, because this code also runs where a YAML library would weigh too much. */
function trimComponentConfig(text: string): string {
  const json = tryJson(text);
  if (isObject(json)) {
    const kept = sortedEntries(json).filter(([key]) => COMPONENT_KEYS.has(key));
    return JSON.stringify(keepKeys(Object.fromEntries(kept), () => true));
  }
  let keeping = false;
  const lines = withoutComments(text).filter((line) => {
    if (!/^(?:\s|- )/.test(line)) keeping = COMPONENT_KEYS.has(line.split(':', 1)[0] ?? '');
    return keeping;
  });
  return `${lines.join('\n')}\n`;
}

function withoutComments(text: string): string[] {
  return text
    .split('\n')
    .map((line) => (line.split('#', 1)[0] ?? '').trimEnd())
    .filter((line) => line !== '');
}

function trimCorefile(text: string): string {
  let depth = 0;
  let keeping = true;
  const lines = withoutComments(text).filter((line) => {
    const [first = ''] = wordsOf(line.trim());
    // A server block written on one line could hold any plugin.
    if (depth <= 0) keeping = !line.includes('{') || line.endsWith('{');
    else if (depth === 1) keeping = first === '}' || COREFILE_PLUGINS.has(first);
    depth += line.split('{').length - line.split('}').length;
    return keeping;
  });
  return `${lines.join('\n')}\n`;
}

function trimValue(key: string, value: string): string | undefined {
  if (key === 'net-conf.json') return trimFlannelConfig(value);
  if (key === 'Corefile') return trimCorefile(value);
  if (/^(?:cni-conf[\w-]*\.json|cni_network_config)$/.test(key)) return JSON.stringify(trimCniConfig(value));
  if (/^(?:config|config\.conf|ClusterConfiguration|kubelet)$/.test(key)) return trimComponentConfig(value);
  return SETTINGS.has(key) ? value : undefined;
}

/** Undefined for a ConfigMap that is not the network's. */
export function trimConfigMap(configMap: unknown): KubeConfigMap | undefined {
  const identity = identityOf(configMap);
  if (!NETWORK_CONFIG_MAPS.includes(identity.name)) return undefined;
  return { ...identity, data: trimStrings(objectOf(configMap).data, trimValue) ?? {} };
}
