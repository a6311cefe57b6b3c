import type { Rule } from './rule.ts';

/**
 * Deepest first: settings seen to be wrong, then inferences from probes, then version matches, then what is left.
 * Each rule is told which faults the ones before it have not explained.
 */
export const RULES: readonly Rule[] = [
  // Dead machines
  // Addresses and agents
  // Overlay settings
  // Host settings
  // Services and Windows
  // Inferred from probes
  // DNS, once the path to it is known to work
  // Versions, and what is left
];
