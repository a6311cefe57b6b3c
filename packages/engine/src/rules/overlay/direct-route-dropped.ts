import { cniOf, travelsBare } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { asAlternative, elsewhere } from '../../fixes/index.ts';
import { type ClusterView, listOf, startingSentence } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import {
  type Break,
  breaksIn,
  endsOf,
  hostsConnect,
  isDeadBothWays,
  leavesItsNode,
  type Pair,
  reversed,
} from './shared/breaks.ts';
import { fewestNodes } from './shared/culprits.ts';
import { hasNoRouteAtAll, isBeyondLink } from './shared/entries.ts';
import {
  blindSpots,
  MOST_DETAILS,
  pathsText,
  routesRuledOut,
  tablesAreRight,
  watchTheWire,
  withAddress,
} from './shared/wording.ts';

function crossesRouter(view: ClusterView, cut: Pair): boolean {
  return isBeyondLink(view, cut) || isBeyondLink(view, reversed(cut));
}

function isDropped(view: ClusterView, cut: Break): boolean {
  const cni = cniOf(view);
  const isBare = travelsBare(cni, cut.from, cut.to) || (!cni.traits.isModelled && crossesRouter(view, cut));
  if (!isBare || !isDeadBothWays(view, cut)) return false;
  const connect = hostsConnect(view, cut);
  if (connect === false) return false;
  if (crossesRouter(view, cut)) return true;
  return cut.measured && leavesItsNode(view, cut) && (connect === true || tablesAreRight(view, [cut]));
}

function encapsulate(view: ClusterView, purpose: FixStep['purpose'], acrossSubnetsOnly: boolean): FixStep[] {
  const text = {
    purpose,
    title: 'Encapsulate pod traffic, so that the network sees only the addresses of nodes',
    disruption:
      'Pod traffic between nodes stops until every node has changed over, and pods must be recreated for the smaller MTU.',
  };
  return cniOf(view).fixes.encapsulate(text, acrossSubnetsOnly);
}

function admitPodAddresses(view: ClusterView, breaks: readonly Break[], nodes: readonly string[]): FixStep {
  const cni = cniOf(view);
  const step = {
    purpose: 'now' as const,
    disruption:
      "Nothing stops. It opens the network to packets with pods' addresses, and weakens its guard against forged ones.",
  };
  if (cni.traits.podAddresses === 'node-subnet') {
    return elsewhere({
      ...step,
      title: `Admit traffic between the pods' subnets in the security groups and network ACLs of every interface of ${listOf(nodes)}`,
    });
  }
  const ranges = listOf(cni.podRanges) || 'the pod range';
  const title = `Let ${listOf(nodes)} send and receive for ${ranges}: turn off the cloud's source/destination check or port security, and admit the range`;
  const onAws = endsOf(breaks).some(({ node }) => node.kube?.provider === 'aws');
  const setCheck = (flag: string): string[] => [
    `aws ec2 modify-instance-attribute --instance-id "$INSTANCE_ID" ${flag}`,
  ];
  return onAws
    ? elsewhere({ ...step, title }, setCheck('--no-source-dest-check'), setCheck('--source-dest-check'))
    : elsewhere({ ...step, title });
}

function offLinkCause(view: ClusterView, breaks: readonly Break[]): Description {
  const cni = cniOf(view);
  const pairs = breaks.flatMap((cut) => [cut, reversed(cut)]);
  const nodes = fewestNodes(pairs);
  const evidence = [...new Map(pairs.map((pair) => [pathsText([pair]), pair])).values()]
    .filter((pair) => isBeyondLink(view, pair))
    .slice(0, MOST_DETAILS)
    .map(({ from, to }) => ({
      node: from.node.name,
      text: `${withAddress(from)} reaches ${withAddress(to)} only through a router${hasNoRouteAtAll(view, { from, to }) ? ', so it has no route to the pods there' : ''}.`,
    }));
  const untried = !breaks.some((cut) => cut.measured) && 'Connect from pod to pod between these nodes.';
  // A route to a peer behind a router came over BGP, so the routers may have learnt the pods' ranges too.
  const lacksRoutes = pairs.some((pair) => hasNoRouteAtAll(view, pair));
  const mayBeRouted = cni.bgp && !lacksRoutes && "The routers between these nodes have no routes to the pods' ranges.";
  return {
    seenIn: { node: ['routes', 'routes6', 'addresses'] },
    nodes,
    summary: `${startingSentence(cni.title)} routes pod traffic without encapsulation, which needs all nodes in one subnet, and a router lies between ${listOf(nodes)} and other nodes.`,
    evidence,
    toConfirm: untried || mayBeRouted,
    fix: [
      ...encapsulate(view, 'now', true),
      elsewhere({
        purpose: 'lasting',
        alternative: true,
        title: "Move the nodes into one subnet, or give the routers between them a route to each node's pod range",
        disruption: 'A node that moves changes its address.',
      }),
    ],
  };
}

function fabricCause(view: ClusterView, breaks: readonly Break[]): Description {
  const nodes = fewestNodes(breaks);
  const connecting = breaks.filter((cut) => hostsConnect(view, cut));
  const [range] = breaks[0]?.to.podRanges ?? [];
  return {
    confidence: connecting.length > 0 ? 'likely' : 'possible',
    nodes,
    summary: `Unencapsulated pod traffic of ${listOf(nodes)} is lost between nodes, as by a source check or a security group.`,
    evidence: [
      { text: `Pod packets leave with their own addresses, and get no answer: ${pathsText(breaks)}.` },
      ...(connecting.length > 0 ? [{ text: `The hosts themselves reach each other: ${pathsText(connecting)}.` }] : []),
      ...routesRuledOut(view, breaks),
      ...blindSpots(view),
    ],
    toConfirm: 'Watch both nodes with tcpdump: packets with pod addresses leave one and do not reach the other.',
    fix: [
      admitPodAddresses(view, breaks, nodes),
      ...asAlternative(encapsulate(view, 'lasting', false)),
      ...watchTheWire(breaks, range ? `net ${range}` : 'tcp'),
    ],
  };
}

export const directRouteDropped: Rule = {
  id: 'direct-route-dropped',
  title: 'Unencapsulated pod traffic is dropped',
  group: 'overlay',
  firesWhen:
    'Pod packets that travel without a tunnel are lost between hosts that reach each other, or a peer is not on the link.',
  lookAlikes: [
    'No tunnel routes under host-gw, DirectRouting or CrossSubnet, while traffic flows.',
    'Nodes in several subnets whose routers know the pod ranges.',
  ],
  remedy: "Turn off the cloud's source check for the nodes, or encapsulate.",
  needs: {},
  uses: { node: ['routes'] },
  causedByUpgradeOf: ['cni'],
  check({ view, unexplained }) {
    const dropped = breaksIn(view, unexplained).filter((cut) => isDropped(view, cut));
    const isRouted = (cut: Break): boolean => crossesRouter(view, cut);
    const [routed, onLink] = [dropped.filter(isRouted), dropped.filter((cut) => !isRouted(cut))];
    return [
      ...caseOf(routed, (breaks) => offLinkCause(view, breaks)),
      ...caseOf(onLink, (breaks) => fabricCause(view, breaks)),
    ];
  },
};
