import { type ClusterView, distributionOf } from '../../view/index.ts';
import { calicoSigns } from '../calico/signs.ts';
import type { CniDefinition, Setup } from '../definition.ts';
import { usualInstall } from '../shared/install.ts';
import type { Workload } from '../shared/signs.ts';
import { makeRoomInPodCidr, noSteps, whereClusterCidrIsSet } from '../shared/usual-fixes.ts';
import { flannelDesign } from './design.ts';
import { alignPool } from './fixes/addresses.ts';
import { advertise } from './fixes/endpoint.ts';
import { useInterface } from './fixes/interface.ts';
import { masquerade } from './fixes/masquerade.ts';
import { keepMtu } from './fixes/mtu.ts';
import { encapsulate, movePort, setTunnel } from './fixes/tunnel.ts';
import { flannelEnforcer } from './policy.ts';
import { flannelSigns } from './signs.ts';
import { flannelTraits } from './traits.ts';

const FLANNEL_AGENT = { namespace: 'kube-flannel', daemonSet: 'kube-flannel-ds', selector: 'app=flannel' };
const CANAL_AGENT = { namespace: 'kube-system', daemonSet: 'rke2-canal', selector: 'k8s-app=canal' };

function setup(view: ClusterView, agent: Workload | undefined): Setup {
  const { name } = distributionOf(view);
  if (name === 'k3s' && !agent) return { install: 'embedded', usualAgent: undefined };
  const install = usualInstall(view, agent);
  // Canal is RKE2's default.
  const canal = agent?.name.includes('canal') ?? name === 'rke2';
  return canal
    ? { install, usualAgent: CANAL_AGENT, title: 'Canal', partner: calicoSigns }
    : { install, usualAgent: FLANNEL_AGENT };
}

export const flannel: CniDefinition = {
  id: 'flannel',
  title: 'flannel',
  signs: flannelSigns,
  setup,
  design: flannelDesign,
  traits: flannelTraits,
  enforcer: flannelEnforcer,
  fixes: {
    useInterface,
    advertise,
    keepMtu,
    movePort,
    setTunnel,
    encapsulate,
    keepOffloadOff: noSteps,
    masquerade,
    makeRoom: makeRoomInPodCidr,
    alignPool,
    whereRangeIsSet: whereClusterCidrIsSet,
    listBgpSessions: noSteps,
    setChartValues: noSteps,
  },
};
