import type { FixStep } from '../../../finding.ts';
import { editStep, kubespraySetting, mergeEdit, patchFromSaved, saveCommand } from '../../../fixes/index.ts';
import type { Network } from '../../types.ts';
import { felixConfigurations, felixValue } from '../felix.ts';
import { FELIX_RESTARTS, felixSetting } from './settings.ts';

const KEY = 'featureDetectOverride';
const FLAG = 'ChecksumOffloadBroken=';
const TEXT = { title: 'Have Calico keep it off, also after a reboot', disruption: FELIX_RESTARTS };

/** The setting is a list of flags, and the others stay. */
function withFlag(flags = ''): string {
  const others = flags.split(',').filter((flag) => flag !== '' && !flag.trim().startsWith(FLAG));
  return [...others, `${FLAG}true`].join(',');
}

/** `withFlag` for a list that was not collected. */
function addToSavedFlags(): FixStep {
  const object = { name: 'felixconfiguration/default' };
  const others = `.spec.${KEY} // "" | split(",") | map(select(contains("${FLAG}") | not))`;
  const program = `{spec: {${KEY}: (${others} + ["${FLAG}true"] | join(","))}}`;
  const { undo } = mergeEdit(object, { spec: { [KEY]: withFlag() } });
  return editStep(TEXT, { commands: [saveCommand(object), patchFromSaved(object, 'merge', program)], undo });
}

export function keepOffloadOff(cni: Network): FixStep[] {
  const flags = felixValue(cni, KEY)?.value;
  const isKnown = flags !== undefined || felixConfigurations(cni.view).has('default');
  const steps = isKnown ? felixSetting(cni, TEXT, KEY, withFlag) : [addToSavedFlags()];
  // Where Felix has the flag already and offload is still on, the flag is no cure.
  if (steps.length === 0) return [];
  const inInventory = kubespraySetting(cni.view, { calico_feature_detect_override: withFlag(flags) });
  const note = isKnown ? '' : ', after any flags that it has';
  return [...steps, ...inInventory.map((step) => ({ ...step, title: `${step.title}${note}` }))];
}
