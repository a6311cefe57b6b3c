import { sh } from '../../fixes/index.ts';
import { servicesBesideFelix } from '../calico/resources.ts';
import type { Traits } from '../shared/traits.ts';
import type { Installation } from '../types.ts';
import { POD_RULE_PRIORITIES } from './signs.ts';

export const EXTERNAL_SNAT = 'AWS_VPC_K8S_CNI_EXTERNALSNAT';

/** The affinity of aws-node leaves these nodes out. Auto Mode has its own agent, and hybrid nodes another CNI. */
const COMPUTE_TYPES_WITHOUT_AGENT = ['fargate', 'hybrid', 'auto'];

const INDEX_AND_ADDRESSES = 'NetworkInterfaces[].[Attachment.DeviceIndex,PrivateIpAddresses[].PrivateIpAddress]';

export function awsVpcTraits({ view, containers }: Installation): Traits {
  const leavesNatToVpc = containers.some(({ env }) => env?.[EXTERNAL_SNAT] === 'true');
  return {
    isModelled: true,
    forwardsInBpf: false,
    bypassesHostStack: false,
    mayMasqueradeInBpf: false,
    services: servicesBesideFelix(view, 'kube-proxy'),
    podAddresses: 'node-subnet',
    poolSetting: undefined,
    peerMacs: 'none',
    writesEntriesOnce: false,
    tunnelHoldsAddress: false,
    resetsTunnelMtu: false,
    mtuOnRoutes: false,
    readyMeansPeered: false,
    podRules: {
      ...POD_RULE_PRIORITIES,
      findInterface: (addresses) =>
        sh`aws ec2 describe-network-interfaces --filters ${`Name=addresses.private-ip-address,Values=${addresses.join(',')}`} --query ${INDEX_AND_ADDRESSES}`,
    },
    oddRoutes: undefined,
    windows: undefined,
    runsAgentOn: ({ kube }) =>
      !COMPUTE_TYPES_WITHOUT_AGENT.includes(kube?.labels?.['eks.amazonaws.com/compute-type'] ?? ''),
    masqueradeOff: () => (leavesNatToVpc ? `aws-node has ${EXTERNAL_SNAT}=true` : undefined),
  };
}
