// Where a setting of Calico has to be made so that it lasts.

import type { CniResource } from '@podpath/snapshot/wire';
import type { FixStep } from '../../../finding.ts';
import {
  editStep,
  type KubeObject,
  mergeEdit,
  rke2ChartSetting,
  type SettingText,
  type SettingValue,
  together,
} from '../../../fixes/index.ts';
import { resourcesOf } from '../../../view/index.ts';
import { agentEnvSetting } from '../../shared/agent-fixes.ts';
import type { Network } from '../../types.ts';
import { agentVariable, felixConfigurations, felixVariable } from '../felix.ts';

export const FELIX_RESTARTS = 'Felix restarts on every node; traffic keeps flowing.';

export function objectOf(kind: string, name: string, resource: CniResource | undefined): KubeObject {
  return { name: `${kind}/${name}`, collected: resource && { spec: resource.spec } };
}

export function installationResource({ view }: Network): CniResource | undefined {
  return resourcesOf(view, 'Installation').find(({ name }) => name === 'default');
}

/** Sets one of Felix's settings for every node, in each place that would otherwise win over the new value. */
export function felixSetting(
  cni: Network,
  text: SettingText,
  key: string,
  change: (old: string | undefined) => SettingValue,
): FixStep[] {
  const variable = felixVariable(key);
  const fromEnv = agentVariable(cni, variable);
  if (fromEnv !== undefined) return agentEnvSetting(cni, text, { [variable]: change(fromEnv) });
  const all = felixConfigurations(cni.view);
  const ofNodes = [...all.values()].filter(({ name, spec }) => name.startsWith('node.') && spec[key] !== undefined);
  const edits = ['default', ...ofNodes.map(({ name }) => name)].flatMap((name) => {
    const old = all.get(name)?.spec[key];
    const value = change(old === undefined ? undefined : String(old));
    return value === old
      ? []
      : [mergeEdit(objectOf('felixconfiguration', name, all.get(name)), { spec: { [key]: value } })];
  });
  return edits.length > 0 ? [editStep(text, together(edits))] : [];
}

/** Fields of `calicoNetwork`, for Calico under its operator. The operator restarts the agents itself. */
export function calicoOperatorSetting(cni: Network, text: SettingText, calicoNetwork: object): FixStep {
  if (cni.install === 'addon') return rke2ChartSetting(text, 'rke2-calico', { installation: { calicoNetwork } });
  const installation = objectOf('installation', 'default', installationResource(cni));
  return editStep(text, mergeEdit(installation, { spec: { calicoNetwork } }));
}
