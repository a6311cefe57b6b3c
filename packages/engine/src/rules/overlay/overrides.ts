// What the parts of `route-overridden` find.
import type { IpFamily, PolicyRule } from '@podpath/snapshot/wire';
import type { FixStep } from '../../finding.ts';
import type { NodeView } from '../../view/index.ts';
import type { Suspect } from '../rule.ts';

export interface Repair {
  commands: string[];
  undo: string[];
}

export interface Override extends Suspect, Repair {
  /** Who probably made the entry, or removed it. */
  owner: string;
  isMissing?: true;
  /** The node takes no packets, so nobody can log in over the network. */
  needsConsole?: boolean;
  /** What is left to do once the commands have run. */
  nextSteps?: FixStep[];
}

export const rulesFact = (family: IpFamily): 'rules' | 'rules6' => (family === 4 ? 'rules' : 'rules6');

export function rulesOf(node: NodeView, family: IpFamily): readonly PolicyRule[] {
  return node.entries(rulesFact(family)) ?? [];
}
