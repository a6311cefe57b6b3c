import { unexplainedLoss } from './general/unexplained-loss.ts';
import { endpointUnreachable } from './overlay/endpoint-unreachable.ts';
import { peerEntryMissing } from './overlay/peer-entry-missing.ts';
import { tunnelBlocked } from './overlay/tunnel-blocked.ts';
import type { Rule } from './rule.ts';

/**
 * Deepest first: settings seen to be wrong, then inferences from probes, then version matches, then what is left.
 * Each rule is told which faults the ones before it have not explained.
 */
export const RULES: readonly Rule[] = [
  // Dead machines
  // Addresses and agents
  // Overlay settings
  peerEntryMissing,
  // Host settings
  // Services and Windows
  // Inferred from probes
  endpointUnreachable,
  tunnelBlocked,
  // DNS, once the path to it is known to work
  // Versions, and what is left
  unexplainedLoss,
];
