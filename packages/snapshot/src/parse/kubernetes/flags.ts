// Command lines and environments hold tokens and passwords beside network settings, so only listed names pass.
import { wordSet } from '../json.ts';
import { splitAt, wordsOf } from '../lines.ts';
import { containsMask } from '../values.ts';

/** They take no value, so the word after one is not theirs. */
const SWITCHES = wordSet(`
  ip-masq kube-subnet-mgr iptables-forward-rules flannel-external-ip flannel-ipv6-masq masquerade-all
  disable-kube-proxy disable-network-policy disable-agent disable-apiserver disable-cloud-controller no-flannel
  prefer-bundled-bin docker rootless allocate-node-cidrs configure-cloud-routes ipvs-strict-arp enable-dsr
  enable-ipv6 enable-network-policy run-router run-firewall run-service-proxy enable-overlay ignore-exclude-lb
  enable-cni enable-ibgp enable-pod-egress`);

const VALUE_FLAGS = wordSet(`
  iface iface-regex iface-can-reach public-ip public-ipv6 kube-annotation-prefix subnet-file net-config-path healthz-port
  flannel-backend flannel-iface flannel-conf flannel-cni-conf cni disable data-dir vpn-auth-file egress-selector-mode
  node-name node-ip node-external-ip advertise-address advertise-port bind-address https-listen-port secure-port
  cluster-cidr service-cidr cluster-dns cluster-domain resolv-conf max-pods service-cluster-ip-range
  service-node-port-range node-cidr-mask-size node-cidr-mask-size-ipv4 node-cidr-mask-size-ipv6
  proxy-mode hostname-override nodeport-addresses detect-local-mode conntrack-max-per-core conntrack-min
  network-name source-vip localip upstreamsvc routing-mode tunnel-protocol tunnel-port mtu devices lb-class
  overlay-type overlay-encap`);

/** k3s and RKE2 pass these on, as `--kube-proxy-arg proxy-mode=ipvs`. */
const NESTING_FLAGS = wordSet('kube-proxy-arg kubelet-arg kube-apiserver-arg kube-controller-manager-arg');

const VARIABLES = wordSet(`
  KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT KUBE_NETWORK svc_enable
  FLANNELD_IFACE FLANNELD_IFACE_REGEX FLANNELD_IFACE_CAN_REACH FLANNELD_IP_MASQ FLANNELD_PUBLIC_IP FLANNELD_PUBLIC_IPV6
  IP IP6 IP_AUTODETECTION_METHOD IP6_AUTODETECTION_METHOD CLUSTER_TYPE DATASTORE_TYPE NO_DEFAULT_POOLS USE_POD_CIDR
  CALICO_NETWORKING_BACKEND CALICO_IPV4POOL_CIDR CALICO_IPV4POOL_IPIP CALICO_IPV4POOL_VXLAN CALICO_IPV4POOL_BLOCK_SIZE
  CALICO_IPV4POOL_NAT_OUTGOING CALICO_IPV6POOL_CIDR CALICO_IPV6POOL_VXLAN CALICO_IPV6POOL_NAT_OUTGOING
  FELIX_IPINIPENABLED FELIX_IPINIPMTU FELIX_VXLANENABLED FELIX_VXLANMTU FELIX_VXLANMTUV6 FELIX_VXLANPORT FELIX_VXLANVNI
  FELIX_WIREGUARDENABLED FELIX_WIREGUARDMTU FELIX_WIREGUARDLISTENINGPORT FELIX_MTUIFACEPATTERN FELIX_IPV6SUPPORT
  FELIX_IPTABLESBACKEND FELIX_NFTABLESMODE FELIX_BPFENABLED FELIX_FEATUREDETECTOVERRIDE FELIX_CHAININSERTMODE
  FELIX_DEFAULTENDPOINTTOHOSTACTION FELIX_INTERFACEPREFIX VXLAN_VNI VXLAN_ADAPTER
  AWS_VPC_CNI_NODE_PORT_SUPPORT AWS_VPC_ENI_MTU AWS_EXTERNAL_SERVICE_CIDRS AWS_VPC_K8S_CNI_EXTERNALSNAT
  AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS AWS_VPC_K8S_CNI_RANDOMIZESNAT AWS_VPC_K8S_CNI_CONNMARK AWS_VPC_K8S_CNI_VETHPREFIX
  AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG POD_MTU ENABLE_IPv4 ENABLE_IPv6 ENABLE_POD_ENI ENABLE_PREFIX_DELEGATION
  POD_SECURITY_GROUP_ENFORCING_MODE VPC_CNI_VERSION WARM_ENI_TARGET WARM_IP_TARGET WARM_PREFIX_TARGET MINIMUM_IP_TARGET
  NETWORK_POLICY_ENFORCING_MODE
  MAX_ENI CLUSTER_NAME K3S_NODE_NAME K3S_RESOLV_CONF K3S_DATA_DIR RKE2_CNI RKE2_NODE_NAME RKE2_RESOLV_CONF`);

export function isNetworkVariable(name: string): boolean {
  return VARIABLES.has(name);
}

function isNetworkFlag(name: string): boolean {
  return SWITCHES.has(name) || VALUE_FLAGS.has(name);
}

function trimValue(flag: string, value: string): string | undefined {
  if (containsMask(value)) return undefined;
  // `name=tailscale,joinKey=…`: which VPN it is matters, and the rest is secret.
  if (flag === 'vpn-auth') return /(?:^|,)(name=\w+)(?:,|$)/.exec(value)?.[1];
  if (NESTING_FLAGS.has(flag)) return isNetworkFlag(value.replace(/^-+/, '').split('=')[0] ?? '') ? value : undefined;
  return isNetworkFlag(flag) ? value : undefined;
}

/** The network flags of a command line, each spelled as it was: `--a=b`, or `--a` and `b`. */
export function keepNetworkFlags(commandLine: readonly string[]): string[] {
  // One argument may be a whole script, as with `sh -c`.
  const words = commandLine.flatMap((argument) => (argument.startsWith('-') ? argument : wordsOf(argument)));
  return words.flatMap((word, index) => {
    if (!word.startsWith('-')) return [];
    const [spelling, attached] = splitAt(word, '=') ?? [word];
    const flag = spelling.replace(/^--?/, '');
    if (attached !== undefined) {
      const value = trimValue(flag, wordsOf(attached)[0] ?? '');
      return value === undefined ? [] : [`${spelling}=${value}`];
    }
    const next = words[index + 1];
    // k3s records `--a=false` as two words.
    if (SWITCHES.has(flag)) return next === 'true' || next === 'false' ? [word, next] : [word];
    if (next === undefined || (next.startsWith('-') && !NESTING_FLAGS.has(flag))) return [];
    const value = trimValue(flag, next);
    return value === undefined ? [] : [word, value];
  });
}
