import { type Enforcer, isolatingAll, nobody, perhaps, plainEnforcer } from '../../policy/index.ts';
import { type ClusterView, configMap, flagIn } from '../../view/index.ts';
import { isAgent } from '../shared/signs.ts';
import { awsVpcSigns } from './signs.ts';

/** The add-on's `enableNetworkPolicy` turns on both a controller in EKS and an agent on each node. It is off by default. */
export function awsVpcEnforcer(view: ClusterView): Enforcer {
  const workloads = [...(view.entries('daemonSets') ?? []), ...(view.entries('pods') ?? [])];
  const containers = workloads.find((one) => isAgent(awsVpcSigns.agent, one) && one.containers)?.containers;
  const nodeAgent = containers?.find(({ name }) => name === 'aws-eks-nodeagent');
  const switches = [
    containers && (nodeAgent ? flagIn(nodeAgent.args, '--enable-network-policy') : 'false'),
    configMap(view, 'amazon-vpc-cni')?.data['enable-network-policy-controller'],
  ];
  if (switches.includes('false'))
    return nobody('the AWS VPC CNI enforces policies only with enableNetworkPolicy: true');
  const enforcer = plainEnforcer('the AWS VPC CNI');
  if (!switches.includes('true'))
    return perhaps(enforcer, 'nothing shows whether the AWS VPC CNI has enableNetworkPolicy');
  const isStrict = containers?.some(({ env }) => env?.NETWORK_POLICY_ENFORCING_MODE === 'strict');
  if (!isStrict) return enforcer;
  return { ...enforcer, key: `${enforcer.key} strict`, standing: [isolatingAll('DaemonSet kube-system/aws-node')] };
}
