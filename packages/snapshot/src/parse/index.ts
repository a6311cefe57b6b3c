// Command output in, entries out. Nodes load this, so it imports no library and does nothing at import.
export { parseDatapathDrops } from './cilium/drops.ts';
export { parseIpcache, parseTunnelMap } from './cilium/maps.ts';
export { parseAgentStatus } from './cilium/status.ts';
export { parseCniFile } from './cni-file.ts';
export { parseDriver, parseOffloads } from './devices.ts';
export { IncompleteError, ParseError } from './errors.ts';
export { parseHnsEndpoints, parseHnsLoadBalancers, parseHnsNetworks } from './hns.ts';
export { parseIpsets } from './ipsets.ts';
export { parseIptablesSave } from './iptables.ts';
export { parseIpvs } from './ipvs.ts';
export { trimBalancerResource } from './kubernetes/balancers.ts';
export { trimCniResource } from './kubernetes/cni-resources.ts';
export { NETWORK_CONFIG_MAPS, trimConfigMap } from './kubernetes/config-maps.ts';
export { hasRecurred, trimApiService, trimWebhookEvent } from './kubernetes/control-plane.ts';
export { trimNode } from './kubernetes/node.ts';
export { POLICY_KINDS, type PolicyKind, policyKindOf, trimNamespace, trimPolicy } from './kubernetes/policies.ts';
export {
  CONTROLLER_KINDS,
  distinctWorkloads,
  trimWorkloadOfController,
  trimWorkloadOfPod,
} from './kubernetes/policy-workloads.ts';
export { trimEndpointSlice, trimService } from './kubernetes/services.ts';
export { isNetworkDaemonSet, isNetworkPod, trimDaemonSet, trimPod, trimSandboxEvent } from './kubernetes/workloads.ts';
export { parseAddresses, parseLinks } from './links.ts';
export { parseFdb, parseNeighbours } from './neighbours.ts';
export { parseNftRuleset } from './nftables.ts';
export { parsePolicyRules } from './policy-rules.ts';
export { parseRoutes } from './routes.ts';
export { isWantedSysctl, parseConntrackCount, parseResolver, parseSubnetEnv, parseSysctls } from './settings.ts';
export { parseSockets } from './sockets.ts';
export { parseWireguard, type WireguardState } from './wireguard.ts';
