import {
  type Attachment,
  byLayout,
  cniOf,
  deviceHolding,
  type InterfaceChoice,
  isContainerBridge,
  knownDevice,
  type LocalAddress,
  localAddresses,
} from '../../cni/index.ts';
import { investigate } from '../../fixes/index.ts';
import { type ClusterView, distinct, familyOf, groupBy, listOf, memoize, noted } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { namesOf } from './shared/breaks.ts';
import { clueAt, type OverlayClue } from './shared/harm.ts';
import { subject } from './shared/wording.ts';

interface WrongAddress extends OverlayClue {
  /** Completes "it advertises ADDRESS, which …". */
  why: string;
}

function isHostOnly(device: string): boolean {
  return isContainerBridge(device) || knownDevice(device) !== undefined;
}

const holdersOf = memoize((view: ClusterView) => {
  const held = view.nodes.flatMap((node) => localAddresses(node).map(({ address }) => ({ address, node: node.name })));
  return groupBy(held, ({ address }) => address);
});

const isInternalIp = ({ node, endpoint }: Attachment): boolean =>
  node.kube?.internalIps.includes(endpoint ?? '') === true;

/** An address that the CNI has not published is only our guess, and counts only if probes fail. */
function unusableAddress(view: ClusterView, at: Attachment, why: string): WrongAddress | undefined {
  const clue = clueAt(view, at, { hurts: () => true, needsFailure: !at.published });
  if (at.published) return { ...clue, why };
  const doubt = "The CNI's annotations on the Node objects show the address that it really uses.";
  return clue.explains.length > 0 ? { ...clue, why, doubt } : undefined;
}

function sharedAddress(view: ClusterView, at: Attachment, sharers: readonly Attachment[]): WrongAddress | undefined {
  if (sharers.length < 2) return undefined;
  // Where the others have copied this node's address, it is theirs that is wrong.
  if (isInternalIp(at) && !sharers.some((other) => other !== at && isInternalIp(other))) return undefined;
  return unusableAddress(view, at, `${sharers.length} nodes share`);
}

function floatingAddress(view: ClusterView, at: Attachment, endpoint: string): WrongAddress | undefined {
  const entries = at.node.entries('addresses');
  if (!entries || !at.published || at.overwritten || isInternalIp(at)) return undefined;
  const own = entries.find(({ address }) => address === endpoint);
  const floating = (why: string): WrongAddress => ({
    ...clueAt(view, at, { hurts: () => true, needsFailure: true }),
    why,
  });
  if (!own) {
    const holder = holdersOf(view).get(endpoint)?.[0]?.node;
    return holder ? floating(`is a floating address that ${holder} now holds`) : undefined;
  }
  const isAlias = own.secondary || own.prefixLength === (at.family === 4 ? 32 : 128);
  const besideOwn = entries.some(
    ({ device, address }) => device === own.device && at.node.kube?.internalIps.includes(address),
  );
  const why = `is a second address of ${own.device}, and looks like a floating one`;
  const doubt = `A tool such as kube-vip or keepalived manages ${endpoint}, and peers reach the node's own address.`;
  return isAlias && besideOwn ? { ...floating(why), doubt } : undefined;
}

const sharedEndpoints = byLayout(({ attachments }) => {
  const byEndpoint = groupBy(attachments, ({ endpoint }) => endpoint);
  return new Set([...byEndpoint].flatMap(([endpoint, sharers]) => (sharers.length > 1 ? [endpoint] : [])));
});

/** Nothing is wrong with such an address, unless another node has it too. */
const isPlain = noted((at: Attachment) => isInternalIp(at) && !isHostOnly(deviceHolding(at.node, at.endpoint) ?? ''));

function wrongAddresses(view: ClusterView): WrongAddress[] {
  const cni = cniOf(view);
  const shared = sharedEndpoints(cni);
  const advertising = cni.attachments
    .filter((at) => !isPlain(at) || (shared.size > 0 && shared.has(at.endpoint)))
    .filter(
      ({ node, endpoint, mode }) => endpoint && !node.settling && node.kube?.ready !== false && mode !== 'external',
    );
  const byEndpoint = groupBy(advertising, ({ endpoint }) => endpoint);
  return advertising.flatMap((at) => {
    const { endpoint = '', family, node } = at;
    const device = deviceHolding(node, endpoint);
    if (device && isHostOnly(device)) {
      return unusableAddress(view, at, `belongs to ${device}, a device that other nodes cannot reach`) ?? [];
    }
    return (
      sharedAddress(view, at, byEndpoint.get(endpoint)?.filter((other) => other.family === family) ?? []) ??
      floatingAddress(view, at, endpoint) ??
      []
    );
  });
}

/** Its InternalIP if that is its own, else another address that no other node holds. */
function rightInterface(view: ClusterView, at: Attachment): InterfaceChoice {
  const isCandidate = (address: string): boolean =>
    address !== at.endpoint && familyOf(address) === at.family && (holdersOf(view).get(address)?.length ?? 0) < 2;
  const usable = localAddresses(at.node).filter(
    ({ address, device }) => isCandidate(address) && !isHostOnly(device) && device !== at.tunnel?.device,
  );
  const internal = at.node.kube?.internalIps.find(isCandidate);
  const onOtherDevice = ({ device }: LocalAddress): boolean => device !== deviceHolding(at.node, at.endpoint);
  const local = usable.find(({ address }) => address === internal) ?? usable.find(onOtherDevice) ?? usable[0];
  return { at, device: local?.device, address: local?.address ?? internal };
}

function describe(view: ClusterView, wrong: readonly WrongAddress[]): Description {
  const nodes = namesOf(wrong.map(({ at }) => at));
  const choices = wrong.map(({ at }) => rightInterface(view, at));
  const right = distinct(choices.map(({ device }) => device));
  const evidence = wrong.map(({ at, why }, index) => {
    const [device, choice] = [deviceHolding(at.node, at.endpoint), choices[index]];
    const better = choice?.address
      ? ` Its own address is ${choice.address}${choice.device ? ` on ${choice.device}` : ''}.`
      : '';
    return {
      node: at.node.name,
      text: `${at.node.name} advertises ${at.endpoint}${device ? ` (${device})` : ''}, which ${why}.${better}`,
    };
  });
  const unknown = namesOf(choices.filter(({ device }) => device === undefined).map(({ at }) => at));
  const addresses = listOf(distinct(wrong.map(({ at }) => at.endpoint)));
  return {
    summary: `${subject(nodes, 'advertises', 'advertise')} the wrong local address, ${addresses}, for pod traffic${right.length > 0 ? `; the right interface is ${listOf(right)}` : ''}.`,
    evidence,
    seenIn: { node: ['addresses'], cluster: ['nodes'] },
    fix: [
      ...cniOf(view).fixes.useInterface(choices, 'now'),
      ...investigate(
        'Find the interface that the nodes share, to name it to the CNI',
        unknown,
        ['ip -brief addr'],
        'It has a different address on each node.',
      ),
    ],
  };
}

export const endpointWrongInterface: Rule = {
  id: 'endpoint-wrong-interface',
  title: 'The CNI picked the wrong interface',
  group: 'overlay',
  firesWhen:
    'The address that a node advertises is shared by several nodes, belongs to a container bridge, or is a floating one.',
  lookAlikes: [
    'docker0, or a NAT interface, with one address on every node, so long as the CNI does not use it.',
    'An advertised address that is not local because it was set by hand, for NAT.',
  ],
  remedy:
    "Name the interface in the CNI's own setting: --iface or --flannel-iface for flannel, IP_AUTODETECTION_METHOD or nodeAddressAutodetectionV4 for Calico.",
  needs: {},
  uses: { node: ['addresses'], cluster: ['nodes'] },
  causedByUpgradeOf: ['cni', 'os', 'runtime'],
  check: ({ view }) => caseOf(wrongAddresses(view), (wrong) => describe(view, wrong)),
};
