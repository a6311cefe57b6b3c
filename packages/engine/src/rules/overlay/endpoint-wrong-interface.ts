import {
  type Attachment,
  cniOf,
  deviceHolding,
  type InterfaceChoice,
  isContainerBridge,
  knownDevice,
  type LocalAddress,
  localAddresses,
} from '../../cni/index.ts';
import { investigate } from '../../fixes/index.ts';
import { type ClusterView, distinct, familyOf, groupBy, listOf, memoize } from '../../view/index.ts';
import type { Rule } from '../rule.ts';
import { namesOf } from './shared/breaks.ts';
import { causeOf, type Description, type Flaw } from './shared/flaws.ts';
import { subject } from './shared/wording.ts';

interface WrongAddress extends Flaw {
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

function sharedAddress(at: Attachment, sharers: readonly Attachment[]): WrongAddress | undefined {
  if (sharers.length < 2) return undefined;
  // Where the others have copied this node's address, it is theirs that is wrong.
  if (isInternalIp(at) && !sharers.some((other) => other !== at && isInternalIp(other))) return undefined;
  const why = `${sharers.length} nodes share`;
  // An unpublished address may only be our guess, from a default route that all share.
  return { at, why, hurts: () => true, needsFailure: !at.published, isGuess: !at.published };
}

function floatingAddress(view: ClusterView, at: Attachment, endpoint: string): WrongAddress | undefined {
  const entries = at.node.entries('addresses');
  if (!entries || !at.published || at.overwritten || isInternalIp(at)) return undefined;
  const own = entries.find(({ address }) => address === endpoint);
  if (!own) {
    const holder = holdersOf(view).get(endpoint)?.[0]?.node;
    return holder
      ? { at, why: `is a floating address that ${holder} now holds`, hurts: () => true, needsFailure: true }
      : undefined;
  }
  const isAlias = own.secondary || own.prefixLength === (at.family === 4 ? 32 : 128);
  const besideOwn = entries.some(
    ({ device, address }) => device === own.device && at.node.kube?.internalIps.includes(address),
  );
  const why = `is a second address of ${own.device}, and looks like a floating one`;
  return isAlias && besideOwn ? { at, why, hurts: () => true, needsFailure: true } : undefined;
}

function wrongAddresses(view: ClusterView): WrongAddress[] {
  const cni = cniOf(view);
  const advertising = cni.attachments.filter(
    ({ node, endpoint, mode }) => endpoint && !node.settling && node.kube?.ready !== false && mode !== 'external',
  );
  const byEndpoint = groupBy(advertising, ({ endpoint }) => endpoint);
  return advertising.flatMap((at) => {
    const { endpoint = '', family, node } = at;
    const device = deviceHolding(node, endpoint);
    if (device && isHostOnly(device))
      return {
        at,
        why: `belongs to ${device}, a device that other nodes cannot reach`,
        hurts: () => true,
        needsFailure: !at.published,
        isGuess: !at.published,
      };
    return (
      sharedAddress(at, byEndpoint.get(endpoint)?.filter((other) => other.family === family) ?? []) ??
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

function describe(view: ClusterView, flaws: readonly WrongAddress[]): Description {
  const nodes = namesOf(flaws.map(({ at }) => at));
  const choices = flaws.map(({ at }) => rightInterface(view, at));
  const right = distinct(choices.map(({ device }) => device));
  const evidence = flaws.map(({ at, why }, index) => {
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
  const addresses = listOf(distinct(flaws.map(({ at }) => at.endpoint)));
  return {
    summary: `${subject(nodes, 'advertises', 'advertise')} the wrong local address, ${addresses}, for pod traffic${right.length > 0 ? `; the right interface is ${listOf(right)}` : ''}.`,
    evidence,
    ...(flaws.every(({ isGuess }) => isGuess) && {
      toConfirm: "The CNI's annotations on the Node objects show the address that it really uses.",
    }),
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
  needs: { node: ['addresses'], cluster: ['nodes'] },
  causedByUpgradeOf: ['cni', 'os', 'runtime'],
  check: (context) => causeOf(context, wrongAddresses(context.view), (flaws) => describe(context.view, flaws)),
};
