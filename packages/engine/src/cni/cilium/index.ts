import { type ClusterView, distributionOf } from '../../view/index.ts';
import type { CniDefinition, Setup } from '../definition.ts';
import { daemonSetOf, type Workload } from '../shared/signs.ts';
import { advertiseWithoutNat, noSteps, useNodeIp } from '../shared/usual-fixes.ts';
import { ciliumDesign } from './design.ts';
import { makeRoom, whereRangeIsSet } from './fixes/addresses.ts';
import { masquerade } from './fixes/masquerade.ts';
import { setChartValues } from './fixes/settings.ts';
import { encapsulate, keepMtu, movePort } from './fixes/tunnel.ts';
import { ciliumEnforcer } from './policy/index.ts';
import { ciliumSigns } from './signs.ts';
import { ciliumTraits } from './traits.ts';

const CLOUD_LABELS = ['kubernetes.azure.com/managedby', 'addonmanager.kubernetes.io/mode'];

/** GKE's Dataplane V2, or Azure CNI powered by Cilium. Neither gives its users a Helm release. */
function isRunByCloud(agent: Workload): boolean {
  return (
    daemonSetOf(agent) === 'anetd' ||
    CLOUD_LABELS.some((label) => agent.labels?.[label] !== undefined) ||
    (agent.containers ?? []).some(({ image }) => image?.startsWith('mcr.microsoft.com/'))
  );
}

function setup(view: ClusterView, agent: Workload | undefined): Setup {
  const usualAgent = { namespace: 'kube-system', daemonSet: 'cilium', selector: 'k8s-app=cilium' };
  if (agent && isRunByCloud(agent)) return { install: 'managed', usualAgent };
  return { install: distributionOf(view).name === 'rke2' ? 'addon' : 'helm', usualAgent };
}

export const cilium: CniDefinition = {
  id: 'cilium',
  title: 'Cilium',
  signs: ciliumSigns,
  setup,
  design: ciliumDesign,
  traits: ciliumTraits,
  enforcer: ciliumEnforcer,
  fixes: {
    useInterface: useNodeIp,
    advertise: advertiseWithoutNat(useNodeIp),
    keepMtu,
    movePort,
    setTunnel: noSteps,
    encapsulate,
    keepOffloadOff: noSteps,
    masquerade,
    makeRoom,
    alignPool: noSteps,
    whereRangeIsSet,
    listBgpSessions: noSteps,
    setChartValues,
  },
};
