import type { Attachment } from '../../cni/index.ts';
import { elsewhere, MOST_STEPS, onNodes, sh } from '../../fixes/index.ts';
import { type ClusterView, distinct, groupBy, listOf, type NodeView } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { type Break, breaksIn, endsOf, hostsConnect, isDeadBothWays, namesOf, resultsOf } from './shared/breaks.ts';
import { fewestNodes } from './shared/culprits.ts';
import { connectedPeers } from './shared/harm.ts';
import { MOST_DETAILS, withAddress } from './shared/wording.ts';

const CUT_OFF_BY_ITSELF =
  "A node's own routes, policy rules or firewall can cut it off in the same way. Collect them, and diagnose again.";

function hasOwnTables(node: NodeView | undefined): boolean {
  if (!node) return false;
  return node.has('routes') && node.has('rules') && (node.has('iptables') || node.has('nftables'));
}

/** The cut-off nodes, in groups that still reach each other: the smallest first. */
function islands(view: ClusterView, cutOff: readonly Attachment[]): string[][] {
  const islandOf = new Map<Attachment, Attachment>();
  for (const start of cutOff) {
    if (islandOf.has(start)) continue;
    const reached = new Set([start]);
    for (const at of reached) {
      islandOf.set(at, start);
      for (const peer of connectedPeers(view, at)) reached.add(peer);
    }
  }
  const groups = [...groupBy(islandOf, ([, start]) => start).values()].map((members) =>
    namesOf(members.map(([at]) => at)),
  );
  // Each IP family gives the same groups.
  return [...new Map(groups.map((group) => [JSON.stringify(group), group])).values()].sort(
    (a, b) => a.length - b.length,
  );
}

function describe(view: ClusterView, breaks: readonly Break[]): Description {
  const nodes = fewestNodes(breaks);
  const groups = islands(view, endsOf(breaks));
  const evidence = breaks.slice(0, MOST_DETAILS).map((cut) => {
    const tried = listOf(distinct(resultsOf(view, 'host', cut).map(({ address }) => address)));
    return {
      node: cut.from.node.name,
      text: `${withAddress(cut.from)} gets no answer from the host ${cut.to.node.name}${tried ? ` at ${tried}` : ''}.`,
    };
  });
  const firstOfEach = [...groupBy(breaks, ({ from }) => from.node.name).values()].flatMap((own) => own.slice(0, 1));
  const work = firstOfEach.slice(0, MOST_STEPS).map(({ from, to: { endpoint } }) => ({
    node: from.node.name,
    commands: ['ip -brief link', ...(endpoint ? [sh`ip route get ${endpoint}`, sh`tracepath -n ${endpoint}`] : [])],
  }));
  const apart =
    groups.length > 1
      ? `the groups ${listOf(groups.map((group) => `[${listOf(group)}]`))}`
      : `${listOf(nodes)} and some peers`;
  return {
    seenIn: { probes: ['host'] },
    toConfirm: !nodes.every((name) => hasOwnTables(view.node(name))) && CUT_OFF_BY_ITSELF,
    nodes,
    summary: `The network between the hosts is cut: ${apart} do not reach each other at any address.`,
    evidence: [{ text: "The hosts' own addresses fail too, and packets between those need no tunnel." }, ...evidence],
    fix: [
      elsewhere({
        purpose: 'now',
        title: `Restore the network between ${apart}: links, VPN, peering, route tables, security groups and network ACLs`,
        disruption: 'None.',
      }),
      ...onNodes(
        {
          purpose: 'investigate',
          title: 'Find where the path ends',
          disruption: 'None.',
          verify: 'The last hop that answers is next to the fault.',
        },
        work,
      ),
    ],
  };
}

export const underlayDown: Rule = {
  id: 'underlay-down',
  title: 'Nodes cannot reach each other',
  group: 'overlay',
  firesWhen: 'Pod traffic fails between nodes whose hosts do not reach each other at any address.',
  lookAlikes: [
    'Host probes that a firewall drops while pod traffic flows.',
    'A node that answers at another of its addresses: that is endpoint-unreachable.',
  ],
  remedy: 'Restore the network between the groups that the finding names.',
  needs: {},
  causedByUpgradeOf: ['kernel', 'os'],
  check({ view, unexplained }) {
    const breaks = breaksIn(view, unexplained).filter(
      (cut) => hostsConnect(view, cut) === false && isDeadBothWays(view, cut),
    );
    return caseOf(breaks, (found) => describe(view, found));
  },
};
