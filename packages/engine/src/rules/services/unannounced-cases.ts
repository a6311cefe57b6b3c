// Says why no node announces a load balancer, and what to do about it.
import type { KubePod } from '@podpath/snapshot/wire';
import type { Evidence, FixStep } from '../../finding.ts';
import { asAlternative, elsewhere, NO_DISRUPTION, sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, compareText, distinct, groupBy, listOf, type Probe } from '../../view/index.ts';
import { describePod, readLogs, troubleOf } from '../daemons.ts';
import type { Case, Clue, Description, Some } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { EXCLUDE_LABEL, interfacesOf, metalLbOf, type Obstacle } from './metallb.ts';
import { kubeVipPods, type Unannounced, unannouncedBalancers } from './unannounced.ts';

const ANSWERS = 'The address answers a machine outside the cluster.';
const MOST_PODS = 3;

const nameOf = ({ service }: Unannounced): string => `${service.namespace}/${service.name}`;
const advertisementNames = ({ advertisements = [] }: Unannounced): string =>
  listOf(advertisements.map(({ kind, name }) => `${kind} ${name}`));

const OBSTACLE_TEXTS: Record<Obstacle, (where: string, found: Unannounced) => string> = {
  speaker: (where) => `No speaker of MetalLB runs on ${where}.`,
  network: (where) => `MetalLB does not announce from ${where}, whose NetworkUnavailable condition is true.`,
  label: (where) =>
    `The label ${EXCLUDE_LABEL} is on ${where}, and MetalLB from 0.14 does not announce from such a node.`,
  interface: (where, found) =>
    `${advertisementNames(found)} allows only ${listOf(interfacesOf(found.advertisements ?? []))}, and there is no such interface on ${where}.`,
  selector: (where, found) =>
    `The node selectors of ${advertisementNames(found)}, or of its peers, leave out ${where}.`,
  endpoint: (where, found) => `${nameOf(found)} has externalTrafficPolicy: Local, and no ready endpoint on ${where}.`,
};

/** The pods whose trouble is the reason. */
function troubledPods(view: ClusterView, { reason, nodes }: Unannounced): KubePod[] {
  if (reason === 'kube-vip') return kubeVipPods(view).filter(({ node }) => !view.node(node)?.settling);
  const metalLb = metalLbOf(view);
  if (reason === 'no address')
    return metalLb?.controllers.filter((pod) => troubleOf(pod) && !view.node(pod.node)?.settling) ?? [];
  return reason === 'speaker' ? nodes.flatMap((node) => metalLb?.speakers.get(node) ?? []) : [];
}

function reasonsFor(view: ClusterView, found: Unannounced): string[] {
  const { reason, pool, obstacles = new Map<Obstacle, string[]>() } = found;
  if (reason === 'kube-vip') return ['Every pod of kube-vip that announces services is crashing.'];
  if (reason === 'no advertisement')
    return [`No collected L2Advertisement or BGPAdvertisement covers its pool, ${pool?.name}.`];
  if (reason === 'no peer')
    return [`Its pool is advertised only by ${advertisementNames(found)}, and no BGPPeer was collected.`];
  if (reason === 'no address') {
    const lacksPools = view.entries('balancerResources') && metalLbOf(view)?.resources('IPAddressPool').length === 0;
    return [
      `The status of ${nameOf(found)} lists no address.`,
      ...(lacksPools ? ['No IPAddressPool was collected.'] : []),
    ];
  }
  return [...obstacles].map(([obstacle, nodes]) => OBSTACLE_TEXTS[obstacle](listOf(nodes), found));
}

function liftLabel(view: ClusterView, [node = '']: readonly string[]): FixStep[] {
  const value = view.node(node)?.kube?.labels?.[EXCLUDE_LABEL] ?? '';
  const text = {
    purpose: 'now',
    title: `Let ${node} announce, by taking the label off it`,
    disruption: `Traffic from outside then enters through ${node}.`,
    verify: ANSWERS,
  } as const;
  const lasting = {
    purpose: 'lasting',
    title:
      "kubeadm and Talos put that label on control-plane nodes. Where MetalLB is installed from, give the speakers --ignore-exclude-lb (0.14.4 or later; the chart's value is speaker.ignoreExcludeLB)",
    disruption: 'The speakers restart one at a time.',
    verify: ANSWERS,
  } as const;
  const label = (change: string): string[] => [sh`kubectl label node/${node} ${EXCLUDE_LABEL + change}`];
  return [withKubectl(text, label('-'), label(`=${value}`)), elsewhere(lasting)];
}

function advertise(namespace: string, pool: string): FixStep[] {
  const name = `${pool}-l2`;
  const object = {
    apiVersion: 'metallb.io/v1beta1',
    kind: 'L2Advertisement',
    metadata: { namespace, name },
    spec: { ipAddressPools: [pool] },
  };
  const text = {
    purpose: 'lasting',
    disruption: "Nodes begin to answer ARP for the pool's addresses.",
    verify: ANSWERS,
  } as const;
  return [
    withKubectl(
      { ...text, title: `Announce the pool ${pool} on the nodes' own network` },
      [sh`printf '%s' ${JSON.stringify(object)} | kubectl create --filename=-`],
      [sh`kubectl --namespace=${namespace} delete l2advertisements.metallb.io/${name}`],
    ),
    ...asAlternative([
      elsewhere({
        ...text,
        title: 'If a router should learn it, add a BGPPeer and a BGPAdvertisement',
        disruption: NO_DISRUPTION,
      }),
    ]),
  ];
}

function mend(view: ClusterView, found: Unannounced): FixStep[] {
  const { reason, nodes, pool } = found;
  const where = listOf(nodes);
  const byHand = (title: string): FixStep[] => [
    elsewhere({ purpose: 'lasting', title, disruption: NO_DISRUPTION, verify: ANSWERS }),
  ];
  const logs = readLogs('Read why it does not run', troubledPods(view, found));
  const steps: Record<Unannounced['reason'], () => FixStep[]> = {
    label: () => liftLabel(view, nodes),
    'no advertisement': () => (pool ? advertise(pool.namespace, pool.name) : []),
    'no peer': () => byHand("Add a BGPPeer with your router's address and AS number"),
    'no address': () =>
      logs.length > 0 ? logs : byHand('Give MetalLB an IPAddressPool with a free address that this service may take'),
    'kube-vip': () => logs,
    speaker: () => (logs.length > 0 ? logs : byHand(`Have the speakers' DaemonSet select and tolerate ${where}`)),
    network: () => byHand(`Have the CNI's agent run on ${where}: it clears the NetworkUnavailable condition`),
    interface: () => byHand(`In ${advertisementNames(found)}, name an interface that ${where} has, or remove the list`),
    selector: () => byHand(`Widen the nodeSelectors of ${advertisementNames(found)} to take in ${where}`),
    endpoint: () => byHand(`Run a pod of ${nameOf(found)} on ${where}`),
  };
  return steps[reason]();
}

/** What is missing from a capture may only have been left out of it. */
function doubtAbout(view: ClusterView, { reason }: Unannounced): string | false {
  const metalLb = metalLbOf(view);
  if (reason === 'no address') return "Read the service's events: MetalLB says there why it gave no address.";
  if (view.state.collectedByHand && (reason === 'no advertisement' || reason === 'no peer'))
    return 'Add to the capture: kubectl get l2advertisements,bgpadvertisements,bgppeers.metallb.io -A -o yaml';
  const isGuessed = !view.entries('nodes') || (reason === 'label' && !metalLb?.version);
  return isGuessed && 'Try the address from a machine outside the cluster.';
}

function describe(view: ClusterView, all: Some<Unannounced>): Description {
  const [first] = all;
  const doubt = doubtAbout(view, first);
  const balancers = listOf(all.map((one) => `${nameOf(one)}${one.address ? ` (${one.address})` : ''}`));
  const pods = troubledPods(view, first).slice(0, MOST_PODS);
  const evidence: Evidence[] = [
    ...reasonsFor(view, first).map((text) => ({ text })),
    ...pods.map((pod) => ({ node: pod.node, text: `${describePod(pod)}.` })),
  ];
  const events = withKubectl(
    {
      purpose: 'investigate',
      title: "Read the service's events",
      disruption: NO_DISRUPTION,
      verify: 'A recent event names the node that announces it.',
    },
    [sh`kubectl --namespace=${first.service.namespace} describe service/${first.service.name}`],
  );
  return {
    seenIn: { cluster: ['nodes', 'pods', 'balancerResources'] },
    toConfirm: doubt,
    severity: doubt ? 'warning' : 'critical',
    nodes: distinct(all.flatMap(({ nodes }) => nodes)),
    summary: first.address
      ? `No node can announce the load balancer of ${balancers}.`
      : `MetalLB has given no address to ${balancers}.`,
    harm: 'Machines outside the cluster cannot reach it.',
    evidence,
    fix: [...(doubt ? [events] : []), ...mend(view, first)],
  };
}

/** Empty if only settling nodes come near to announcing it, since they may yet do so. */
function withoutSettling(view: ClusterView, found: Unannounced): Unannounced[] {
  const settled = (nodes: readonly string[]): string[] => nodes.filter((node) => !view.node(node)?.settling);
  const nodes = settled(found.nodes);
  if (nodes.length === 0 && found.nodes.length > 0) return [];
  const obstacles = [...(found.obstacles ?? [])].map(([obstacle, where]) => [obstacle, settled(where)] as const);
  return [{ ...found, nodes, obstacles: new Map(obstacles.filter(([, where]) => where.length > 0)) }];
}

/** One cause for each reason, however many balancers it takes away. */
export function unannouncedCases(view: ClusterView, failing: readonly Probe[]): Case[] {
  const found = unannouncedBalancers(view)
    .flatMap((one) => withoutSettling(view, one))
    .sort((a, b) => compareText(nameOf(a), nameOf(b)))
    .map((one): Unannounced & Clue => {
      // Where a CNI or an `ipMode` of Proxy leaves the address to the network, a node's own probe fails too.
      const explains = failing.filter(({ address }) => address !== undefined && address === one.address);
      return { ...one, explains, effect: 'shown' };
    });
  const byReason = groupBy(found, ({ reason, pool }) =>
    reason === 'no advertisement' ? `${reason} ${pool?.name}` : reason,
  );
  return [...byReason.values()].flatMap((alike) => caseOf(alike, (some) => describe(view, some)));
}
