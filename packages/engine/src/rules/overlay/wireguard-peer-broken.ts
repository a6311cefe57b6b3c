import { restartAgent } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, onNodes, sh } from '../../fixes/index.ts';
import { type ClusterView, distinct, groupBy, listOf } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf, failuresOf } from '../suspects.ts';
import {
  breaksIn,
  endsOf,
  hostsConnect,
  isDeadBothWays,
  namesOf,
  reachesEndpoint,
  resultsOf,
  reversed,
} from './shared/breaks.ts';
import { fewestNodes } from './shared/culprits.ts';
import { opensFirewall } from './shared/filters.ts';
import { handshakeOf, hostPort, type Leg, legOf, type Problem, problemOf } from './shared/wireguard-legs.ts';
import { MOST_DETAILS, pathsText } from './shared/wording.ts';

/** Each leg reads a whole peer table. Past this many, the rest are taken to be of the same kind. */
const MOST_LEGS = 400;

function keep(view: ClusterView, problems: readonly Problem[]): FixStep[] {
  const agents = problems.filter(({ leg }) => !leg.isOperators);
  const files = distinct(
    problems
      .filter(({ leg }) => leg.isOperators)
      .map(({ leg }) => `/etc/wireguard/${leg.device}.conf on ${leg.from.node.name}`),
  );
  return [
    ...restartAgent(
      view,
      namesOf(agents.map(({ at }) => at)),
      agents.every(({ repair }) => repair) ? 'lasting' : 'now',
    ),
    ...(files.length > 0
      ? [
          elsewhere({
            purpose: 'lasting',
            title: `Correct the peer in ${listOf(files)}, or in the tool that writes it`,
            disruption: 'None.',
          }),
        ]
      : []),
  ];
}

function wrongSettings(view: ClusterView, problems: readonly Problem[]): Description {
  // Where every peer has the same wrong idea of one node, it is that node that has changed.
  const byReceiver = groupBy(problems, ({ leg }) => leg.to);
  const hasChanged = ({ leg }: Problem): boolean => {
    const holders = byReceiver.get(leg.to) ?? [];
    return (
      leg.isOperators &&
      !leg.entry &&
      holders.some((other) => other.leg.from !== leg.from) &&
      holders.every((other) => other.leg.chosen && other.leg.chosen.publicKey === leg.chosen?.publicKey)
    );
  };
  const nodes = namesOf(problems.map((problem) => (hasChanged(problem) ? problem.leg.to : problem.at)));
  const devices = listOf(distinct(problems.map(({ leg }) => leg.device)));
  return {
    seenIn: { node: ['wireguardPeers', 'wireguardDevices'], cluster: ['nodes'] },
    nodes,
    summary: `A key, endpoint or allowed range of the WireGuard device ${devices} does not fit on ${listOf(nodes)}.`,
    evidence: [...new Map(problems.map(({ at, text }) => [text, { node: at.node.name, text }])).values()],
    fix: [
      ...onNodes(
        { purpose: 'now', title: 'Correct the peer', disruption: 'None.' },
        problems.flatMap(({ repair }) => repair ?? []),
      ),
      ...keep(view, problems),
    ],
  };
}

function noHandshake(legs: readonly Leg[]): Description {
  const nodes = fewestNodes(legs);
  const entries = legs.map(({ entry, chosen }) => entry ?? chosen);
  const ports = listOf(distinct(legs.map(({ port }, index) => port ?? entries[index]?.endpoint?.port)).map(String));
  const evidence = legs.slice(0, MOST_DETAILS).map(({ from, to, device }, index) => {
    const { endpoint, publicKey } = entries[index] ?? {};
    return {
      node: from.node.name,
      text: `${device} on ${from.node.name} gets no answer from ${to.node.name} (${publicKey}, ${endpoint ? `at ${hostPort(endpoint)}` : 'no endpoint'}).`,
    };
  });
  const work = legs.map(({ from, device }) => ({ node: from.node.name, commands: [sh`wg show ${device}`] }));
  return {
    nodes,
    summary: `WireGuard's handshakes fail with ${listOf(nodes)}: UDP port ${ports} is blocked, or a pre-shared key differs.`,
    evidence: [
      {
        text: `Keys and allowed ranges fit, and traffic is waiting: ${pathsText(legs)}.`,
        clears: { nodes: namesOf(endsOf(legs)), by: ['wireguardPeers'] },
      },
      ...evidence,
    ],
    toConfirm: `Watch for UDP port ${ports} on both nodes with tcpdump. If it arrives, compare their pre-shared keys.`,
    fix: [
      elsewhere({
        purpose: 'now',
        title: `Admit UDP port ${ports} between ${listOf(nodes)} and the other nodes, in the security group or firewall between them`,
        disruption: opensFirewall('WireGuard'),
      }),
      ...onNodes(
        {
          purpose: 'investigate',
          title: 'Watch the handshakes',
          disruption: 'None.',
          verify: 'The latest handshake is under two minutes old.',
        },
        work,
      ),
    ],
  };
}

/** A session lasts three minutes, so in the first of them only a host probe through the VPN shows that it is dead. */
function isSilent(view: ClusterView, leg: Leg): boolean {
  const isDead = [leg, reversed(leg)].every((pair) => reachesEndpoint(view, 'host', pair) === false);
  return handshakeOf(leg) === 'stale' || (leg.isOperators && isDead);
}

/** A handshake cannot be expected where the hosts do not meet, which is another rule's finding. */
function shouldShakeHands(view: ClusterView, leg: Leg): boolean {
  const directions = [leg, reversed(leg)];
  if (!leg.isOperators)
    return (
      hostsConnect(view, leg) !== false && !directions.some((pair) => reachesEndpoint(view, 'host', pair) === false)
    );
  const outer = directions.flatMap((pair) =>
    resultsOf(view, 'host', pair).filter(({ address }) => address && address !== pair.to.endpoint),
  );
  return outer.length === 0 || outer.some(({ ok }) => ok);
}

export const wireguardPeerBroken: Rule = {
  id: 'wireguard-peer-broken',
  title: 'A WireGuard peer does not fit',
  group: 'overlay',
  firesWhen:
    "Pod traffic fails through the CNI's WireGuard device or the operator's own, and a key, endpoint, handshake or allowed range does not fit.",
  lookAlikes: [
    'A handshake under three minutes old, or an older one on an idle peer.',
    'An endpoint that has roamed, and spokes that reach each other through a hub.',
  ],
  remedy:
    "Correct the peer with wg set, and keep it by restarting the CNI's agent or in the device's configuration. With no handshake, admit its UDP port.",
  needs: { node: ['wireguardPeers'] },
  uses: { node: ['wireguardDevices'] },
  causedByUpgradeOf: ['cni'],
  check({ view, unexplained }) {
    const breaks = breaksIn(view, unexplained).filter(
      (cut) => (cut.from.node.has('wireguardPeers') || cut.to.node.has('wireguardPeers')) && isDeadBothWays(view, cut),
    );
    const both = breaks
      .slice(0, MOST_LEGS / 2)
      .flatMap((cut) => [...legOf(view, cut, cut), ...legOf(view, cut, reversed(cut))]);
    const byPath = groupBy(distinct(both.map((leg) => problemOf(view, leg))), ({ leg }) => leg.cut);
    const problems = [...byPath.values()].flatMap((own) =>
      own.filter(({ isWeak }) => !isWeak || (own.every((other) => other.isWeak) && own.length > 1)),
    );
    const named = new Set(problems.map(({ leg }) => leg.cut));
    const silent = both.filter((leg) => !named.has(leg.cut) && isSilent(view, leg) && shouldShakeHands(view, leg));
    const unread = failuresOf(breaks.slice(MOST_LEGS / 2));
    return [
      ...caseOf(
        problems.map((problem) => ({ ...problem, explains: problem.leg.cut.explains })),
        (found) => ({ ...wrongSettings(view, found), alsoExplains: unread }),
      ),
      ...caseOf(
        silent.map((leg) => ({ ...leg, explains: leg.cut.explains })),
        (legs) => ({ ...noHandshake(legs), alsoExplains: problems.length > 0 ? [] : unread }),
      ),
    ];
  },
};
