import { cidrOverlap } from './addresses/cidr-overlap.ts';
import { cniAgentDown } from './addresses/cni-agent-down.ts';
import { cniLeftover } from './addresses/cni-leftover.ts';
import { ipamExhausted } from './addresses/ipam-exhausted.ts';
import { podCidrMismatch } from './addresses/pod-cidr-mismatch.ts';
import { podSandboxFailing } from './addresses/pod-sandbox-failing.ts';
import { knownBadVersion } from './general/known-bad-version.ts';
import { nodeDown } from './general/node-down.ts';
import { oneWayBlock } from './general/one-way-block.ts';
import { performanceRegression } from './general/performance-regression.ts';
import { reporterSilent } from './general/reporter-silent.ts';
import { unexplainedLoss } from './general/unexplained-loss.ts';
import { bridgeNetfilterOff } from './host/bridge-netfilter-off.ts';
import { conntrackFull } from './host/conntrack-full.ts';
import { forwardingOff } from './host/forwarding-off.ts';
import { hostFirewallDrop } from './host/host-firewall-drop.ts';
import { iptablesBackendSplit } from './host/iptables-backend-split.ts';
import { masqueradeMissing } from './host/masquerade-missing.ts';
import { noDefaultRoute } from './host/no-default-route.ts';
import { rpFilterDrop } from './host/rp-filter-drop.ts';
import { bgpSessionDown } from './overlay/bgp-session-down.ts';
import { checksumOffload } from './overlay/checksum-offload.ts';
import { directRouteDropped } from './overlay/direct-route-dropped.ts';
import { endpointUnreachable } from './overlay/endpoint-unreachable.ts';
import { endpointWrongInterface } from './overlay/endpoint-wrong-interface.ts';
import { mtuMismatch } from './overlay/mtu-mismatch.ts';
import { peerEntryMissing } from './overlay/peer-entry-missing.ts';
import { routeOverridden } from './overlay/route-overridden.ts';
import { tunnelBlocked } from './overlay/tunnel-blocked.ts';
import { tunnelDeviceDown } from './overlay/tunnel-device-down.ts';
import { tunnelPortConflict } from './overlay/tunnel-port-conflict.ts';
import { tunnelSettingsDiffer } from './overlay/tunnel-settings-differ.ts';
import { underlayDown } from './overlay/underlay-down.ts';
import { vtepMacMismatch } from './overlay/vtep-mac-mismatch.ts';
import { wireguardPeerBroken } from './overlay/wireguard-peer-broken.ts';
import type { Rule } from './rule.ts';
import { apiEndpointUnreachable } from './services/api-endpoint-unreachable.ts';
import { dnsDown } from './services/dns-down.ts';
import { dnsLoop } from './services/dns-loop.ts';
import { externalServiceBroken } from './services/external-service-broken.ts';
import { kubeProxyDown } from './services/kube-proxy-down.ts';
import { serviceRulesMissing } from './services/service-rules-missing.ts';
import { windowsHnsBroken } from './windows/windows-hns-broken.ts';
import { windowsMasqueradeOff } from './windows/windows-masquerade-off.ts';
import { windowsServiceRouteMissing } from './windows/windows-service-route-missing.ts';

/**
 * Deepest first: settings seen to be wrong, then inferences from probes, then version matches, then what is left.
 * Each rule is told which faults the ones before it have not explained.
 */
export const RULES: readonly Rule[] = [
  // Dead machines
  nodeDown,
  reporterSilent,
  // What keeps an agent from running or from being ready
  cidrOverlap,
  cniLeftover,
  podCidrMismatch,
  ipamExhausted,
  noDefaultRoute,
  apiEndpointUnreachable,
  tunnelPortConflict,
  bgpSessionDown,
  // Agents
  cniAgentDown,
  kubeProxyDown,
  // Overlay settings
  routeOverridden,
  tunnelSettingsDiffer,
  tunnelDeviceDown,
  endpointWrongInterface,
  vtepMacMismatch,
  peerEntryMissing,
  // Host settings
  forwardingOff,
  rpFilterDrop,
  iptablesBackendSplit,
  hostFirewallDrop,
  bridgeNetfilterOff,
  masqueradeMissing,
  // Services and Windows
  serviceRulesMissing,
  windowsHnsBroken,
  windowsServiceRouteMissing,
  windowsMasqueradeOff,
  // Limits
  conntrackFull,
  podSandboxFailing,
  // Inferred from probes
  wireguardPeerBroken,
  endpointUnreachable,
  underlayDown,
  mtuMismatch,
  checksumOffload,
  oneWayBlock,
  directRouteDropped,
  tunnelBlocked,
  // DNS and the way in, once the path beneath is known to work
  dnsLoop,
  dnsDown,
  externalServiceBroken,
  // Versions, and what is left
  knownBadVersion,
  unexplainedLoss,
  performanceRegression,
];
