import { createHash } from 'node:crypto';
import { parseIpsets, parseIptablesSave, parseIpvs, parseNftRuleset } from '@podpath/snapshot/parse';
import type { Collected, NodeEntries } from '@podpath/snapshot/wire';
import type { CommandName } from './commands.ts';
import { output } from './output.ts';
import { notCollected } from './run.ts';

const DUMPS: [fact: keyof NodeEntries, command: CommandName, parse: (text: string) => unknown[]][] = [
  ['iptables', 'iptables-save', parseIptablesSave],
  ['ip6tables', 'ip6tables-save', parseIptablesSave],
  ['iptablesLegacy', 'iptables-legacy-save', parseIptablesSave],
  ['ip6tablesLegacy', 'ip6tables-legacy-save', parseIptablesSave],
  ['nftables', 'nft-ruleset', parseNftRuleset],
  ['ipsets', 'ipset-save', parseIpsets],
  ['ipvs', 'ipvsadm', parseIpvs],
];

/** The time of the dump, and a built-in chain's counters. */
const VOLATILE = /^# (?:Generated|Completed).*|(?<=^:\S+ [A-Z]+) \[\d+:\d+\]$/gm;

/** Reads the rule sets, and parses only those whose text has changed. */
export function firewallReader(read = output): () => Promise<Collected<NodeEntries>> {
  const digests = new Map<string, string>();
  return async () => {
    const facts: Record<string, unknown> = {};
    for (const [fact, command, parse] of DUMPS) {
      try {
        const text = await read(command);
        const digest = createHash('sha256').update(text.replace(VOLATILE, '')).digest('base64');
        if (digests.get(fact) !== digest) facts[fact] = parse(text);
        digests.set(fact, digest);
      } catch (error) {
        digests.delete(fact);
        facts[fact] = notCollected(error);
      }
    }
    return facts;
  };
}
