import { always, type Match, type Rule } from '../rule.ts';
import { compileMatch } from './matches.ts';
import { readClauses } from './syntax.ts';
import { compileTarget } from './targets.ts';

/** Compiles one rule, as `iptables-save` prints it after `-A CHAIN`. */
export function compileIptablesRule(text: string): Rule {
  const { matches, target } = readClauses(text);
  if (!target) return [];
  const tests = matches.flatMap(({ name, options }): Match[] => compileMatch(name, options));
  return [...tests, target.isGoto ? always({ kind: 'goto', chain: target.name }) : compileTarget(target)];
}
