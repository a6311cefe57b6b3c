import { cniOf, knownDevice, type Tunnel, tunnelTitle } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { asAlternative, elsewhere, investigate, sh } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf } from '../../view/index.ts';
import type { Description, Rule, Some } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { namesOf } from './shared/breaks.ts';
import { devicesWhere, type ExpectedDevice, stateOf } from './shared/devices.ts';
import { clueAt, type OverlayClue } from './shared/harm.ts';

interface Conflict extends OverlayClue {
  tunnel: Tunnel;
  port: number;
  /** The device that has the port. Absent when only a socket shows that some program does. */
  holder?: string;
  holderIsWireguard: boolean;
}

/** A device that is up has bound its port. */
const devicesNotUp = devicesWhere((_cni, device) => stateOf(device) !== 'up');

function conflictAt(view: ClusterView, device: ExpectedDevice): Conflict | undefined {
  const {
    at: { node },
    tunnel,
  } = device;
  const { port } = tunnel;
  const state = stateOf(device);
  if (port === undefined) return undefined;
  const wireguards = node.entries('wireguardDevices') ?? [];
  const wireguard = wireguards.find((other) => other.port === port && other.device !== tunnel.device)?.device;
  const holder = wireguard ?? node.entries('links')?.find((link) => link.up && link.tunnel?.port === port)?.name;
  // What an earlier CNI or backend left is `cni-leftover`.
  if (holder !== undefined && knownDevice(holder)) return undefined;
  const isBound =
    state !== undefined && node.entries('sockets')?.some((socket) => socket.protocol === 'udp' && socket.port === port);
  if (holder === undefined && !isBound) return undefined;
  const unlisted = node.has('wireguardDevices')
    ? undefined
    : node.entries('links')?.find((link) => link.up && link.kind === 'wireguard' && !knownDevice(link.name));
  const suspect = holder ?? (tunnel.kind === 'wireguard' ? unlisted?.name : undefined);
  return {
    ...clueAt(view, device.at, { hurts: device.carries, needsFailure: state === undefined }),
    tunnel,
    port,
    holder: suspect,
    holderIsWireguard: suspect !== undefined && (wireguard !== undefined || holder === undefined),
  };
}

/** The next port that no node is known to use. It skips one, which flannel takes for IPv6. */
function freePort(view: ClusterView, taken: number): number {
  const used = new Set(
    view.nodes.flatMap((node) =>
      [...(node.entries('sockets') ?? []), ...(node.entries('wireguardDevices') ?? [])].map(({ port }) => port),
    ),
  );
  let port = taken + 2;
  while (used.has(port)) port += 1;
  return port;
}

function movePort(view: ClusterView, { tunnel, port: taken, at }: Conflict): FixStep[] {
  const port = freePort(view, taken);
  const text = {
    purpose: 'now' as const,
    title: `Move ${tunnel.device} to UDP port ${port}, and admit that port between the nodes`,
    disruption:
      'Pod traffic between nodes stops until every node has the new port. It opens that port in the firewall.',
  };
  return cniOf(view).fixes.movePort(text, { tunnel, family: at.family, port });
}

function describe(view: ClusterView, conflicts: Some<Conflict>): Description {
  const [first] = conflicts;
  const nodes = namesOf(conflicts.map(({ at }) => at));
  const holders = listOf(distinct(conflicts.map(({ holder }) => holder ?? 'another program')));
  const { tunnel, port, holder, holderIsWireguard } = first;
  const cni = cniOf(view);
  const isBackend = cni.traits.isModelled && tunnel === first.at.tunnel;
  const isRedundant = holderIsWireguard && tunnel.kind === 'wireguard' && isBackend;
  const overVpn = elsewhere({
    purpose: 'lasting',
    title: `If ${holder} links all nodes, drop the second encryption: use ${cni.title}'s VXLAN backend with ${holder} as its interface`,
    disruption: `Pod traffic stops until every node has changed over. It is then unencrypted on any path but ${holder}.`,
  });
  return {
    summary: `On ${listOf(nodes)}, ${holders} holds UDP port ${port}, which the ${tunnelTitle(tunnel)} device ${tunnel.device} needs.`,
    evidence: conflicts.map((conflict) => ({
      node: conflict.at.node.name,
      text: `On ${conflict.at.node.name}, ${conflict.holder ?? 'a socket'} listens on UDP port ${conflict.port}, and ${conflict.tunnel.device} is ${stateOf(conflict) ?? 'not seen to run'}.`,
    })),
    seenIn: { node: ['links', 'wireguardDevices'] },
    toConfirm: holder === undefined && '`ss -lunp` on the node names the program that holds the port.',
    fix: [
      ...movePort(view, first),
      ...(isRedundant ? asAlternative([overVpn]) : []),
      ...investigate(
        'See what holds the port, in case that is easier to move',
        nodes,
        [sh`ss -lunp ${`sport = :${port}`}`],
        'A socket with no process belongs to a kernel device.',
      ),
    ],
  };
}

export const tunnelPortConflict: Rule = {
  id: 'tunnel-port-conflict',
  title: "Something else holds the tunnel's port",
  group: 'overlay',
  firesWhen:
    "The tunnel device is not up, and another device or program listens on its UDP port, such as an operator's wg0 beside flannel's WireGuard backend.",
  lookAlikes: ["The tunnel's own socket.", "An operator's wg0 on port 51820 under a VXLAN tunnel."],
  remedy: "Give the tunnel another port, or run VXLAN over the operator's WireGuard interface.",
  needs: {},
  uses: { node: ['links', 'sockets', 'wireguardDevices'] },
  causedByUpgradeOf: ['cni'],
  check({ view }) {
    const conflicts = devicesNotUp(cniOf(view)).flatMap((device) => conflictAt(view, device) ?? []);
    return caseOf(conflicts, (found) => describe(view, found));
  },
};
