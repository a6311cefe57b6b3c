// Every rule, and which is deeper than which. `relation.ts` says what each kind of link means.

import { distinct } from '../view/index.ts';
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
import { probesFiltered } from './general/probes-filtered.ts';
import { reporterSilent } from './general/reporter-silent.ts';
import { serviceLimitReached } from './general/service-limit-reached.ts';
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
import { checkFailing } from './partial/check-failing.ts';
import { dnsDegraded } from './partial/dns-degraded.ts';
import { highLatency } from './partial/high-latency.ts';
import { nodeStarved } from './partial/node-starved.ts';
import { packetLoss } from './partial/packet-loss.ts';
import { networkPolicyDrop } from './policy/network-policy-drop.ts';
import { policyBlocksDns } from './policy/policy-blocks-dns.ts';
import { policyNotEnforced } from './policy/policy-not-enforced.ts';
import { CauseGraph, inTurn, link } from './relation.ts';
import { apiEndpointUnreachable } from './services/api-endpoint-unreachable.ts';
import { controlPlaneBlocked } from './services/control-plane-blocked.ts';
import { dnsDown } from './services/dns-down.ts';
import { dnsLoop } from './services/dns-loop.ts';
import { externalServiceBroken } from './services/external-service-broken.ts';
import { kubeProxyDown } from './services/kube-proxy-down.ts';
import { serviceRulesMissing } from './services/service-rules-missing.ts';
import { windowsHnsBroken } from './windows/windows-hns-broken.ts';
import { windowsMasqueradeOff } from './windows/windows-masquerade-off.ts';
import { windowsServiceRouteMissing } from './windows/windows-service-route-missing.ts';

/** One node's tunnel is set up wrongly. */
const TUNNEL_STATE = [tunnelSettingsDiffer, tunnelDeviceDown, endpointWrongInterface, vtepMacMismatch];
/** What a node is left with when its CNI agent cannot do its work. */
const UNFINISHED_NODE = [podSandboxFailing, tunnelDeviceDown, peerEntryMissing];

/** A setting that is seen to be wrong beats an inference from probes, which beats a version match. */
const RANKS = inTurn(
  serviceLimitReached,
  // Dead machines
  nodeDown,
  reporterSilent,
  // A denied path would fail whatever else is wrong, so it is evidence of nothing else
  networkPolicyDrop,
  // What keeps an agent from running or from being ready
  cidrOverlap,
  cniLeftover,
  podCidrMismatch,
  [ipamExhausted, noDefaultRoute],
  apiEndpointUnreachable,
  tunnelPortConflict,
  bgpSessionDown,
  // Agents
  cniAgentDown,
  kubeProxyDown,
  // Overlay settings
  [routeOverridden, ...TUNNEL_STATE],
  peerEntryMissing,
  // Host settings, in the order in which a packet meets them
  forwardingOff,
  rpFilterDrop,
  iptablesBackendSplit,
  hostFirewallDrop,
  [bridgeNetfilterOff, masqueradeMissing],
  // Services and Windows
  serviceRulesMissing,
  windowsHnsBroken,
  windowsServiceRouteMissing,
  windowsMasqueradeOff,
  // Limits
  [conntrackFull, podSandboxFailing],
  // Measured. It comes before the rules that compare probes, since on a lossy path any probe may fail by chance.
  packetLoss,
  // Inferred from probes
  wireguardPeerBroken,
  endpointUnreachable,
  underlayDown,
  [mtuMismatch, checksumOffload],
  oneWayBlock,
  [directRouteDropped, tunnelBlocked],
  // DNS and the way in, once the path beneath is known to work
  [dnsLoop, dnsDown, externalServiceBroken],
  // What else is measured
  [highLatency, nodeStarved],
  [dnsDegraded, checkFailing],
  // Versions, and what is left
  knownBadVersion,
  [controlPlaneBlocked, unexplainedLoss, probesFiltered, performanceRegression, policyNotEnforced, policyBlocksDns],
);

const EFFECTS = [
  ...link(cidrOverlap, 'causes', [cniAgentDown, routeOverridden, peerEntryMissing, dnsDown]),
  ...link(cniLeftover, 'causes', [podCidrMismatch, tunnelPortConflict, cniAgentDown, ...UNFINISHED_NODE]),
  ...link(podCidrMismatch, 'causes', [cniAgentDown, masqueradeMissing, ...UNFINISHED_NODE]),
  ...link(ipamExhausted, 'causes', [cniAgentDown, ...UNFINISHED_NODE]),
  ...link([noDefaultRoute, bgpSessionDown], 'causes', cniAgentDown),
  ...link(apiEndpointUnreachable, 'causes', [cniAgentDown, dnsDown, ...UNFINISHED_NODE]),
  ...link(tunnelPortConflict, 'causes', [cniAgentDown, wireguardPeerBroken, ...UNFINISHED_NODE]),
  ...link(cniAgentDown, 'causes', [masqueradeMissing, windowsHnsBroken, ...UNFINISHED_NODE]),
  ...link(kubeProxyDown, 'causes', [serviceRulesMissing, windowsHnsBroken]),
  ...link(tunnelSettingsDiffer, 'causes', [tunnelDeviceDown, peerEntryMissing, windowsHnsBroken]),
  ...link(tunnelDeviceDown, 'causes', peerEntryMissing),
  ...link(tunnelDeviceDown, 'outranks', vtepMacMismatch),
  ...link(routeOverridden, 'causes', peerEntryMissing),
  ...link(windowsHnsBroken, 'causes', podSandboxFailing),
  ...link(dnsLoop, 'causes', [dnsDown, dnsDegraded]),
  ...link(conntrackFull, 'causes', [packetLoss, dnsDegraded]),
  ...link(packetLoss, 'causes', highLatency),
  ...link(networkPolicyDrop, 'causes', dnsDegraded),
];

const HARMLESS_TO_API_CALLS = [
  serviceLimitReached,
  reporterSilent,
  networkPolicyDrop,
  dnsLoop,
  dnsDown,
  dnsDegraded,
  externalServiceBroken,
  highLatency,
  nodeStarved,
  checkFailing,
];

/**
 * The API server's calls cross the pod network, so a fault on their way also loses them. `api-call-way.ts` says which
 * failures are on their way: those towards a dead node are only if it holds one of the called pods.
 */
const LOST_API_CALLS = link(
  distinct(RANKS.map(({ deeper }) => deeper)).filter((rule) => !HARMLESS_TO_API_CALLS.includes(rule)),
  'causes',
  controlPlaneBlocked,
);

const SECOND_FAULTS = [
  // None of these changes how a node's tunnel is set up.
  ...link([noDefaultRoute, bgpSessionDown, kubeProxyDown], 'hides', TUNNEL_STATE),
  ...link([kubeProxyDown, vtepMacMismatch], 'hides', peerEntryMissing),
  // A fault of the overlay changes neither a kernel setting nor the firewall.
  ...link([routeOverridden, ...TUNNEL_STATE, peerEntryMissing], 'hides', forwardingOff),
  // Probes between hosts, and the tunnel's outer packets, need neither forwarding nor a peer's entries.
  ...link([vtepMacMismatch, peerEntryMissing, forwardingOff], 'hides', [hostFirewallDrop, endpointUnreachable]),
  ...link(forwardingOff, 'hides', tunnelBlocked),
];

export const CAUSES = new CauseGraph([...RANKS, ...EFFECTS, ...LOST_API_CALLS, ...SECOND_FAULTS]);

/** Deepest first. */
export const RULES = CAUSES.rules;
