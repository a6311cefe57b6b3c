import { isCollected } from '@podpath/snapshot/wire';
import { type Attachment, type Cni, cniOf, incompleteTables, routeFact } from '../../cni/index.ts';
import type { Evidence, FixStep } from '../../finding.ts';
import { elsewhere, MOST_STEPS, onNodes, sh } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf } from '../../view/index.ts';
import { type Drop, describeFirewallRule, walk } from '../../walk/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import {
  type Break,
  breaksIn,
  endsOf,
  isDeadBothWays,
  namesOf,
  type Pair,
  reachesEndpoint,
  reversed,
} from './shared/breaks.ts';
import { contradictionAt, describeContradictions, isWithheldFrom } from './shared/contradictions.ts';
import { fewestNodes } from './shared/culprits.ts';
import { isBeyondLink, unroutedPairs } from './shared/entries.ts';
import { opensFirewall } from './shared/filters.ts';
import { MOST_DETAILS, withAddress } from './shared/wording.ts';

const BGP_PORT = 179;
const PRICE = opensFirewall('BGP, by which a peer can redirect pod traffic');
/** nft deletes a rule only by its handle, and the undo finds that by this comment. */
const COMMENT = 'podpath-bgp';

type FirewallDrop = Drop & { reason: 'firewall' };

/** `unready` only where the agent's readiness follows its sessions. Undefined if its pod was not collected. */
function agentState(cni: Cni, { node }: Attachment): 'ready' | 'unready' | 'down' | undefined {
  const pods = cni.agentPodsOn(node.name);
  if (!pods || (pods.length === 0 && cni.install === 'unknown')) return undefined;
  const running = pods.find(({ status }) => status === 'Running');
  if (!running) return 'down';
  return running.ready === false && cni.traits.readyMeansPeered ? 'unready' : 'ready';
}

function sessionsDown(view: ClusterView, breaks: readonly Break[]): Break[] {
  const cni = cniOf(view);
  const tables = new Map(incompleteTables(view).map((one) => [one.at, one]));

  /** Undefined where the sender's routes were not collected. */
  function lacksAll({ from, to }: Pair): boolean | undefined {
    if (!isCollected(routeFact(from.node, from.family))) return undefined;
    if (to.podRanges.length === 0) return unroutedPairs(view, [{ from, to }]).some((pair) => pair.from === from);
    return tables.get(from)?.gapsTo(to).length === to.podRanges.length + (to.borrowed?.length ?? 0);
  }

  return breaks.filter((cut) => {
    const directions = [cut, reversed(cut)];
    const agents = directions.map(({ from }) => agentState(cni, from));
    if (agents.includes('down') || !isDeadBothWays(view, cut)) return false;
    if (directions.every((pair) => reachesEndpoint(view, 'host', pair) === false)) return false;
    // With no tunnel, no route can lead to a peer behind a router, however well the session works.
    if (!agents.includes('unready') && directions.some((pair) => isBeyondLink(view, pair))) return false;
    if (directions.some(({ from, to }) => isWithheldFrom(from, to) !== false)) return false;
    // A session carries routes both ways, so a node that has its peer's routes has the session too.
    const lacking = directions.map(lacksAll);
    if (lacking.includes(true)) return !lacking.includes(false) || agents.includes('unready');
    return !lacking.includes(false) && agents.includes('unready');
  });
}

function firewallDrops(view: ClusterView, pairs: readonly Pair[]): FirewallDrop[] {
  const drops = pairs.slice(0, MOST_STEPS).flatMap(({ from, to }) => {
    if (!to.endpoint) return [];
    const { drop } = walk(view, {
      from: { kind: 'host', node: from.node.name },
      to: { kind: 'host', node: to.node.name, address: to.endpoint },
      port: BGP_PORT,
    });
    return drop?.reason === 'firewall' ? [drop] : [];
  });
  return [...new Map(drops.map((drop) => [drop.node, drop])).values()];
}

function admit(
  { node, backend, family = 'ip', table, chain, path, packet }: FirewallDrop,
  sources: readonly string[],
): { node: string; commands: string[]; undo?: string[] } {
  const base = path[0] ?? chain;
  if (backend === 'nftables') {
    const match = packet.family === 4 ? 'ip' : 'ip6';
    return {
      node,
      commands: [
        sh`nft insert rule ${[family, table, base]} ${`${match} saddr { ${sources.join(', ')} } tcp dport ${BGP_PORT} accept comment "${COMMENT}"`}`,
      ],
      undo: [
        `${sh`nft delete rule ${[family, table, base]}`} handle "$(${sh`nft -a list chain ${[family, table, base]} | sed -n ${`s/.*"${COMMENT}" # handle //p`}`} | head -n 1)"`,
      ],
    };
  }
  const program = packet.family === 4 ? backend : backend.replace('iptables', 'ip6tables');
  const rule = (verb: string): string[] => [
    sh`${program} -t ${table} ${verb} ${base} -s ${sources.join(',')} -p tcp --dport ${BGP_PORT} -j ACCEPT`,
  ];
  return { node, commands: rule('-I'), undo: rule('-D') };
}

function fix(
  view: ClusterView,
  down: readonly Break[],
  nodes: readonly string[],
  drops: readonly FirewallDrop[],
): FixStep[] {
  const cni = cniOf(view);
  const sources = distinct(
    endsOf(down)
      .filter(({ family }) => family === down[0]?.from.family)
      .map(({ endpoint }) => endpoint),
  );
  const title = `Admit TCP port ${BGP_PORT} between ${listOf(nodes)} and the other nodes`;
  const sessions = cni.fixes.listBgpSessions(nodes);
  if (drops.length === 0)
    return [
      ...sessions,
      elsewhere({
        purpose: 'now',
        title: `${title}, in the security group or firewall between them`,
        disruption: PRICE,
      }),
    ];
  return [
    ...onNodes(
      { purpose: 'now', title, disruption: PRICE },
      drops.map((drop) => admit(drop, sources)),
    ),
    elsewhere({
      purpose: 'lasting',
      title: `${title}, in the configuration that the host's firewall is loaded from`,
      disruption: PRICE,
    }),
    ...sessions,
  ];
}

function describe(view: ClusterView, down: readonly Break[]): Description {
  const cni = cniOf(view);
  const drops = firewallDrops(
    view,
    down.flatMap((cut) => [cut, reversed(cut)]),
  );
  const filtering = new Set(drops.map(({ node }) => node));
  const dropsExplainAll = down.every(({ from, to }) => filtering.has(from.node.name) || filtering.has(to.node.name));
  const nodes = dropsExplainAll ? [...filtering].sort() : fewestNodes(down.flatMap((cut) => [cut, reversed(cut)]));
  const unready = namesOf(endsOf(down).filter((at) => agentState(cni, at) === 'unready'));
  const evidence: Evidence[] = [
    ...drops.map((drop) => ({
      node: drop.node,
      text: `${drop.node} drops TCP port ${BGP_PORT}: ${describeFirewallRule(drop)}.`,
    })),
    ...(unready.length > 0
      ? [
          {
            text: `${cni.agent?.daemonSet ?? 'The agent'} runs but is not ready on ${listOf(unready)}, as when a session is not established.`,
          },
        ]
      : []),
    ...down
      .filter(({ from }) => isCollected(routeFact(from.node, from.family)))
      .slice(0, MOST_DETAILS)
      .map(({ from, to }) => ({
        node: from.node.name,
        text: `No pod routes pass between ${withAddress(from)} and ${withAddress(to)}.`,
      })),
  ];
  const confirmed = (dropsExplainAll || unready.length > 0) && down.some(({ from }) => from.node.has('routes'));
  return {
    seenIn: { node: ['routes', 'routes6'] },
    nodes,
    summary: `${cni.title}'s BGP sessions (TCP port ${BGP_PORT}) with ${listOf(nodes)} are down, so the routes to their pods are missing.`,
    evidence,
    ...(!confirmed && {
      toConfirm: 'The list of BGP sessions on a named node shows the peers in a state other than Established.',
    }),
    fix: fix(view, down, nodes, drops),
  };
}

export const bgpSessionDown: Rule = {
  id: 'bgp-session-down',
  title: 'A BGP session is down',
  group: 'overlay',
  firesWhen:
    "Pod traffic fails under Calico or kube-router with BGP, and two nodes lack each other's routes although their agents run.",
  lookAlikes: [
    'Nothing on TCP port 179 under VXLAN, which needs no BGP.',
    'No routes to peers where nodes peer with a router, and traffic flows.',
    'One node that lacks a route while its peer has the routes back: that is peer-entry-missing.',
  ],
  remedy:
    'Admit TCP port 179 between all nodes, or between nodes and their route reflectors. Where the mesh is off and no peer is set, turn the mesh on or add peers.',
  needs: {},
  uses: { node: ['routes'], cluster: ['pods'] },
  causedByUpgradeOf: ['cni', 'os'],
  check({ view, unexplained }) {
    if (!cniOf(view).bgp) return [];
    const down = sessionsDown(view, breaksIn(view, unexplained));
    const peerless = down.flatMap(({ from: at, explains }) => {
      const contradiction = contradictionAt(at, 'sessions');
      return contradiction ? [{ node: at.node.name, at, explains, contradiction }] : [];
    });
    if (peerless.length > 0) return caseOf(peerless, (found) => describeContradictions(view, found));
    return caseOf(down, (found) => describe(view, found));
  },
};
