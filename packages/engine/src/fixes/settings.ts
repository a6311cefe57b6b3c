// Where a setting has to be made so that it lasts: in an object's spec, an installer's inventory or a cloud's add-on.
import type { FixStep } from '../finding.ts';
import { type ClusterView, distributionOf } from '../view/index.ts';
import type { Edit } from './edits.ts';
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

/**
 * Configuration values of an EKS add-on (`vpc-cni`, `kube-proxy`, `coredns`), which reverts edits made with kubectl.
 * An update replaces all of its values, so the new ones are merged into those that it has.
 */
export function eksAddonSetting(text: SettingText, addon: string, values: object): FixStep {
  const target = `--cluster-name "$CLUSTER_NAME" ${sh`--addon-name ${addon}`}`;
  const saved = `${addon}-values.before.json`;
  // jq fails if nothing was saved, or if the values are YAML. The add-on is then left as it is.
  const update = (program: string): string =>
    `values=$(${sh`jq -nr ${program} ${saved}`}) && aws eks update-addon ${target} --resolve-conflicts OVERWRITE --configuration-values "$values"`;
  const title = `${text.title} (the add-on then undoes edits made with kubectl; if its values are YAML, merge by hand)`;
  return elsewhere(
    stepText({ ...text, title }),
    [
      `aws eks describe-addon ${target} --query addon.configurationValues --output json ${sh`> ${saved}`}`,
      update(`(input // "{}" | fromjson) * ${JSON.stringify(values)} | tojson`),
    ],
    [update('input // "{}"')],
  );
}

export function editStep(text: SettingText, { commands, undo }: Edit): FixStep {
  return withKubectl(stepText(text), commands, undo);
}
