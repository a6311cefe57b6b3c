// Where a setting has to be made so that it lasts: in an object's spec, an installer's inventory or a cloud's add-on.
import type { FixStep } from '../finding.ts';
import { type ClusterView, distributionOf } from '../view/index.ts';
import { sh } from './shell.ts';
import { elsewhere, withKubectl } from './steps.ts';

export type SettingValue = string | number | boolean;

export interface SettingText {
  title: string;
  /** The default is `lasting`. */
  purpose?: FixStep['purpose'];
  disruption?: string;
}

export const AGENT_RESTART = 'Running pods keep their network; new pods on the node wait some seconds for theirs.';
const ROLLING = `The agent restarts on each node in turn. ${AGENT_RESTART}`;

export function stepText({ title, purpose = 'lasting', disruption = ROLLING }: SettingText): Required<SettingText> {
  return { title, purpose, disruption };
}

/** Variables for kubespray, whose next run would undo a change made by hand. None under another distribution. */
export function kubespraySetting(view: ClusterView, variables: Record<string, SettingValue>): FixStep[] {
  if (distributionOf(view).name !== 'kubespray') return [];
  const lines = Object.entries(variables).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const title = `Keep it in kubespray's inventory, under group_vars/k8s_cluster: ${lines.join(', ')}`;
  const command = 'ansible-playbook --become --inventory "$INVENTORY" cluster.yml --tags network';
  return [elsewhere(stepText({ title }), [command])];
}

/** Configuration values of an EKS add-on (`vpc-cni`, `kube-proxy`, `coredns`), which reverts edits made with kubectl. */
export function eksAddonSetting(text: SettingText, addon: string, values: object): FixStep {
  const target = `--cluster-name "$CLUSTER_NAME" ${sh`--addon-name ${addon}`}`;
  const title = `${text.title} (this replaces the add-on's values and undoes edits made with kubectl, so merge in those that the first command shows)`;
  return elsewhere(stepText({ ...text, title }), [
    `aws eks describe-addon ${target} --query addon.configurationValues`,
    `aws eks update-addon ${target} --resolve-conflicts OVERWRITE ${sh`--configuration-values ${JSON.stringify(values)}`}`,
  ]);
}

/** Merges fields into an object's spec. The undo removes them, which brings back their defaults. */
export function specSetting(text: SettingText, object: string, spec: object, undo: object): FixStep {
  const patch = (fields: object): string[] => [
    sh`kubectl patch ${object} --type=merge --patch=${JSON.stringify({ spec: fields })}`,
  ];
  return withKubectl(stepText(text), patch(spec), patch(undo));
}
