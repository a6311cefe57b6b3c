import type { HnsNetwork } from '@podpath/snapshot/wire';
import { cniOf, restartAgent } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { onEach } from '../../fixes/index.ts';
import { type ClusterView, contains, groupBy, listOf, type NodeView, type Probe, serviceAt } from '../../view/index.ts';
import { stuckPods } from '../addresses/stuck-pods.ts';
import { recreatePods } from '../daemons.ts';
import { podAddressOf } from '../probe-flows.ts';
import type { Rule, Suspect } from '../rule.ts';
import { restartKubeProxy } from '../services/restart-kube-proxy.ts';
import { caseOf, namesOf, touching, whereOf } from '../suspects.ts';
import { RECREATE_PODS, type ServiceLoss, serviceLosses } from './services.ts';

/** What setup, Docker and Hyper-V make for themselves. */
const NOT_FOR_PODS = /^(external|nat|default switch|wsl.*)$/i;

interface Gap extends Suspect {
  missing: 'network' | 'remote subnet' | 'load balancer';
}

function remoteSubnetFlaw(view: ClusterView, network: HnsNetwork, peer: string): string | undefined {
  const address = podAddressOf(view, peer, 4);
  const attachment = cniOf(view).attachment(peer, 4);
  if (!address) return undefined;
  const remote = network.remoteSubnets.find(({ prefix }) => contains(prefix, address));
  if (!remote) return `has no RemoteSubnetRoute for ${attachment?.podRanges[0] ?? address} of ${peer}`;
  const pairs = [
    { published: attachment?.published ? attachment.endpoint : undefined, held: remote.providerAddress },
    { published: attachment?.tunnel?.mac, held: remote.routerMac },
  ];
  const stale = pairs.find(({ published, held }) => published && held && published !== held);
  return stale && `has ${stale.held} for ${peer}, which has published ${stale.published}`;
}

function remoteSubnetGaps(view: ClusterView, node: NodeView, network: HnsNetwork, failing: readonly Probe[]): Gap[] {
  return [...groupBy(failing, ({ from, to }) => (from === node.name ? to : from))].flatMap(
    ([peer, explains]): Gap[] => {
      if (peer === undefined || peer === node.name || view.probes.passes({ kind: 'pod', from: node.name, to: peer }))
        return [];
      const flaw = remoteSubnetFlaw(view, network, peer);
      const text = `On ${node.name}, the HNS network ${network.name} ${flaw}.`;
      return flaw ? [{ node: node.name, text, explains, missing: 'remote subnet' }] : [];
    },
  );
}

function networkGaps(view: ClusterView, node: NodeView, failing: readonly Probe[]): Gap[] {
  const networks = node.entries('hnsNetworks')?.filter(({ name, type }) => !NOT_FOR_PODS.test(name) && type !== 'nat');
  if (!networks) return [];
  const explains = touching(failing, node.name);
  const overlay = networks.find(({ type }) => type === 'overlay');
  if (overlay) return remoteSubnetGaps(view, node, overlay, explains);
  if (networks.length > 0 || (explains.length === 0 && !stuckPods(view).has(node.name))) return [];
  return [{ node: node.name, text: `${node.name} has no HNS network for pods.`, explains, missing: 'network' }];
}

function balancerGaps(view: ClusterView, { node, probes, addresses }: ServiceLoss): Gap[] {
  const balancers = node.entries('hnsLoadBalancers');
  if (!balancers) return [];
  const isServed = (address: string): boolean =>
    balancers.some(
      ({ vips, applied, endpointIds }) => vips.includes(address) && applied !== false && endpointIds.length > 0,
    );
  const hasBackends = (address: string): boolean => {
    const service = serviceAt(view, address);
    return (service && view.endpointsOf(service))?.some(({ ready }) => ready) ?? true;
  };
  const unserved = addresses.filter((address) => !isServed(address) && hasBackends(address));
  if (unserved.length === 0 && (balancers.length > 0 || addresses.length > 0)) return [];
  const text = `${node.name} has no working HNS load balancer for ${listOf(unserved) || 'any service'}.`;
  return [{ node: node.name, text, explains: probes, missing: 'load balancer' }];
}

/** Each part is built on the one before it: the network by the CNI, the load balancers by kube-proxy. */
function restartInOrder(view: ClusterView, gaps: Gap[]): FixStep[] {
  const bare = namesOf(gaps.filter(({ missing }) => missing === 'network'));
  const unrouted = namesOf(gaps.filter(({ missing }) => missing !== 'load balancer'));
  const hasPod = (node: string): boolean => Boolean(cniOf(view).agentPodsOn(node)?.length);
  const disruption = "The node's network may drop for some seconds.";
  const restart = (service: string, nodes: string[]): FixStep[] =>
    onEach({ purpose: 'now', title: `Restart the service ${service}`, disruption }, nodes, [
      `Restart-Service ${service} -Force`,
    ]);
  const agentService = cniOf(view).traits.windows?.service;
  return [
    ...restart('hns', bare),
    ...restartAgent(view, unrouted.filter(hasPod)),
    ...(agentService
      ? restart(
          agentService,
          unrouted.filter((node) => !hasPod(node)),
        )
      : []),
    ...restartKubeProxy(view, namesOf(gaps)),
    ...recreatePods('now', RECREATE_PODS, bare),
  ];
}

export const windowsHnsBroken: Rule = {
  id: 'windows-hns-broken',
  title: 'HNS has lost part of the pod network',
  group: 'windows',
  firesWhen:
    "Probes of a Windows node fail, and its HNS network, a peer's remote subnet or a service's load balancer is missing or stale.",
  lookAlikes: ['The placeholder network `External` beside the real one.', 'No remote subnets on an L2Bridge network.'],
  remedy: "Restart in order: HNS if the network is gone, then the CNI's agent, then kube-proxy, then the pods.",
  needs: {},
  uses: { node: ['hnsNetworks', 'hnsLoadBalancers'] },
  causedByUpgradeOf: ['os', 'kernel', 'cni', 'kube-proxy'],
  check({ view, unexplained }) {
    const ofNetworks = view.nodes.flatMap((node) => networkGaps(view, node, unexplained));
    const ofBalancers = serviceLosses(view, unexplained).flatMap((loss) => balancerGaps(view, loss));
    return caseOf([...ofNetworks, ...ofBalancers], (gaps) => ({
      seenIn: { node: ['hnsNetworks', 'hnsLoadBalancers'] },
      summary: `HNS on ${whereOf(gaps)} lacks a working ${gaps[0].missing}.`,
      fix: restartInOrder(view, gaps),
    }));
  },
};
