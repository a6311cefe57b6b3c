// Felix takes each setting from the first of these that has it: its environment, the FelixConfiguration of its node,
// and the FelixConfiguration `default`.

import type { CniResource } from '@podpath/snapshot/wire';
import { type ClusterView, memoize, resourcesOf } from '../../view/index.ts';
import type { Installation } from '../types.ts';

export interface FelixValue {
  value: string;
  /** Where it is set, for a sentence. */
  source: string;
}

export const felixConfigurations = memoize(
  (view: ClusterView): Map<string, CniResource> =>
    new Map(resourcesOf(view, 'FelixConfiguration').map((resource) => [resource.name, resource])),
);

export function felixVariable(key: string): string {
  return `FELIX_${key.replace(/^ipip/, 'ipinip').toUpperCase()}`;
}

export function agentVariable({ containers }: Installation, name: string): string | undefined {
  return containers.map(({ env }) => env?.[name]).find((value) => value);
}

/** Without a node, the value for nodes that have no FelixConfiguration of their own. */
export function felixValue(installation: Installation, key: string, node?: string): FelixValue | undefined {
  const variable = felixVariable(key);
  const fromEnv = agentVariable(installation, variable);
  if (fromEnv !== undefined) return { value: fromEnv, source: `the agent's ${variable}` };
  const holder = [`node.${node}`, 'default']
    .map((name) => felixConfigurations(installation.view).get(name))
    .find((resource) => (resource?.spec[key] ?? undefined) !== undefined);
  return holder && { value: String(holder.spec[key]), source: `the FelixConfiguration ${holder.name}` };
}

/** Felix takes several spellings of a switch. */
export function isOff({ value }: FelixValue): boolean {
  return /^(false|f|no|n|0)$/i.test(value);
}
