import type { IptablesChain } from '../wire/index.ts';
import { IncompleteError, notOutputOf, ParseError } from './errors.ts';
import { defined, storable } from './json.ts';
import { forEachLine, lastLineOf } from './lines.ts';
import { containsMask, maskedError } from './values.ts';

const QUOTED = /"(?:[^"\\]|\\.)*(?:"|\\?$)/g;

/** Rules are kept as text. Quoted strings are the user's comments, where nothing counts. */
export function withoutQuoted(rule: string): string {
  return rule.includes('"') ? rule.replace(QUOTED, '""') : rule;
}

/** Applies `edit` to the parts of a rule that are outside quotes. */
export function editUnquoted(rule: string, edit: (part: string) => string): string {
  return rule.replace(new RegExp(`${QUOTED.source}|[^"]+`, 'g'), (part) => (part.startsWith('"') ? part : edit(part)));
}

/** A filter rule with a masked address only makes its own verdict unknown. A masked NAT rule would look missing. */
function hidesTranslation(table: string, rule: string): boolean {
  return table === 'nat' && containsMask(withoutQuoted(rule));
}

function readTableLine(table: string, chains: Map<string, IptablesChain>, line: string): void {
  const [, declared, policy] = /^:(\S+)\s+([A-Z]+|-)(?:\s+\[\d+:\d+\])?$/.exec(line) ?? [];
  if (declared) {
    chains.set(declared, defined({ table, name: declared, policy: policy === '-' ? undefined : policy, rules: [] }));
    return;
  }
  const [start, name] = /^(?:\[\d+:\d+\]\s+)?-A\s+(\S+)\s*/.exec(line) ?? [];
  if (!start || !name) throw notOutputOf('iptables-save');
  const chain = chains.get(name);
  if (!chain) throw new ParseError(`the rule's chain is not declared in table ${table}; lines may be missing above`);
  const rule = line.slice(start.length);
  if (hidesTranslation(table, rule)) throw maskedError();
  chain.rules.push(rule);
}

/** `iptables-save` of either family and backend, with or without counters. */
export function parseIptablesSave(text: string): IptablesChain[] {
  const hidden = /^# Table `(\w+)' (?:is incompatible|contains incompatible)/m.exec(text);
  if (hidden)
    throw new IncompleteError(`iptables cannot show its table ${hidden[1]}, which holds native nftables rules`);

  const tables = new Map<string, Map<string, IptablesChain>>();
  let open: string | undefined;
  forEachLine(storable(text), (line) => {
    const chains = tables.get(open ?? '');
    if (/^\*\w+$/.test(line)) {
      if (open) throw new ParseError(`table ${open} has no COMMIT; lines are missing above`);
      open = line.slice(1);
      if (tables.has(open)) throw new ParseError(`table ${open} comes twice; save one dump in each file`);
      tables.set(open, new Map());
    } else if (!open || !chains) throw notOutputOf('iptables-save');
    else if (line === 'COMMIT') open = undefined;
    else readTableLine(open, chains, line);
  });
  if (open) throw new ParseError(`the dump is cut off: table ${open} has no COMMIT`, lastLineOf(text));
  return [...tables.values()].flatMap((chains) => [...chains.values()]);
}
