import type { ClusterView } from '../../view/index.ts';
import type { CniDefinition } from '../definition.ts';
import { usualInstall } from '../shared/install.ts';
import {
  advertiseWithoutNat,
  makeRoomInPodCidr,
  noSteps,
  useNodeIp,
  whereClusterCidrIsSet,
} from '../shared/usual-fixes.ts';
import { kubeRouterDesign } from './design.ts';
import { encapsulate, keepMtu, listBgpSessions, masquerade } from './fixes.ts';
import { kubeRouterEnforcer } from './policy.ts';
import { kubeRouterSigns } from './signs.ts';
import { kubeRouterTraits } from './traits.ts';

function isK0s(view: ClusterView): boolean {
  return view.entries('nodes')?.some(({ versions }) => versions.kubelet?.includes('+k0s')) === true;
}

export const kubeRouter: CniDefinition = {
  id: 'kube-router',
  title: 'kube-router',
  signs: kubeRouterSigns,
  setup: (view, agent) => ({
    install: isK0s(view) ? 'addon' : usualInstall(view, agent),
    usualAgent: { namespace: 'kube-system', daemonSet: 'kube-router', selector: 'k8s-app=kube-router' },
  }),
  design: kubeRouterDesign,
  traits: kubeRouterTraits,
  enforcer: kubeRouterEnforcer,
  fixes: {
    useInterface: useNodeIp,
    advertise: advertiseWithoutNat(useNodeIp),
    keepMtu,
    movePort: noSteps,
    setTunnel: noSteps,
    encapsulate,
    keepOffloadOff: noSteps,
    masquerade,
    makeRoom: makeRoomInPodCidr,
    alignPool: noSteps,
    whereRangeIsSet: whereClusterCidrIsSet,
    listBgpSessions,
    setChartValues: noSteps,
  },
};
