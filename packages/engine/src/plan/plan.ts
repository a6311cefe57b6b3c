// Up to 17 nodes probe each other in a full mesh. Above that each probes 16 peers, so cost grows with N, not N².
import { type PlannedPeer, type ProbePlan, type ProbeResult, shortHash } from '@podpath/snapshot/wire';
import { groupBy, memoize } from '../view/index.ts';
import { type Member, type Roster, ringPosition } from './roster.ts';

export const MOST_PEERS = 16;
const RING_OFFSETS = [1, -1, 2, -2];
const MOST_OTHER_GROUPS = 4;
/** Slow, since every rotation sends each node a new plan. */
export const ROTATION_MS = 15 * 60_000;

export type Plan = Omit<ProbePlan, 'key'>;

interface Ring {
  indexOf: Map<string, number>;
  groups: Member[][];
  plans: Map<string, { epoch: number; plan: Plan }>;
}

const ringOf = memoize(
  ({ members }: Roster): Ring => ({
    indexOf: new Map(members.map((member, index) => [member.peer.node, index])),
    groups: [...groupBy(members, (member) => member.group).values()],
    plans: new Map(),
  }),
);

/** The index of the first member at or after a position, wrapping around. */
function successor(members: readonly Member[], position: number): number {
  let [low, high] = [0, members.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((members[middle]?.position ?? 0) < position) low = middle + 1;
    else high = middle;
  }
  return low % members.length;
}

/** The nearest member of each of the next few groups, so that the cluster as a whole crosses every boundary. */
function otherGroups(groups: readonly Member[][], self: Member): (Member | undefined)[] {
  const own = groups.findIndex(([first]) => first?.group === self.group);
  return Array.from({ length: Math.min(MOST_OTHER_GROUPS, groups.length - 1) }, (_, step) => {
    const group = groups[(own + step + 1) % groups.length] ?? [];
    return group[successor(group, self.position)];
  });
}

function peersOf(roster: Roster, index: number, self: Member, epoch: number): PlannedPeer[] {
  const { members } = roster;
  if (members.length <= MOST_PEERS + 1) return members.filter((member) => member !== self).map(({ peer }) => peer);

  const { indexOf, groups } = ringOf(roster);
  const chosen = new Map<Member, PlannedPeer>();
  function choose(member: Member | undefined, rotating?: true): void {
    if (!member || member === self || chosen.has(member) || chosen.size >= MOST_PEERS) return;
    chosen.set(member, rotating ? { ...member.peer, rotating } : member.peer);
  }
  for (const offset of RING_OFFSETS) choose(members.at((index + offset) % members.length));
  for (const member of otherGroups(groups, self)) choose(member);
  for (const name of self.failing ?? []) choose(members[indexOf.get(name) ?? index], true);
  const start = successor(members, ringPosition(`${self.peer.node} ${epoch}`));
  for (let step = 0; chosen.size < MOST_PEERS; step++) choose(members[(start + step) % members.length], true);
  return [...chosen.values()];
}

/** A node that fails with this many others is the broken end of those paths. */
const WITNESSES = 3;

/** Whether a failure is no news: its peer fails in that way already, either with this node or as the one broken end. */
export function isKnownToFail(roster: Roster, node: string, { kind, to }: Pick<ProbeResult, 'kind' | 'to'>): boolean {
  const memberOf = (name: string): Member | undefined => roster.members[ringOf(roster).indexOf.get(name) ?? -1];
  if (to === undefined) return false;
  const own = memberOf(node)?.failing ?? [];
  const { failing = [], failingKinds = [] } = memberOf(to) ?? {};
  return failingKinds.includes(kind) && (own.includes(to) || (failing.length >= WITNESSES && own.length < WITNESSES));
}

/** A node that the roster lacks has no peers until the evaluation of its first report. */
export function planFor(roster: Roster, node: string, now: number): Plan {
  const { indexOf, plans } = ringOf(roster);
  const index = indexOf.get(node) ?? -1;
  const self = roster.members[index];
  // Each node rotates at its own moment, so that plans are not all sent at once.
  const epoch = Math.floor((now + (self?.position ?? 0)) / ROTATION_MS);
  const known = plans.get(node);
  if (known?.epoch === epoch) return known.plan;

  const content = {
    peers: self ? peersOf(roster, index, self, epoch) : [],
    tunnel: self?.peer.tunnel && { sourceAddress: self.peer.tunnel.address },
    service: roster.service,
    dnsEndpoints: roster.dnsEndpoints,
    dnsEndpointsOnOtherPorts: roster.dnsEndpointsOnOtherPorts,
    survey: self?.survey,
  };
  const plan = { id: shortHash(JSON.stringify(content)), ...content };
  if (self) plans.set(node, { epoch, plan });
  return plan;
}
