import { type ClusterView, resourcesOf } from '../../view/index.ts';
import type { CniDefinition, Setup } from '../definition.ts';
import { usualInstall } from '../shared/install.ts';
import type { Workload } from '../shared/signs.ts';
import { advertiseWithoutNat, noSteps } from '../shared/usual-fixes.ts';
import { calicoDesign } from './design.ts';
import { makeRoom, whereRangeIsSet } from './fixes/addresses.ts';
import { listBgpSessions } from './fixes/bgp.ts';
import { useInterface } from './fixes/interface.ts';
import { masquerade } from './fixes/masquerade.ts';
import { keepMtu } from './fixes/mtu.ts';
import { keepOffloadOff } from './fixes/offload.ts';
import { encapsulate, movePort, setTunnel } from './fixes/tunnel.ts';
import { calicoEnforcer } from './policy/index.ts';
import { calicoSigns } from './signs.ts';
import { calicoTraits } from './traits.ts';

function setup(view: ClusterView, agent: Workload | undefined): Setup {
  const usual = usualInstall(view, agent);
  const hasOperator = agent?.namespace === 'calico-system' || resourcesOf(view, 'Installation').length > 0;
  const install = hasOperator && usual !== 'addon' ? 'operator' : usual;
  const namespace = install === 'operator' ? 'calico-system' : 'kube-system';
  return { install, usualAgent: { namespace, daemonSet: 'calico-node', selector: 'k8s-app=calico-node' } };
}

export const calico: CniDefinition = {
  id: 'calico',
  title: 'Calico',
  signs: calicoSigns,
  setup,
  design: calicoDesign,
  traits: calicoTraits,
  enforcer: calicoEnforcer,
  fixes: {
    useInterface,
    advertise: advertiseWithoutNat(useInterface),
    keepMtu,
    movePort,
    setTunnel,
    encapsulate,
    keepOffloadOff,
    masquerade,
    makeRoom,
    alignPool: noSteps,
    whereRangeIsSet,
    listBgpSessions,
    setChartValues: noSteps,
  },
};
