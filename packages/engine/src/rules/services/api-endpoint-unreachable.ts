import { cniOf, deviceHolding, localAddresses } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, NO_DISRUPTION, onEach, rancherSetting, sh } from '../../fixes/index.ts';
import {
  type ClusterView,
  contains,
  distinct,
  dnsNodes,
  isServer,
  listOf,
  type NodeView,
  type Probe,
  TO_PODS,
  TO_SERVICES,
} from '../../view/index.ts';
import { troubleOf } from '../daemons.ts';
import { walksOf } from '../probe-walks.ts';
import type { Description, Rule, Some, Suspect } from '../rule.ts';
import { caseOf, namesOf, podPathHolds, sentBy, shownWhere, touching, whereOf } from '../suspects.ts';
import { dnsFailures } from './dns.ts';
import { isSeenRunning, listsSystemPods, mayBeReplaced } from './kube-proxy.ts';

const MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';
/** Drops that other rules name better. */
const ON_THE_WAY = ['firewall', 'forwarding-off', 'rp-filter', 'no-service-rule', 'no-backend', 'route-rejects'];

interface ApiEndpoint {
  address: string;
  /** The node that advertises it, if any does. */
  server?: NodeView;
}

interface Api {
  clusterIps: string[];
  endpoints: ApiEndpoint[];
}

/** `node` is one that cannot reach the API server. */
interface CutOff extends Suspect, ApiEndpoint {
  isCertain: boolean;
}

function apiOf(view: ClusterView): Api | undefined {
  const service = view
    .entries('services')
    ?.find(({ namespace, name }) => namespace === 'default' && name === 'kubernetes');
  if (!service) return undefined;
  const servers = view.nodes.filter(isServer);
  const isListed = ({ kube }: NodeView, address: string): boolean =>
    [kube?.internalIps, kube?.externalIps].flat().includes(address);
  const serverAt = (address: string): NodeView | undefined =>
    servers.find((node) => isListed(node, address) || deviceHolding(node, address)) ??
    (servers.length === 0 ? view.nodes.find((node) => node.kube?.internalIps.includes(address)) : undefined);
  const addresses = distinct(view.endpointsOf(service)?.map(({ address }) => address) ?? []).sort();
  return {
    clusterIps: service.clusterIps,
    endpoints: addresses.map((address) => ({ address, server: serverAt(address) })),
  };
}

function reachedAddresses(view: ClusterView, from: string, server: NodeView): string[] {
  const passing = view.probes.between(from, server.name).filter(({ kind, ok }) => kind === 'host' && ok);
  return distinct(passing.map(({ address }) => address));
}

/** What in the collected state says that a node cannot reach the address. */
function obstacle(view: ClusterView, node: NodeView, { address, server }: ApiEndpoint): string | undefined {
  if (!server || server === node) return undefined;
  const device = deviceHolding(node, address);
  if (device) return `${node.name} has ${address} itself, on ${device}, so it never sends there.`;
  if (!view.probes.failingFrom(node.name).some((probe) => probe.kind === 'host' && probe.address === address))
    return undefined;
  const [open] = reachedAddresses(view, node.name, server);
  return open && `${node.name} does not reach ${server.name} at ${address}, and does at ${open}.`;
}

function hasCrashingAgent(view: ClusterView, node: string): boolean {
  return (
    cniOf(view)
      .agentPodsOn(node)
      ?.some((pod) => troubleOf(pod) === 'crashing') ?? false
  );
}

function lacksKubeProxy(view: ClusterView, node: NodeView): boolean {
  return listsSystemPods(view, node) && !mayBeReplaced(view) && !isSeenRunning(view, node);
}

function cutOff(view: ClusterView, api: Api, node: NodeView, failing: readonly Probe[]): CutOff[] {
  const isToApi = (probe: Probe): boolean =>
    TO_SERVICES.includes(probe.kind) && api.clusterIps.includes(probe.address ?? '');
  const failures = sentBy(failing, node.name).filter(isToApi);
  const blocked = api.endpoints.flatMap((endpoint) => {
    const text = obstacle(view, node, endpoint);
    return text ? [{ ...endpoint, node: node.name, text, explains: failures, isCertain: failures.length > 0 }] : [];
  });
  if (blocked.length === 0 && failures.length === 0) return [];
  const own = view.probes.from(node.name);
  if (failures.length === 0) {
    // With the tunnel lost to the same wrong address, that has the finding.
    const isTunnelLost = own.some((probe) => !probe.ok && probe.kind === 'pod') && !hasCrashingAgent(view, node.name);
    return isTunnelLost || own.some(isToApi) ? [] : blocked;
  }
  if (failures.some((probe) => walksOf(view, probe).some(({ drop }) => ON_THE_WAY.includes(drop?.reason ?? ''))))
    return [];
  if (blocked.length > 0) return blocked;
  const others = own.filter((probe) => probe.kind === 'service' && !isToApi(probe));
  const isOnlyApi =
    others.length > 0
      ? others.some(({ ok }) => ok)
      : !lacksKubeProxy(view, node) && failures.every((probe) => podPathHolds(view, probe));
  if (!isOnlyApi || node.os === 'windows') return [];
  const [endpoint = { address: listOf(api.clusterIps) }] = api.endpoints;
  const text = `Pods on ${node.name} cannot reach the kubernetes service${others.length > 0 ? ', while they reach another service' : ''}.`;
  return [{ ...endpoint, node: node.name, text, explains: failures, isCertain: false }];
}

/** An address of the server that the cut-off node does reach, or else one that is not the node's own too. */
function betterAddress(view: ClusterView, { node, server, address }: CutOff): string | undefined {
  const client = view.node(node);
  if (!server || !client) return undefined;
  const shared = localAddresses(server).filter(({ subnet = '' }) =>
    localAddresses(client).some((local) => contains(subnet, local.address)),
  );
  const { externalIps = [], internalIps = [] } = server.kube ?? {};
  const known = [
    ...reachedAddresses(view, node, server),
    ...externalIps,
    ...internalIps,
    ...shared.map((local) => local.address),
  ];
  return known.find((other) => other !== address && !deviceHolding(client, other));
}

function advertise(view: ClusterView, found: CutOff): FixStep[] {
  const { server, address } = found;
  const better = betterAddress(view, found);
  const { name } = cniOf(view).distribution;
  if (!server || !better) {
    const title = `Open the way from the nodes to ${address}, or set the API server's --advertise-address to an address that they reach`;
    const disruption = "The price of opening it: more addresses can reach the API server's port.";
    return [elsewhere({ purpose: 'now', title, disruption })];
  }
  const title = `Have the API server on ${server.name} advertise ${better} (--advertise-address)`;
  if (name === 'k3s' || name === 'rke2')
    return rancherSetting(view, { purpose: 'now', title }, 'advertise-address', [{ node: server.name, value: better }]);
  const set = (value: string): string[] => [
    sh`sed -i ${`s/--advertise-address=.*/--advertise-address=${value}/`} ${MANIFEST}`,
  ];
  const where =
    name === 'kubespray'
      ? `the host variable ip of ${server.name} in kubespray's inventory`
      : "localAPIEndpoint.advertiseAddress in kubeadm's config";
  const keep = `Set ${where} to ${better}, or an upgrade brings the old address back`;
  return [
    ...onEach(
      { purpose: 'now', title, disruption: 'The API server restarts.' },
      [server.name],
      set(better),
      set(address),
    ),
    elsewhere({ purpose: 'lasting', title: keep, disruption: NO_DISRUPTION }),
  ];
}

/** The CNI's agent and CoreDNS both need the API server. */
function inTheWake(view: ClusterView, nodes: string[], failing: readonly Probe[]): Probe[] {
  const ofAgents = nodes
    .filter((node) => hasCrashingAgent(view, node))
    .flatMap((node) => touching(failing, node, TO_PODS));
  return [...ofAgents, ...(dnsNodes(view).some((node) => nodes.includes(node)) ? dnsFailures(view, failing) : [])];
}

function describe(view: ClusterView, found: Some<CutOff>, failing: readonly Probe[]): Description {
  const perAddress = [...new Map(found.map((one) => [one.address, one])).values()];
  const owners = distinct(found.map(({ server }) => server?.name));
  const sufferers = namesOf(found);
  return {
    seenIn: { cluster: ['endpointSlices'] },
    toConfirm:
      !found.some(({ isCertain }) => isCertain) &&
      `On ${found[0].node}, try the API server's port at ${found[0].address}.`,
    nodes: owners.length > 0 ? owners : view.nodes.filter(isServer).map(({ name }) => name),
    summary: `The kubernetes service leads to ${listOf(perAddress.map(({ address }) => address))}, which pods on ${whereOf(found)} cannot reach.`,
    harm: `Pods that need the API server, such as CoreDNS and the CNI's agent, fail on ${whereOf(found)}.`,
    fix: perAddress.flatMap((one) => advertise(view, one)),
    alsoExplains: inTheWake(view, sufferers, failing),
    sufferers,
  };
}

export const apiEndpointUnreachable: Rule = {
  id: 'api-endpoint-unreachable',
  title: 'Pods cannot reach the API server',
  group: 'services',
  firesWhen:
    'The `kubernetes` service points at an address that some nodes cannot reach: one behind NAT, or one that every node has, as under Vagrant.',
  lookAlikes: ['An API server address that belongs to no node, as with a managed control plane.'],
  remedy: 'Set `--advertise-address` to an address that all nodes reach.',
  needs: {},
  uses: { cluster: ['services', 'endpointSlices'] },
  causedByUpgradeOf: ['kubelet'],
  check({ view, unexplained }) {
    const api = apiOf(view);
    const found = api ? view.nodes.flatMap((node) => cutOff(view, api, node, unexplained)) : [];
    return caseOf(
      shownWhere(found, () => true),
      (some) => describe(view, some, unexplained),
    );
  },
};
