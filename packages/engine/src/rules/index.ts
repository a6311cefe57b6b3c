import { oneWayBlock } from './general/one-way-block.ts';
import { unexplainedLoss } from './general/unexplained-loss.ts';
import { bgpSessionDown } from './overlay/bgp-session-down.ts';
import { checksumOffload } from './overlay/checksum-offload.ts';
import { directRouteDropped } from './overlay/direct-route-dropped.ts';
import { endpointUnreachable } from './overlay/endpoint-unreachable.ts';
import { endpointWrongInterface } from './overlay/endpoint-wrong-interface.ts';
import { mtuMismatch } from './overlay/mtu-mismatch.ts';
import { peerEntryMissing } from './overlay/peer-entry-missing.ts';
import { tunnelBlocked } from './overlay/tunnel-blocked.ts';
import { tunnelDeviceDown } from './overlay/tunnel-device-down.ts';
import { tunnelPortConflict } from './overlay/tunnel-port-conflict.ts';
import { tunnelSettingsDiffer } from './overlay/tunnel-settings-differ.ts';
import { underlayDown } from './overlay/underlay-down.ts';
import { vtepMacMismatch } from './overlay/vtep-mac-mismatch.ts';
import { wireguardPeerBroken } from './overlay/wireguard-peer-broken.ts';
import type { Rule } from './rule.ts';

/**
 * Deepest first: settings seen to be wrong, then inferences from probes, then version matches, then what is left.
 * Each rule is told which faults the ones before it have not explained.
 */
export const RULES: readonly Rule[] = [
  // Dead machines
  // What keeps an agent from running or from being ready
  tunnelPortConflict,
  bgpSessionDown,
  // Addresses and agents
  // Overlay settings
  tunnelSettingsDiffer,
  tunnelDeviceDown,
  endpointWrongInterface,
  vtepMacMismatch,
  peerEntryMissing,
  // Host settings
  // Services and Windows
  // Inferred from probes
  wireguardPeerBroken,
  endpointUnreachable,
  underlayDown,
  mtuMismatch,
  checksumOffload,
  oneWayBlock,
  directRouteDropped,
  tunnelBlocked,
  // DNS, once the path to it is known to work
  // Versions, and what is left
  unexplainedLoss,
];
