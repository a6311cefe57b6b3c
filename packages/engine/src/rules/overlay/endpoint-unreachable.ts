import {
  type Attachment,
  cniOf,
  deviceHolding,
  isContainerBridge,
  isOnLink,
  type Move,
  primaryAddress,
  travelsBare,
  tunnelTitle,
  wireProtocol,
} from '../../cni/index.ts';
import type { Confidence, Evidence, FixStep } from '../../finding.ts';
import {
  type ClusterView,
  commonest,
  compareText,
  contains,
  familyOf,
  groupBy,
  isPrivate,
  isPublic,
  listOf,
} from '../../view/index.ts';
import type { Clue, Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import {
  type Break,
  breaksIn,
  breaksWithin,
  hostsConnect,
  isDeadBothWays,
  namesOf,
  type Pair,
  reachesEndpoint,
  resultsOf,
  reversed,
} from './shared/breaks.ts';
import { MOST_DETAILS, subject } from './shared/wording.ts';

/** One sender that cannot reach one receiver's endpoint. */
interface Miss extends Pair, Clue {
  confidence: Confidence;
  /** Another address of the receiver that the sender does reach, and by which probe. */
  reached?: { address: string; byTunnel: boolean };
}

interface Stranded extends Move {
  misses: Miss[];
  /** The address is only where its reports come from. */
  guessed: boolean;
}

const SUREST_FIRST: readonly Confidence[] = ['confirmed', 'likely', 'possible'];

function otherAddressReached(view: ClusterView, pair: Pair, endpoint: string): Miss['reached'] {
  const results = [...resultsOf(view, 'tunnel', pair), ...resultsOf(view, 'host', pair)];
  const found = results.find(
    ({ ok, address }) => ok && address && address !== endpoint && familyOf(address) === familyOf(endpoint),
  );
  return found?.address === undefined ? undefined : { address: found.address, byTunnel: found.kind === 'tunnel' };
}

function externalAddress({ node, endpoint = '' }: Attachment): string | undefined {
  return node.kube?.externalIps.find((address) => address !== endpoint && familyOf(address) === familyOf(endpoint));
}

/** One private network, such as a VPC, rarely spans more than a /16. */
function isSameNetwork({ endpoint: own = '' }: Attachment, address: string): boolean {
  return contains(`${own}/${familyOf(own) === 4 ? 16 : 48}`, address);
}

/** A private address for which the sender has nothing better than its default route. */
function isForeign({ node }: Attachment, address: string): boolean {
  const hasRoute = node
    .routesTo(address)
    ?.some(({ destination, device }) => !destination.endsWith('/0') && !isContainerBridge(device));
  return isPrivate(address) && !hasRoute && !isOnLink(node, address);
}

/** How sure the addresses alone make it that the sender is outside the receiver's private network. */
function judgeAddresses({ from, to }: Pair, endpoint: string): Confidence | undefined {
  if (!isForeign(from, endpoint)) return undefined;
  // The addresses that people mask are the public ones.
  if (from.endpoint === undefined) return from.node.kube?.masked ? 'possible' : undefined;
  if (isPublic(from.endpoint)) return 'likely';
  return !isSameNetwork(from, endpoint) && (externalAddress(to) || to.node.kube?.masked) ? 'possible' : undefined;
}

/** What it advertises is none of its addresses: an old lease, or a mistyped annotation. */
function isDisowned({ node, endpoint = '', published, overwritten }: Attachment): boolean {
  const listed = [...(node.kube?.internalIps ?? []), ...(node.kube?.externalIps ?? [])];
  const complete = !node.kube?.masked && (node.has('addresses') || overwritten === true);
  return published && complete && !listed.includes(endpoint) && !deviceHolding(node, endpoint);
}

/** The endpoint does not answer, and nor does any other address. */
function judgeSilence(view: ClusterView, pair: Pair, endpoint: string): Confidence | undefined {
  const { from, to } = pair;
  if (hostsConnect(view, pair)) {
    // It calls out and cannot be called, as from behind NAT. Within one network, that is a firewall.
    const [source, sendersSource] = [to, from].map(({ node }) => node.source?.remoteAddress ?? '');
    const isElsewhere = !isSameNetwork(from, endpoint) || (isPublic(source ?? '') && source !== sendersSource);
    return isForeign(from, endpoint) && isElsewhere ? 'likely' : undefined;
  }
  // Where a public address was tried too, another address is no cure.
  const triedPublic = [pair, reversed(pair)].some((one) =>
    resultsOf(view, 'host', one).some(({ address = '' }) => isPublic(address)),
  );
  return triedPublic ? undefined : judgeAddresses(pair, endpoint);
}

function judge(view: ClusterView, pair: Pair): Pick<Miss, 'confidence' | 'reached'> | undefined {
  const { from, to } = pair;
  const { endpoint } = to;
  if (endpoint === undefined || from.mode === 'external' || travelsBare(cniOf(view), from, to)) return undefined;
  const [host, tunnel] = [reachesEndpoint(view, 'host', pair), reachesEndpoint(view, 'tunnel', pair)];
  if (host || tunnel) return undefined;
  const reached = otherAddressReached(view, pair, endpoint);
  if (reached && (host === false || (tunnel === false && reached.byTunnel)))
    return { confidence: 'confirmed', reached };
  const sharesOtherLink = reached && isForeign(from, endpoint) && isOnLink(from.node, reached.address);
  if (sharesOtherLink || (isDisowned(to) && (reached || isPrivate(endpoint)))) return { confidence: 'likely', reached };
  const confidence = host === false ? judgeSilence(view, pair, endpoint) : judgeAddresses(pair, endpoint);
  return confidence && { confidence, reached };
}

function missesIn(view: ClusterView, breaks: readonly Break[]): Miss[] {
  return breaks
    .filter((cut) => isDeadBothWays(view, cut))
    .flatMap((cut) =>
      [cut, reversed(cut)].flatMap(({ from, to }): Miss[] => {
        const verdict = judge(view, { from, to });
        return verdict ? [{ from, to, node: to.node.name, explains: cut.explains, ...verdict }] : [];
      }),
    );
}

function strandedNodes(misses: readonly Miss[]): Stranded[] {
  return [...groupBy(misses, (miss) => miss.to)].map(([at, own]) => {
    const reached = own.flatMap((miss) => miss.reached ?? []);
    const proven = commonest(reached.filter(({ byTunnel }) => byTunnel).map(({ address }) => address));
    const known =
      proven ??
      commonest(reached.map(({ address }) => address)) ??
      (isDisowned(at) && !at.overwritten ? primaryAddress(at.node, at.family) : externalAddress(at));
    const source = at.node.source?.remoteAddress;
    const guess = source && isPublic(source) && familyOf(source) === familyOf(at.endpoint ?? '') ? source : undefined;
    return { at, misses: own, address: known ?? guess, guessed: known === undefined };
  });
}

function evidenceOf({ at, misses, address, guessed }: Stranded): Evidence {
  const senders = listOf(namesOf(misses.map(({ from }) => from)));
  const reached = misses.map((miss) => miss.reached).find((other) => other?.address === address);
  const start = `${at.node.name} ${at.published ? 'advertises' : 'has'} ${at.endpoint} as its tunnel address`;
  const kind = at.tunnel ? tunnelTitle(at.tunnel) : 'The tunnel';
  if (reached && misses.some((miss) => miss.confidence === 'confirmed')) {
    const proof = reached.byTunnel
      ? `${kind} does not arrive there, and does at`
      : 'Nothing answers there, but the host does at';
    return { node: at.node.name, text: `${start}. From ${senders}: ${proof} ${address}.` };
  }
  const where = isDisowned(at) ? 'which is none of its addresses' : `a private address on no network of ${senders}`;
  const other = guessed ? `Its reports come from ${address}.` : `It also has ${address}.`;
  return { node: at.node.name, text: `${start}, ${where}. ${address ? other : 'No other address of it is known.'}` };
}

function describe(view: ClusterView, misses: readonly Miss[]): Description {
  const stranded = strandedNodes(misses).sort((a, b) => compareText(a.at.node.name, b.at.node.name));
  const nodes = namesOf(stranded.map(({ at }) => at));
  const surest = SUREST_FIRST.find((level) => misses.some((miss) => miss.confidence === level)) ?? 'possible';
  const tunnel = stranded[0]?.at.tunnel;
  const exposed = tunnel && tunnel.kind !== 'wireguard' && stranded.some(({ address }) => isPublic(address ?? ''));
  const warning = exposed
    ? [
        {
          text: `${tunnelTitle(tunnel)} over public addresses is unencrypted. Admit ${wireProtocol(tunnel)} from the other nodes only, or use WireGuard.`,
        },
      ]
    : [];
  const withPrice = (step: FixStep): FixStep =>
    exposed &&
    step.purpose === 'now' &&
    !step.alternative &&
    !/encrypt|WireGuard/.test(`${step.title} ${step.disruption}`)
      ? { ...step, disruption: `${step.disruption} Pod traffic then crosses the public network unencrypted.` }
      : step;
  const addresses = listOf(stranded.map(({ at }) => at.endpoint ?? ''));
  const senders = listOf(namesOf(misses.map(({ from }) => from)));
  return {
    seenIn: { probes: ['host', 'tunnel'] },
    confidence: surest === 'possible' ? surest : 'likely',
    nodes,
    summary: `${subject(nodes, 'advertises a tunnel address', 'advertise tunnel addresses')} (${addresses}) that ${senders} cannot reach.`,
    evidence: [...stranded.slice(0, MOST_DETAILS).map(evidenceOf), ...warning],
    ...(surest !== 'confirmed' && {
      toConfirm: `From ${senders}, connect to ${addresses}, and then to the same node's public address. Only the second should answer.`,
    }),
    fix: cniOf(view).fixes.advertise(stranded).map(withPrice),
  };
}

export const endpointUnreachable: Rule = {
  id: 'endpoint-unreachable',
  title: 'A tunnel address is out of reach',
  group: 'overlay',
  firesWhen:
    "Pod traffic fails, and the address that a node advertises for its tunnel is out of some peers' reach: it is behind NAT, or on another network.",
  lookAlikes: [
    'Private tunnel addresses where nodes share a network or a VPN, even if they also have external addresses.',
    'A host that answers at its tunnel address while the tunnel is lost: that is tunnel-blocked.',
  ],
  remedy:
    "Advertise a reachable address: k3s's --flannel-external-ip, or flannel's public-ip-overwrite annotation and a restart. Use WireGuard across public networks.",
  needs: {},
  uses: { cluster: ['nodes'] },
  causedByUpgradeOf: ['cni', 'kubelet'],
  check({ view, unexplained, hidden }) {
    // Behind another fault, only a failing probe between the hosts proves this one too.
    const proven = missesIn(view, breaksWithin(view, hidden)).filter(
      (miss) => miss.confidence === 'confirmed' && reachesEndpoint(view, 'host', miss) === false,
    );
    return caseOf([...missesIn(view, breaksIn(view, unexplained)), ...proven], (misses) => describe(view, misses));
  },
};
