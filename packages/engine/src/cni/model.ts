import type { IpFamily } from '@podpath/snapshot/wire';
import { type ClusterView, commonest, distinct, familyOf, memoize } from '../view/index.ts';
import { describeAgent } from './agent.ts';
import { calicoDesign } from './calico.ts';
import { ciliumDesign } from './cilium.ts';
import { detectCni, isAgentOf, sampledNodes } from './detect.ts';
import { distributionOf } from './distribution.ts';
import { flannelDesign } from './flannel.ts';
import { awsVpcDesign, otherDesign } from './plain.ts';
import { clusterRanges, serviceRanges } from './ranges.ts';
import type { Attachment, Cni, CniName, Design, Distribution } from './types.ts';

const MODELS: Record<CniName, { title: string; design: (view: ClusterView, distribution: Distribution) => Design }> = {
  flannel: { title: 'flannel', design: flannelDesign },
  calico: { title: 'Calico', design: calicoDesign },
  cilium: { title: 'Cilium', design: ciliumDesign },
  'aws-vpc': { title: 'the AWS VPC CNI', design: () => awsVpcDesign },
  other: { title: 'the CNI', design: otherDesign },
};

/** What pods hold counts most: a node may be given a range of a family that the CNI leaves unused. */
function familiesOf(view: ClusterView, design: Design): IpFamily[] {
  const nodes = sampledNodes(view);
  const probed = nodes.flatMap((node) => node.entries('probes')?.filter(({ kind }) => kind === 'pod') ?? []);
  const held = [...nodes.flatMap((node) => node.podAddresses), ...distinct(probed.map(({ address }) => address))];
  const allocated = nodes.flatMap((node) => node.kube?.podCidrs ?? []);
  const telling = [held, design.podRanges, allocated].find((addresses) => addresses.length > 0);
  return telling ? distinct(telling.map(familyOf)).sort() : [4];
}

/** The model of the cluster's pod network. It is built once for each view. */
export const cniOf = memoize((view: ClusterView): Cni => {
  const distribution = distributionOf(view);
  const name = detectCni(view, distribution);
  const design = MODELS[name].design(view, distribution);
  const agent = describeAgent(view, name, distribution);
  const families = familiesOf(view, design);
  const byFamily = new Map<IpFamily, Map<string | undefined, Attachment>>(
    families.map((family) => [family, new Map(view.nodes.map((node) => [node.name, design.attach(node, family)]))]),
  );
  const attachments = [...byFamily.values()].flatMap((byNode) => [...byNode.values()]);
  const modes = attachments.slice(0, view.nodes.length).map(({ mode }) => (mode === 'unknown' ? undefined : mode));
  return {
    ...agent,
    name,
    title: agent.canal ? 'Canal' : MODELS[name].title,
    mode: commonest(modes) ?? 'unknown',
    distribution,
    families,
    directOnSameSubnet: design.directOnSameSubnet,
    bgp: design.bgp,
    routesPerPeer: design.routesPerPeer,
    podRanges: design.podRanges.length > 0 || name === 'aws-vpc' ? design.podRanges : clusterRanges(view, distribution),
    serviceRanges: serviceRanges(view, distribution),
    attachments,
    attachment: (node, family) => byFamily.get(family)?.get(node),
    agentPodsOn: (node) => view.podsOn(node)?.filter((pod) => isAgentOf(name, pod)),
  };
});
