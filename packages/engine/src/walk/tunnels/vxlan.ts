import type { FdbEntry, IpFamily, Link } from '@podpath/snapshot/wire';
import { advertisedAddresses, knownDevice } from '../../cni/index.ts';
import { familyOf, type NodeView } from '../../view/index.ts';
import { deviceKind, internalAddress, isDown } from '../devices.ts';
import type { Journey, Next, StepTo, Wrapping } from '../journey.ts';
import { scrubbed } from '../packet.ts';
import { farEnd, ipHeaderSize, unwrap, wrap } from './wrap.ts';

const KERNEL_DEFAULT_PORT = 8472;
/** The FDB entry for every MAC that has none of its own. */
const FLOOD_MAC = '00:00:00:00:00:00';

/** UDP, VXLAN and the inner Ethernet header, besides IP. */
export function vxlanOverhead(endpoint: string): number {
  return ipHeaderSize(endpoint) + 30;
}

function vniOf(node: NodeView, device: string): number | undefined {
  const named = knownDevice(device)?.name.exec(device)?.groups?.vni;
  return node.link(device)?.tunnel?.vni ?? (named === undefined ? undefined : Number(named));
}

function portOf(node: NodeView, device: string): number | undefined {
  const port = node.link(device)?.tunnel?.port;
  return port === 0 ? KERNEL_DEFAULT_PORT : port;
}

function underlayFamily({ name, tunnel }: Pick<Link, 'name' | 'tunnel'>): IpFamily | undefined {
  if (tunnel?.local) return familyOf(tunnel.local);
  return name.includes('-v6.') ? 6 : undefined;
}

type FarSide = Pick<Wrapping, 'recipient' | 'endpoint' | 'mac' | 'fdbEntry'>;

/** Without the neighbour and FDB tables, the CNI is taken to have filled them from the peer's annotations. */
function assumedFarSide(journey: Journey, { node, packet }: StepTo<'transmit'>, device: string): FarSide | undefined {
  const missing = (['neighbours', 'fdb'] as const).filter((fact) => !node.has(fact));
  journey.unknown(
    { node, stage: 'neighbour', packet },
    `The neighbour and FDB entries of ${device} are not known`,
    ...missing,
  );
  const recipient = journey.ownerOf(packet.destination);
  const family = underlayFamily(node.link(device) ?? { name: device }) ?? 4;
  const advertised = recipient && advertisedAddresses(recipient).find((address) => familyOf(address) === family);
  const endpoint = advertised ?? (recipient && internalAddress(recipient, family));
  return recipient && endpoint ? { recipient, endpoint } : undefined;
}

function fdbEntryFor(node: NodeView, device: string, mac: string): FdbEntry | undefined {
  return node.fdbEntriesFor(mac)?.find((entry) => entry.device === device && entry.destination);
}

function farSide(journey: Journey, step: StepTo<'transmit'>, device: string): FarSide | undefined {
  const { node, packet, via } = step;
  const at = { node, stage: 'neighbour', packet } as const;
  const address = via.gateway ?? packet.destination;
  const floods = fdbEntryFor(node, device, FLOOD_MAC) !== undefined;
  const mac = node.neighboursAt(address)?.find((entry) => entry.device === device && entry.state !== 'FAILED')?.mac;
  if (!mac) {
    if (!node.has('neighbours') || floods) return assumedFarSide(journey, step, device);
    return journey.drop(
      at,
      { reason: 'neighbour-missing', device, address },
      `${device} has no neighbour entry for ${address}`,
    );
  }
  journey.pass({ ...at, entry: `${address} dev ${device} lladdr ${mac}` }, `${address} is at ${mac}`);
  const fdbEntry = fdbEntryFor(node, device, mac);
  if (!fdbEntry?.destination) {
    const assumed = !node.has('fdb') || floods;
    if (!assumed)
      return journey.drop(at, { reason: 'fdb-missing', device, mac }, `${device} has no FDB entry for ${mac}`);
    const side = assumedFarSide(journey, step, device);
    return side && { ...side, mac };
  }
  const recipient = farEnd(journey, step, { device, address: fdbEntry.destination, entry: fdbEntry });
  return recipient && { recipient, endpoint: fdbEntry.destination, mac, fdbEntry };
}

export function enterVxlan(journey: Journey, step: StepTo<'transmit'>, device: string): Next {
  const { node, packet } = step;
  const side = farSide(journey, step, device);
  if (!side) return undefined;
  const { fdbEntry, endpoint } = side;
  const port = fdbEntry?.port ?? portOf(node, device);
  const assumedPort = knownDevice(device)?.port ?? KERNEL_DEFAULT_PORT;
  if (port === undefined) {
    journey.unknown(
      { node, stage: 'encapsulate', packet },
      `The port of ${device} is not known, and ${assumedPort} is assumed`,
      'links',
    );
  }

  return wrap(
    journey,
    step,
    { kind: 'vxlan', device, ...side },
    {
      protocol: 'udp',
      destinationPort: port ?? assumedPort,
      overhead: vxlanOverhead(endpoint),
      mark: packet.mark,
      // The device's `dev` binds only its default destination, so routing alone picks the way to an FDB entry's.
      source: node.link(device)?.tunnel?.local,
      entry: fdbEntry && `${fdbEntry.mac} dev ${device} dst ${endpoint}`,
    },
  );
}

interface Mismatch {
  setting: 'port' | 'vni' | 'mac';
  sent: string;
  expected: string;
}

/** The first setting by which a device would not take the packet. One that either end does not show is passed over. */
function mismatchOf({ node, packet, wrapping }: StepTo<'decapsulate'>, link: Link): Mismatch | undefined {
  const { sender, device, fdbEntry, mac } = wrapping;
  const knowsPort = (fdbEntry?.port ?? portOf(sender, device)) !== undefined;
  const pairs = [
    { setting: 'port', sent: knowsPort ? packet.destinationPort : undefined, expected: portOf(node, link.name) },
    { setting: 'vni', sent: fdbEntry?.vni ?? vniOf(sender, device), expected: vniOf(node, link.name) },
    { setting: 'mac', sent: mac, expected: link.master ? undefined : link.mac },
  ] as const;
  const differing = pairs.find(
    ({ sent, expected }) => sent !== undefined && expected !== undefined && sent !== expected,
  );
  return (
    differing && { setting: differing.setting, sent: String(differing.sent), expected: String(differing.expected) }
  );
}

/** The device that takes the packet, or else the one that comes nearest. */
function bestDevice(step: StepTo<'decapsulate'>, links: readonly Link[]): Link | undefined {
  const { node, packet, wrapping } = step;
  const distance = (link: Link): number =>
    ['mac', 'vni', 'port'].indexOf(mismatchOf(step, link)?.setting ?? '') * 2 + Number(link.name !== wrapping.device);
  return links
    .filter(
      (link) => deviceKind(node, link.name) === 'vxlan' && (underlayFamily(link) ?? packet.family) === packet.family,
    )
    .toSorted((a, b) => distance(a) - distance(b))[0];
}

export function leaveVxlan(journey: Journey, step: StepTo<'decapsulate'>): Next {
  const { node, packet, wrapping } = step;
  const at = { node, stage: 'decapsulate', packet } as const;
  const sender = wrapping.sender.name;
  if (deviceKind(wrapping.sender, wrapping.device) === 'bpf') {
    journey.wrappings.pop();
    return { to: 'datapath', node, packet: scrubbed(wrapping.inner), device: wrapping.device };
  }
  const links = node.entries('links');
  if (!links) {
    journey.unknown(at, 'Its links were not collected', 'links');
    return unwrap(journey, step, wrapping.device, packet.mark);
  }
  const link = bestDevice(step, links);
  if (!link)
    return journey.drop(
      at,
      { reason: 'device-down', device: wrapping.device, missing: true },
      'It has no VXLAN device',
    );
  const device = link.name;
  const mismatch = mismatchOf(step, link);
  if (mismatch) {
    const name = mismatch.setting === 'port' ? 'port' : mismatch.setting.toUpperCase();
    const text = `${sender} sends to ${name} ${mismatch.sent}, and ${device} here has ${mismatch.expected}`;
    return journey.drop(at, { reason: 'tunnel-mismatch', sender, device, ...mismatch }, text);
  }
  if (isDown(node, device))
    return journey.drop(at, { reason: 'device-down', device, missing: false }, `${device} is down`);
  if (link.mac && link.mac === wrapping.sender.link(wrapping.device)?.mac) {
    const cause = {
      reason: 'tunnel-mismatch',
      setting: 'mac',
      sender,
      device,
      sent: link.mac,
      expected: link.mac,
    } as const;
    return journey.drop(at, cause, `${device} has the same MAC as on ${sender}, and takes the frame for its own echo`);
  }
  if (portOf(node, device) === undefined) journey.unknown(at, `The port of ${device} is not known`, 'links');
  return unwrap(journey, step, device, packet.mark);
}
