import * as faults from '../../lab/faults/index.ts';

/** In routes, a firewall, a sysctl, the MTU, the fabric and masquerade. */
export const KINDS: ((node: string, peer: string) => faults.Fault)[] = [
  faults.routeLost,
  faults.iptablesDropsVxlan,
  faults.forwardingSwitchedOff,
  faults.pathMtuShrinks,
  faults.securityGroupBlocksVxlan,
  faults.masqueradeChainEmptied,
];
