export type Command = readonly [program: string, ...args: string[]];

/** Every command that is run on a Linux node, by its file name in a capture. All of them only read. */
export const COMMANDS = {
  'ip-addr': ['ip', '-j', '-d', 'address', 'show'],
  'ip-route': ['ip', '-j', '-4', 'route', 'show', 'table', 'all'],
  'ip6-route': ['ip', '-j', '-6', 'route', 'show', 'table', 'all'],
  'ip-rule': ['ip', '-j', '-4', 'rule', 'show'],
  'ip6-rule': ['ip', '-j', '-6', 'rule', 'show'],
  'ip-neigh': ['ip', '-j', 'neighbour', 'show', 'nud', 'permanent'],
  'bridge-fdb': ['bridge', '-j', 'fdb', 'show'],
  'iptables-save': ['iptables-nft-save'],
  'ip6tables-save': ['ip6tables-nft-save'],
  'iptables-legacy-save': ['iptables-legacy-save'],
  'ip6tables-legacy-save': ['ip6tables-legacy-save'],
  'nft-ruleset': ['nft', '--stateless', 'list', 'ruleset'],
  'ipset-save': ['ipset', 'save'],
  ipvsadm: ['ipvsadm', '-Ln'],
  // Unlike `wg show all dump`, this hides the private and pre-shared keys.
  'wg-show': ['wg', 'show'],
  ss: ['ss', '-lntu'],
} as const satisfies Record<string, Command>;

export type CommandName = keyof typeof COMMANDS;

export function ethtool(flag: 'i' | 'k', device: string): Command {
  return ['ethtool', `-${flag}`, device];
}
