// Changing IPPools. Calico's operator writes the pools that its Installation lists, and deletes one that leaves the
// list. So a change goes to that pool's item in the list, and never replaces the list. It also goes to the IPPool
// itself, because older operators only create pools.

import type { CniResource } from '@podpath/snapshot/wire';
import type { FixStep } from '../../../finding.ts';
import {
  type Edit,
  editStep,
  elsewhere,
  type KubeObject,
  mergeEdit,
  patchCommand,
  patchFromSaved,
  type SettingText,
  saveCommand,
  stepText,
  together,
} from '../../../fixes/index.ts';
import { field, listOf } from '../../../view/index.ts';
import type { Network } from '../../types.ts';
import { calicoOperatorSetting, installationResource, objectOf } from './settings.ts';

type Fields = Record<string, unknown>;
type TunnelMode = 'Always' | 'CrossSubnet' | 'Never';

export interface PoolChange {
  /** An empty `spec` stands for a pool that was not collected. */
  pool: Pick<CniResource, 'name' | 'spec'>;
  spec: {
    vxlanMode?: TunnelMode;
    ipipMode?: TunnelMode;
    natOutgoing?: true;
    disableBGPExport?: false;
    disabled?: false;
  };
}

const LIST = '/spec/calicoNetwork/ipPools';
const INSTALLATION: KubeObject = { name: 'installation/default' };

/** The same change in the Installation's words. */
function itemFields({ spec }: PoolChange): Fields {
  const [kind, mode] =
    spec.vxlanMode && spec.vxlanMode !== 'Never' ? ['VXLAN', spec.vxlanMode] : ['IPIP', spec.ipipMode];
  return {
    ...(mode && { encapsulation: mode === 'CrossSubnet' ? `${kind}CrossSubnet` : kind }),
    ...(spec.natOutgoing && { natOutgoing: 'Enabled' }),
    ...('disableBGPExport' in spec && { disableBGPExport: false }),
    ...('disabled' in spec && { disableNewAllocations: false }),
  };
}

function isItemOf({ pool }: PoolChange, { cidr }: Fields): boolean {
  return pool.spec.cidr === undefined ? !String(cidr).includes(':') : cidr === pool.spec.cidr;
}

function changesTo(item: Fields, changes: readonly PoolChange[]): Fields {
  return Object.assign({}, ...changes.filter((change) => isItemOf(change, item)).map(itemFields));
}

/** The `test` makes the patch fail if the list has changed since it was collected. */
function listEdit(items: readonly Fields[], changes: readonly PoolChange[]): Edit[] {
  return items.flatMap((item, index) => {
    const fields = changesTo(item, changes);
    const patch = (values: Fields): string =>
      patchCommand(INSTALLATION, 'json', [
        { op: 'test', path: `${LIST}/${index}/cidr`, value: item.cidr },
        ...Object.keys(fields).map((key) => ({
          op: values[key] === undefined ? 'remove' : 'add',
          path: `${LIST}/${index}/${key}`,
          value: values[key],
        })),
      ]);
    return Object.keys(fields).length > 0 ? [{ commands: [patch(fields)], undo: [patch(item)] }] : [];
  });
}

/** Where the Installation was not collected, jq finds each pool's item in a saved copy. */
function savedListEdit(changes: readonly PoolChange[]): Edit {
  const patch = (change: PoolChange, value: string): string => {
    const { cidr } = change.pool.spec;
    const test = cidr === undefined ? '.value.cidr | contains(":") | not' : `.value.cidr == ${JSON.stringify(cidr)}`;
    const path = `"${LIST}/\\(.key)"`;
    const operations = `{op: "test", path: (${path} + "/cidr"), value: .value.cidr}, {op: "replace", path: ${path}, value: ${value}}`;
    const program = `[.spec.calicoNetwork.ipPools // [] | to_entries[] | select(${test}) | ${operations}]`;
    return patchFromSaved(INSTALLATION, 'json', program);
  };
  return {
    commands: [
      saveCommand(INSTALLATION),
      ...changes.map((change) => patch(change, `(.value + ${JSON.stringify(itemFields(change))})`)),
    ],
    undo: changes.map((change) => patch(change, '.value')),
  };
}

/** A list in a chart's values replaces the chart's own, so it has to name every pool. */
function chartSteps(
  cni: Network,
  text: SettingText,
  items: Fields[] | undefined,
  changes: readonly PoolChange[],
): FixStep[] {
  if (items) {
    const ipPools = items.map((item) => ({ ...item, ...changesTo(item, changes) }));
    const isListed = items.some((item) => changes.some((change) => isItemOf(change, item)));
    return isListed ? [calicoOperatorSetting(cni, text, { ipPools })] : [];
  }
  const wanted = listOf(changes.map((change) => `${JSON.stringify(itemFields(change))} for ${change.pool.name}`));
  const title = `${text.title}: in the HelmChartConfig rke2-calico, list every pool under installation.calicoNetwork.ipPools, with ${wanted}. The operator deletes a pool that is left out`;
  return [elsewhere(stepText({ ...text, title }))];
}

export function poolSettings(cni: Network, text: SettingText, changes: readonly PoolChange[]): FixStep[] {
  if (changes.length === 0) return [];
  const ofPools = changes.map(({ pool, spec }) => {
    const collected = pool.spec.cidr === undefined ? undefined : { ...pool, kind: 'IPPool' };
    return mergeEdit(objectOf('ippool', pool.name, collected), { spec });
  });
  const installation = installationResource(cni);
  const listed = field(installation?.spec, 'calicoNetwork', 'ipPools');
  const items: Fields[] | undefined = installation && (Array.isArray(listed) ? listed : []);
  if (cni.install === 'addon') {
    const onPools = { ...text, title: `${text.title}, in the IPPool itself` };
    return [...chartSteps(cni, text, items, changes), editStep(onPools, together(ofPools))];
  }
  if (cni.install !== 'operator') return [editStep(text, together(ofPools))];
  return [editStep(text, together([...(items ? listEdit(items, changes) : [savedListEdit(changes)]), ...ofPools]))];
}
