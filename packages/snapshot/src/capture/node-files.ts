// What each file of `nodes/NAME/` holds.
import { parseDatapathDrops } from '../parse/cilium/drops.ts';
import { parseIpcache, parseTunnelMap } from '../parse/cilium/maps.ts';
import { parseAgentStatus } from '../parse/cilium/status.ts';
import { parseHnsEndpoints, parseHnsLoadBalancers, parseHnsNetworks } from '../parse/hns.ts';
import { parseIpsets } from '../parse/ipsets.ts';
import { parseIptablesSave } from '../parse/iptables.ts';
import { parseIpvs } from '../parse/ipvs.ts';
import { parseAddresses, parseLinks } from '../parse/links.ts';
import { parseFdb, parseNeighbours } from '../parse/neighbours.ts';
import { parseNftObjects } from '../parse/nftables.ts';
import { parsePolicyRules } from '../parse/policy-rules.ts';
import { parseRoutes } from '../parse/routes.ts';
import { parseResolver, parseSubnetEnv, parseSysctls } from '../parse/settings.ts';
import { parseSockets } from '../parse/sockets.ts';
import { parseWireguard } from '../parse/wireguard.ts';
import type { Gauges, NodeEntries } from '../wire/index.ts';

/** `device` is the one that a pasted command asked for. */
type Parsers = { [Fact in keyof NodeEntries]?: (text: string, device?: string) => NodeEntries[Fact][] };

export interface NodeFile {
  parsers: Parsers;
  /** For a file of counters, which are no fact. */
  gauges?: (text: string) => Gauges;
  /** Its command prints nothing when there is nothing. For the others, an empty file means that the command failed. */
  mayBeEmpty?: true;
}

export const NODE_FILES: ReadonlyMap<string, NodeFile> = new Map(
  Object.entries<NodeFile>({
    'ip-addr': { parsers: { links: parseLinks, addresses: parseAddresses } },
    'ip-link': { parsers: { links: parseLinks } },
    'ip-route': { parsers: { routes: (text) => parseRoutes(text) } },
    'ip6-route': { parsers: { routes6: (text) => parseRoutes(text, 6) }, mayBeEmpty: true },
    'ip-rule': { parsers: { rules: parsePolicyRules } },
    'ip6-rule': { parsers: { rules6: parsePolicyRules } },
    'ip-neigh': { parsers: { neighbours: parseNeighbours }, mayBeEmpty: true },
    'bridge-fdb': { parsers: { fdb: parseFdb }, mayBeEmpty: true },
    'pod-ip-addr': { parsers: { podLinks: parseLinks, podAddresses: parseAddresses } },
    sysctl: { parsers: { sysctls: parseSysctls } },
    ss: { parsers: { sockets: parseSockets } },
    'wg-show': {
      parsers: {
        wireguardDevices: (text) => parseWireguard(text).devices,
        wireguardPeers: (text) => parseWireguard(text).peers,
      },
      mayBeEmpty: true,
    },
    ipvsadm: { parsers: { ipvs: parseIpvs } },
    'ipset-save': { parsers: { ipsets: parseIpsets }, mayBeEmpty: true },
    'iptables-save': { parsers: { iptables: parseIptablesSave }, mayBeEmpty: true },
    'ip6tables-save': { parsers: { ip6tables: parseIptablesSave }, mayBeEmpty: true },
    'iptables-legacy-save': { parsers: { iptablesLegacy: parseIptablesSave }, mayBeEmpty: true },
    'ip6tables-legacy-save': { parsers: { ip6tablesLegacy: parseIptablesSave }, mayBeEmpty: true },
    'nft-ruleset': { parsers: { nftables: parseNftObjects }, mayBeEmpty: true },
    'subnet.env': { parsers: { subnetEnv: parseSubnetEnv } },
    'resolv.conf': { parsers: { resolver: (text) => [parseResolver(text)] } },
    'pod-resolv.conf': { parsers: { podResolver: (text) => [parseResolver(text)] } },
    'cilium-status': { parsers: { agentStatus: (text) => [parseAgentStatus(text)] } },
    'cilium-ipcache': { parsers: { ipcache: parseIpcache } },
    'cilium-tunnels': { parsers: { tunnelMap: parseTunnelMap } },
    'cilium-metrics': { parsers: {}, gauges: (text) => ({ datapathDrops: parseDatapathDrops(text) }) },
    'hns-network': { parsers: { hnsNetworks: parseHnsNetworks }, mayBeEmpty: true },
    'hns-endpoint': { parsers: { hnsEndpoints: parseHnsEndpoints }, mayBeEmpty: true },
    'hns-policylist': { parsers: { hnsLoadBalancers: parseHnsLoadBalancers }, mayBeEmpty: true },
  }),
);
