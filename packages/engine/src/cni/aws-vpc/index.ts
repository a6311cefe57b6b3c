import { type ClusterView, distributionOf } from '../../view/index.ts';
import { ciliumSigns } from '../cilium/signs.ts';
import type { CniDefinition } from '../definition.ts';
import { usualInstall } from '../shared/install.ts';
import type { Workload } from '../shared/signs.ts';
import { advertiseWithoutNat, noSteps, useNodeIp, whereClusterCidrIsSet } from '../shared/usual-fixes.ts';
import { awsVpcDesign } from './design.ts';
import { keepMtu, makeRoom, masquerade } from './fixes.ts';
import { awsVpcEnforcer } from './policy.ts';
import { awsVpcSigns } from './signs.ts';
import { awsVpcTraits } from './traits.ts';

/**
 * What EKS installs carries Helm's label, as a user's own release does, so the label cannot tell them apart. The image
 * can: only EKS's builds have a tag such as `v1.19.0-eksbuild.1`. Without an image, the add-on is the likeliest.
 */
function isAddon(view: ClusterView, agent: Workload | undefined): boolean {
  const mayBeEks = distributionOf(view).name === 'eks' || !view.entries('nodes');
  const image = agent?.containers?.[0]?.image;
  return mayBeEks && (image === undefined || image.includes('-eksbuild.'));
}

export const awsVpc: CniDefinition = {
  id: 'aws-vpc',
  title: 'the AWS VPC CNI',
  signs: awsVpcSigns,
  setup: (view, agent) => ({
    install: isAddon(view, agent) ? 'addon' : usualInstall(view, agent),
    usualAgent: { namespace: 'kube-system', daemonSet: 'aws-node', selector: 'k8s-app=aws-node' },
    partner: ciliumSigns,
  }),
  design: awsVpcDesign,
  traits: awsVpcTraits,
  enforcer: awsVpcEnforcer,
  fixes: {
    useInterface: useNodeIp,
    advertise: advertiseWithoutNat(useNodeIp),
    keepMtu,
    movePort: noSteps,
    setTunnel: noSteps,
    encapsulate: noSteps,
    keepOffloadOff: noSteps,
    masquerade,
    makeRoom,
    alignPool: noSteps,
    whereRangeIsSet: whereClusterCidrIsSet,
    listBgpSessions: noSteps,
    setChartValues: noSteps,
  },
};
