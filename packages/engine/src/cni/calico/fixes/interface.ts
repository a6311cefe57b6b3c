// Telling Calico which address to use between nodes. It has one method for all nodes, so that must also suit the
// nodes that are right already.

import type { FixStep } from '../../../finding.ts';
import { asAlternative, kubespraySetting, type SettingText } from '../../../fixes/index.ts';
import { distinct, listOf } from '../../../view/index.ts';
import { agentEnvSetting } from '../../shared/agent-fixes.ts';
import type { InterfaceChoice, Purpose } from '../../shared/fixes.ts';
import { deviceHolding } from '../../shared/node-tables.ts';
import type { Network } from '../../types.ts';
import { isOlderThan } from '../resources.ts';
import { calicoOperatorSetting } from './settings.ts';

interface Method {
  what: string;
  /** As the agent's environment spells it, and as the Installation does. */
  variable: string;
  fields: object;
}

/** Calico's operator refuses an Installation that names two ways of finding the address. */
const NO_DETECTION = {
  firstFound: null,
  kubernetes: null,
  interface: null,
  skipInterface: null,
  canReach: null,
  cidrs: null,
};

const FIRST_WITH_INTERNAL_IP = '3.22.0';
const BY_INTERNAL_IP: Method = {
  what: "each node's InternalIP",
  variable: 'kubernetes-internal-ip',
  fields: { kubernetes: 'NodeInternalIP' },
};

function byDevices(devices: readonly string[]): Method {
  const pattern = `^(${devices.join('|')})$`;
  return { what: listOf(devices), variable: `interface=${pattern}`, fields: { interface: pattern } };
}

/** The kernel sends from a device's primary address, never from a floating one beside it. */
function byReach(address: string): Method {
  return {
    what: `the address from which each node reaches ${address}`,
    variable: `can-reach=${address}`,
    fields: { canReach: address },
  };
}

function methodFor(cni: Network, choices: readonly InterfaceChoice[]): Method {
  const moving = new Set(choices.map(({ at }) => at));
  const staying = cni.attachments
    .filter((at) => at.family === choices[0]?.at.family && at.node.os === 'linux' && !moving.has(at))
    .map((at): InterfaceChoice => ({ at, device: deviceHolding(at.node, at.endpoint), address: at.endpoint }));
  const all = [...choices, ...staying];
  const devices = distinct(all.map(({ device }) => device));
  // Calico takes the first address of a device that matches. An address that has left the node may float back.
  const mayPickItAgain = choices.some(({ at }) => {
    const holder = deviceHolding(at.node, at.endpoint);
    return holder === undefined ? at.node.has('addresses') : devices.includes(holder);
  });
  if (choices.some(({ device }) => device) && !mayPickItAgain) return byDevices(devices);
  const areInternal = all.every(({ at, address }) => !address || at.node.kube?.internalIps.includes(address));
  if (areInternal && !isOlderThan(cni, FIRST_WITH_INTERNAL_IP)) return BY_INTERNAL_IP;
  const [address] = distinct(all.map((choice) => choice.address));
  return address ? byReach(address) : BY_INTERNAL_IP;
}

export function useInterface(cni: Network, choices: readonly InterfaceChoice[], purpose: Purpose): FixStep[] {
  if (choices.length === 0) return [];
  const { install } = cni;
  const isV6 = choices.every(({ at }) => at.family === 6);
  const [prefix, fieldName] = isV6 ? ['IP6', 'nodeAddressAutodetectionV6'] : ['IP', 'nodeAddressAutodetectionV4'];
  const { what, variable, fields } = methodFor(cni, choices);
  const text = { purpose, title: `Have Calico use ${what}` };
  const byOperator = (wording: SettingText): FixStep =>
    calicoOperatorSetting(cni, wording, { [fieldName]: { ...NO_DETECTION, ...fields } });
  if (install === 'operator' || install === 'addon') return [byOperator(text)];
  const ifOperator = byOperator({
    purpose,
    title: 'If the Tigera operator manages Calico, set it in the Installation',
  });
  return [
    // Without `autodetect`, the agent keeps the address that it has and ignores the method.
    ...agentEnvSetting(cni, text, { [prefix]: 'autodetect', [`${prefix}_AUTODETECTION_METHOD`]: variable }),
    ...(install === 'unknown' ? asAlternative([ifOperator]) : []),
    ...kubespraySetting(cni.view, { [isV6 ? 'calico_ip6_auto_method' : 'calico_ip_auto_method']: variable }),
  ];
}
