// Every rule, deepest first: settings seen to be wrong, then inferences from probes, then version matches, then what is
// left. As with `ip rule`, the lowest number runs first, and the gaps leave room for a new one.
// biome-ignore-all assist/source/organizeImports: the lines are in the order of their numbers.

// Dead machines
export { nodeDown as rule100 } from './general/node-down.ts';
export { reporterSilent as rule110 } from './general/reporter-silent.ts';

// What keeps an agent from running or from being ready
export { cidrOverlap as rule120 } from './addresses/cidr-overlap.ts';
export { cniLeftover as rule130 } from './addresses/cni-leftover.ts';
export { podCidrMismatch as rule140 } from './addresses/pod-cidr-mismatch.ts';
export { ipamExhausted as rule150 } from './addresses/ipam-exhausted.ts';
export { noDefaultRoute as rule160 } from './host/no-default-route.ts';
export { apiEndpointUnreachable as rule170 } from './services/api-endpoint-unreachable.ts';
export { tunnelPortConflict as rule180 } from './overlay/tunnel-port-conflict.ts';
export { bgpSessionDown as rule190 } from './overlay/bgp-session-down.ts';

// Agents
export { cniAgentDown as rule200 } from './addresses/cni-agent-down.ts';
export { kubeProxyDown as rule210 } from './services/kube-proxy-down.ts';

// Overlay settings
export { routeOverridden as rule220 } from './overlay/route-overridden.ts';
export { tunnelSettingsDiffer as rule230 } from './overlay/tunnel-settings-differ.ts';
export { tunnelDeviceDown as rule240 } from './overlay/tunnel-device-down.ts';
export { endpointWrongInterface as rule250 } from './overlay/endpoint-wrong-interface.ts';
export { vtepMacMismatch as rule260 } from './overlay/vtep-mac-mismatch.ts';
export { peerEntryMissing as rule270 } from './overlay/peer-entry-missing.ts';

// Host settings
export { forwardingOff as rule280 } from './host/forwarding-off.ts';
export { rpFilterDrop as rule290 } from './host/rp-filter-drop.ts';
export { iptablesBackendSplit as rule300 } from './host/iptables-backend-split.ts';
export { hostFirewallDrop as rule310 } from './host/host-firewall-drop.ts';
export { bridgeNetfilterOff as rule320 } from './host/bridge-netfilter-off.ts';
export { masqueradeMissing as rule330 } from './host/masquerade-missing.ts';

// Services and Windows
export { serviceRulesMissing as rule340 } from './services/service-rules-missing.ts';
export { windowsHnsBroken as rule350 } from './windows/windows-hns-broken.ts';
export { windowsServiceRouteMissing as rule360 } from './windows/windows-service-route-missing.ts';
export { windowsMasqueradeOff as rule370 } from './windows/windows-masquerade-off.ts';

// Limits
export { conntrackFull as rule380 } from './host/conntrack-full.ts';
export { podSandboxFailing as rule390 } from './addresses/pod-sandbox-failing.ts';

// Inferred from probes
export { wireguardPeerBroken as rule400 } from './overlay/wireguard-peer-broken.ts';
export { endpointUnreachable as rule410 } from './overlay/endpoint-unreachable.ts';
export { underlayDown as rule420 } from './overlay/underlay-down.ts';
export { mtuMismatch as rule430 } from './overlay/mtu-mismatch.ts';
export { checksumOffload as rule440 } from './overlay/checksum-offload.ts';
export { oneWayBlock as rule450 } from './general/one-way-block.ts';
export { directRouteDropped as rule460 } from './overlay/direct-route-dropped.ts';
export { tunnelBlocked as rule470 } from './overlay/tunnel-blocked.ts';

// DNS and the way in, once the path beneath is known to work
export { dnsLoop as rule480 } from './services/dns-loop.ts';
export { dnsDown as rule490 } from './services/dns-down.ts';
export { externalServiceBroken as rule500 } from './services/external-service-broken.ts';

// Versions, and what is left
export { knownBadVersion as rule510 } from './general/known-bad-version.ts';
export { unexplainedLoss as rule520 } from './general/unexplained-loss.ts';
export { performanceRegression as rule530 } from './general/performance-regression.ts';
