import type { FixStep } from '../../finding.ts';
import { elsewhere, NO_DISRUPTION } from '../../fixes/index.ts';
import type { CniDefinition } from '../definition.ts';
import { FLANNEL_PREFIX } from '../flannel/signs.ts';
import type { FixText } from '../shared/fixes.ts';
import { usualInstall } from '../shared/install.ts';
import {
  advertiseWithoutNat,
  keepMtuByHand,
  MASQUERADE_TITLE,
  makeRoomInPodCidr,
  noSteps,
  useNodeIp,
  whereClusterCidrIsSet,
} from '../shared/usual-fixes.ts';
import type { Network } from '../types.ts';
import { unmodelledDesign } from './design.ts';
import { unmodelledEnforcer } from './policy.ts';
import { unmodelledSigns } from './signs.ts';
import { unmodelledTraits } from './traits.ts';

/** A sparse capture of flannel may show none of its signs. */
const IF_FLANNEL = `. Under flannel, the annotation ${FLANNEL_PREFIX}public-ip-overwrite is enough`;

function masquerade(): FixStep[] {
  const title = `${MASQUERADE_TITLE} (ipMasq, or ip-masq-agent)`;
  return [elsewhere({ purpose: 'lasting', title, disruption: NO_DISRUPTION })];
}

function encapsulate(_cni: Network, text: FixText): FixStep[] {
  return [elsewhere({ ...text, title: `${text.title}: turn on the CNI's VXLAN, Geneve or IPIP mode` })];
}

/** Any CNI that has no folder, or one that the facts do not reveal. */
export const unmodelled: CniDefinition = {
  id: 'other',
  title: 'the CNI',
  signs: unmodelledSigns,
  setup: (view, agent) => ({ install: usualInstall(view, agent), usualAgent: undefined }),
  design: unmodelledDesign,
  traits: unmodelledTraits,
  enforcer: unmodelledEnforcer,
  fixes: {
    useInterface: useNodeIp,
    advertise: advertiseWithoutNat(useNodeIp, IF_FLANNEL),
    keepMtu: keepMtuByHand,
    movePort: noSteps,
    setTunnel: noSteps,
    encapsulate,
    keepOffloadOff: noSteps,
    masquerade,
    makeRoom: makeRoomInPodCidr,
    alignPool: noSteps,
    whereRangeIsSet: whereClusterCidrIsSet,
    listBgpSessions: noSteps,
    setChartValues: noSteps,
  },
};
