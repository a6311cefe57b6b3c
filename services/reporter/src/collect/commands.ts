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
  // This only finds the tables, for `nftTable`.
  'nft-ruleset': ['nft', 'list', 'chains'],
  'ipset-save': ['ipset', 'save'],
  ipvsadm: ['ipvsadm', '-Ln'],
  // Unlike `wg show all dump`, this hides the private and pre-shared keys.
  'wg-show': ['wg', 'show'],
  ss: ['ss', '-lntu'],
} as const satisfies Record<string, Command>;

export type CommandName = keyof typeof COMMANDS;

export function nftTable(family: string, table: string): Command {
  // nft reads its arguments as a script.
  if (!/^[\w.][\w./-]*$/.test(table)) throw new Error(`nft cannot list the table "${table}" by name`);
  return ['nft', '--stateless', 'list', 'table', family, table];
}

export function ethtool(flag: 'i' | 'k', device: string): Command {
  return ['ethtool', `-${flag}`, device];
}
