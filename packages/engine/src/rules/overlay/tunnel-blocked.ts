import { cniOf, type Tunnel, tunnelBetween, tunnelTitle, wireProtocol } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, MOST_STEPS, sh } from '../../fixes/index.ts';
import { type ClusterView, distinct, groupBy, listOf } from '../../view/index.ts';
import type { Clue, Description, Rule, Some } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import {
  type Break,
  breaksIn,
  breaksWithin,
  hostsConnect,
  isDeadBothWays,
  leavesItsNode,
  type Pair,
  passes,
  reachesEndpoint,
  resultsOf,
  reversed,
} from './shared/breaks.ts';
import { fewestNodes } from './shared/culprits.ts';
import { opensFirewall, withUnseenFirewall } from './shared/filters.ts';
import {
  blindSpots,
  captureFilter,
  MOST_DETAILS,
  pathsText,
  routesRuledOut,
  tablesAreRight,
  watchTheWire,
  withAddress,
} from './shared/wording.ts';

interface Blocked extends Clue {
  cut: Break;
  tunnel: Tunnel;
  /** The directions in which a tunnel probe was lost. Empty if none was sent. */
  lost: Pair[];
}

function blockedAt(view: ClusterView, cut: Break): Blocked[] {
  const tunnel = tunnelBetween(cniOf(view), cut.from, cut.to);
  if (!tunnel || !isDeadBothWays(view, cut) || passes(view, 'pod-icmp', cut)) return [];
  const directions = [cut, reversed(cut)];
  const arrives = directions.map((pair) =>
    tunnel.kind === 'vxlan' ? reachesEndpoint(view, 'tunnel', pair) : undefined,
  );
  const lost = directions.filter((_, index) => arrives[index] === false);
  const connect = hostsConnect(view, cut);
  if (lost.length > 0) return connect === false ? [] : [{ cut, tunnel, lost, explains: cut.explains }];
  // A host probe that fails at an unknown address may have been aimed at the tunnel's.
  const inDoubt = directions.some((pair) => resultsOf(view, 'host', pair).some(({ ok, address }) => !ok && !address));
  const inferred = connect && !inDoubt && cut.measured && !arrives.every(Boolean) && leavesItsNode(view, cut);
  return inferred ? [{ cut, tunnel, lost, explains: cut.explains }] : [];
}

function openTheFabric(view: ClusterView, tunnel: Tunnel, paths: readonly Pair[]): FixStep {
  const sources = distinct(paths.map(({ from }) => from.endpoint));
  const receivers = listOf(distinct(paths.map(({ to }) => to)).map(withAddress));
  const title = `Admit ${wireProtocol(tunnel)} to ${receivers} from ${listOf(sources) || 'the other nodes'}, in the security group or firewall between them`;
  const protocol = tunnel.kind === 'ipip' ? ['--protocol', '4'] : ['--protocol', 'udp', '--port', tunnel.port ?? 0];
  const onAws = paths.some(({ to }) => to.node.kube?.provider === 'aws') || cniOf(view).distribution.name === 'eks';
  const rules = (verb: string): string[] =>
    (onAws ? sources.filter((source) => !source.includes(':')).slice(0, MOST_STEPS) : []).map(
      (source) =>
        `aws ec2 ${verb}-security-group-ingress --group-id "$SECURITY_GROUP" ${sh`${protocol} --cidr ${source}/32`}`,
    );
  const opened =
    tunnel.kind === 'wireguard' ? 'WireGuard' : `${tunnelTitle(tunnel)}, which is neither encrypted nor authenticated`;
  return elsewhere(
    { purpose: 'now', title, disruption: opensFirewall(opened) },
    rules('authorize'),
    onAws ? rules('revoke') : undefined,
  );
}

function describe(view: ClusterView, blocked: Some<Blocked>): Description {
  const [{ tunnel }] = blocked;
  const breaks = blocked.map(({ cut }) => cut);
  const lost = blocked.flatMap((one) => one.lost);
  // Live tunnel probes trail the pod probes, so paths still without one must not widen the blame.
  const directed = lost.length > 0 ? lost : breaks;
  const paths = [
    ...groupBy(directed, ({ from, to }) => JSON.stringify([from.node.name, to.node.name])).values(),
  ].flatMap((same) => same.slice(0, 1));
  const nodes = fewestNodes(paths);
  const named = new Set(nodes);
  const inbound = paths.every(({ to }) => named.has(to.node.name));
  const outbound = paths.every(({ from }) => named.has(from.node.name));
  const direction =
    inbound === outbound ? (inbound ? 'between' : 'to and from') : inbound ? 'on its way to' : 'on its way from';
  const unseen = withUnseenFirewall(paths);
  const confirmed = lost.length > 0 && unseen.length === 0 && tablesAreRight(view, breaks) && !tunnel.portAssumed;
  const what = `${tunnelTitle(tunnel)} (${wireProtocol(tunnel)})`;
  const details = paths.slice(0, MOST_DETAILS).map(({ from, to }) => ({
    node: to.node.name,
    text: `A ${tunnelTitle(tunnel)} frame from ${withAddress(from)} to ${withAddress(to)}, ${wireProtocol(tunnel)}, did not arrive.`,
  }));
  const connecting = breaks.filter((cut) => hostsConnect(view, cut));
  return {
    seenIn: { probes: ['tunnel'] },
    nodes,
    summary: `${what} is lost ${direction} ${listOf(nodes)}, by a filter outside the collected tables, such as a security group${unseen.length > 0 ? " or a node's own firewall" : ''}.`,
    evidence: [
      ...(lost.length > 0 ? details : [{ text: `Nothing crosses the tunnel: ${pathsText(breaks)}.` }]),
      ...(connecting.length > 0 ? [{ text: `The hosts themselves reach each other: ${pathsText(connecting)}.` }] : []),
      ...routesRuledOut(view, breaks),
      ...(unseen.length > 0 ? [{ text: `The firewall of ${listOf(unseen)} was not collected.` }] : []),
      ...blindSpots(view),
    ],
    ...(!confirmed && {
      toConfirm: `Watch for ${wireProtocol(tunnel)} on both nodes with tcpdump: it leaves one and does not reach the other.`,
    }),
    fix: [openTheFabric(view, tunnel, paths), ...watchTheWire(paths, captureFilter(tunnel))],
  };
}

export const tunnelBlocked: Rule = {
  id: 'tunnel-blocked',
  title: 'The tunnel is blocked between nodes',
  group: 'overlay',
  firesWhen:
    "Hosts reach each other and their tables are right, but the tunnel's port or protocol is lost between them.",
  lookAlikes: [
    'A tunnel probe that fails towards an address which the tunnel does not use, or while pod traffic flows.',
    'Ping that crosses the tunnel while TCP does not: that is checksum-offload.',
  ],
  remedy:
    "Admit the tunnel's port or protocol between all nodes, in the security group or firewall that lies between them.",
  needs: {},
  uses: { node: ['links', 'routes'] },
  causedByUpgradeOf: ['cni'],
  check({ view, unexplained, hidden }) {
    const blocked = breaksIn(view, unexplained).flatMap((cut) => blockedAt(view, cut));
    // Behind another fault, only a lost tunnel probe proves this one too.
    const proven = breaksWithin(view, hidden)
      .flatMap((cut) => blockedAt(view, cut))
      .filter(({ lost }) => lost.length > 0);
    const byProtocol = groupBy([...blocked, ...proven], ({ tunnel }) => tunnel.kind);
    return [...byProtocol.values()].flatMap((group) => caseOf(group, (found) => describe(view, found)));
  },
};
