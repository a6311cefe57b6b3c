import { readFileSync } from 'node:fs';
import { parseNftRuleset } from '@podpath/snapshot/parse';
import { codeOf } from '../support/log.ts';
import { COMMANDS, type CommandName, nftTable } from './commands.ts';
import { run } from './run.ts';

/** Files that the kernel fills only once a feature is in use. The command might load its module, so it is not run. */
const SIGNS_OF_USE: Partial<Record<CommandName, string>> = {
  'iptables-legacy-save': '/proc/net/ip_tables_names',
  'ip6tables-legacy-save': '/proc/net/ip6_tables_names',
  ipvsadm: '/proc/net/ip_vs',
};

const NO_IPVS = 'Prot LocalAddress:Port Scheduler Flags\n';

function isUnused(sign: string): boolean {
  try {
    return readFileSync(sign, 'utf8') === '';
  } catch (error) {
    return codeOf(error) === 'ENOENT';
  }
}

/** `nft list ruleset` would also print iptables' tables, which takes it many seconds on a node with 10,000 services. */
async function nativeTables(chains: string): Promise<string> {
  const commands = new Map(
    parseNftRuleset(chains).map(({ family, table }) => [`${family} ${table}`, nftTable(family, table)]),
  );
  let text = '';
  for (const command of commands.values()) text += await run(command);
  return text;
}

/** The text of a capture's file. */
export async function output(name: CommandName): Promise<string> {
  const sign = SIGNS_OF_USE[name];
  if (sign && isUnused(sign)) return name === 'ipvsadm' ? NO_IPVS : '';
  const text = await run(COMMANDS[name]);
  return name === 'nft-ruleset' ? nativeTables(text) : text;
}
