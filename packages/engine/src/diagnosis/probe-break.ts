// Where a failing probe's packet is lost. The tables answer first. Where they show no drop, the finding does.
import type { Finding, Path } from '../finding.ts';
import type { Direction, Hop, Stage, Walk } from '../walk/index.ts';

export interface Break {
  /**
   * table: an entry drops it. step: the finding's fault is at this step, though no entry shows a drop.
   * node: the fault is on this node, at no step that is known. network: between two nodes.
   * onwards: at the last step that can be followed, or beyond it.
   */
  where: 'table' | 'step' | 'node' | 'network' | 'onwards';
  /** Its index among the hops; for a node, that of the last hop there. Null if the walk does not get that far. */
  hop: number | null;
  direction: Direction;
  /** Absent in the network. */
  node?: string;
}

/**
 * Where a rule's fault loses packets when no table shows it. `inbound` is the network on the way to a node at fault, so
 * what that node sends arrives, and the reply is lost. A rule that is left out marks its node.
 */
export const LOST_AT: Readonly<Record<string, Stage | 'inbound'>> = {
  'endpoint-unreachable': 'inbound',
  'endpoint-wrong-interface': 'inbound',
  'one-way-block': 'inbound',
  'tunnel-blocked': 'inbound',
  'direct-route-dropped': 'fabric',
  'high-latency': 'fabric',
  'packet-loss': 'fabric',
  'mtu-mismatch': 'fabric',
  'probes-filtered': 'fabric',
  'underlay-down': 'fabric',
  'unexplained-loss': 'fabric',
  'checksum-offload': 'encapsulate',
  'masquerade-missing': 'firewall',
};

function isInNetwork({ rule }: Finding): boolean {
  return LOST_AT[rule] === 'fabric' || LOST_AT[rule] === 'inbound';
}

function breakAt(hops: readonly Hop[], hop: number, where: Break['where']): Break | undefined {
  const found = hops[hop];
  return found && { where, hop, direction: found.direction, node: found.node };
}

function inNetwork({ hops }: Walk, { rule, nodes }: Finding): Break | undefined {
  const crossings = hops.flatMap(({ stage }, index) => (stage === 'fabric' ? [index] : []));
  const inbound = crossings.find((index) => LOST_AT[rule] === 'inbound' && nodes.includes(hops[index + 1]?.node ?? ''));
  return breakAt(hops, inbound ?? crossings[0] ?? -1, 'network');
}

/** A node at fault that hands a packet to the network, where the walk then loses it, has taken the wrong route. */
function astray({ hops, completed }: Walk, { nodes }: Finding): Break | undefined {
  if (completed || hops.at(-1)?.stage !== 'fabric') return undefined;
  const hop = hops.findLastIndex(({ stage }) => stage === 'route');
  return nodes.includes(hops[hop]?.node ?? '') ? breakAt(hops, hop, 'step') : undefined;
}

/** On the first node at fault that the packet meets. */
function onNode({ hops }: Walk, { rule, nodes }: Finding): Break | undefined {
  const first = hops.find(({ node }) => nodes.includes(node ?? ''));
  if (!first) return undefined;
  const isThere = ({ node, direction }: Hop): boolean => node === first.node && direction === first.direction;
  const step = hops.findLastIndex((hop) => isThere(hop) && hop.stage === LOST_AT[rule]);
  return breakAt(hops, step, 'step') ?? breakAt(hops, hops.findLastIndex(isThere), 'node');
}

/** Pasted output often holds too little for a walk, and its finding still says which end is at fault. */
function byEnds({ from, to }: Path, finding: Finding): Break | undefined {
  const { rule, nodes } = finding;
  if (isInNetwork(finding)) {
    if (to === from) return undefined;
    const isReply = LOST_AT[rule] === 'inbound' && to !== undefined && nodes.includes(from) && !nodes.includes(to);
    return { where: 'network', hop: null, direction: isReply ? 'reply' : 'request' };
  }
  const node = [from, to].find((end) => nodes.includes(end ?? ''));
  return node === undefined ? undefined : { where: 'node', hop: null, direction: 'request', node };
}

export function droppedBy({ hops }: Walk): Break | undefined {
  return breakAt(
    hops,
    hops.findIndex(({ verdict }) => verdict === 'dropped'),
    'table',
  );
}

/** Without a finding, only a table's drop is a break: the network is never blamed by default. */
export function findBreak(path: Path, walked: Walk | undefined, finding: Finding | undefined): Break | undefined {
  const dropped = walked && droppedBy(walked);
  if (dropped || !finding) return dropped;
  if (!walked) return byEnds(path, finding);
  const onWalk = isInNetwork(finding)
    ? inNetwork(walked, finding)
    : (astray(walked, finding) ?? onNode(walked, finding));
  const { hops, completed } = walked;
  return onWalk ?? byEnds(path, finding) ?? (completed ? undefined : breakAt(hops, hops.length - 1, 'onwards'));
}

export function placeInNetwork(path: Path, hops: readonly Hop[], hop: number | null): string {
  const [from, to] = hop === null ? [path.from, path.to] : [hops[hop - 1]?.node, hops[hop + 1]?.node];
  if (from === undefined) return `before it reaches ${to}`;
  return to === undefined ? `after it leaves ${from}` : `between ${from} and ${to}`;
}

/** For a break that no table shows. */
export function describeBreak(
  path: Path,
  hops: readonly Hop[],
  { where, hop, direction, node }: Break,
  cause: string,
): string {
  if (where === 'onwards')
    return `The ${direction} is lost at the marked step or beyond it, where podpath cannot follow it. ${cause}`;
  if (where === 'step') return `The ${direction} goes wrong on ${node}. ${cause}`;
  const unseen =
    hop === null
      ? 'The facts do not say enough to follow this packet'
      : 'No table that podpath can see drops this packet';
  if (where === 'node') return `${unseen}, but the fault is on ${node}. ${cause}`;
  const hasDoubt = hop !== null && hops.some((step) => step.node !== undefined && step.verdict === 'unknown');
  const doubt = hasDoubt ? ', or at a step that could not be judged' : '';
  return `${unseen}, yet its probe fails: it is lost ${placeInNetwork(path, hops, hop)}${doubt}.`;
}
