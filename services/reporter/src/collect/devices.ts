import { parseDriver, parseOffloads, parseSockets, parseWireguard } from '@podpath/snapshot/parse';
import type {
  Collected,
  Gauges,
  Link,
  ListeningSocket,
  NodeEntries,
  PlannedPeer,
  WireguardPeer,
} from '@podpath/snapshot/wire';
import { inRanges } from '../support/addresses.ts';
import { ethtool } from './commands.ts';
import { carriesTraffic } from './network.ts';
import { output } from './output.ts';
import { type CollectedFact, factFrom, notCollected, run } from './run.ts';

const MAX_DEVICES = 16;
/** From here up, the kernel hands out ports to clients and to programs that take any. */
const FIRST_EPHEMERAL_PORT = 32_768;
/** flannel's and Calico's for each family, and Cilium's. */
const WIREGUARD_PORTS = [51_820, 51_821, 51_871];
/** An age costs about 40 bytes even when compressed. */
const MAX_HANDSHAKE_AGES = 16;

export function devicesToAsk(links: readonly Link[]): string[] {
  const upFirst = links.filter(carriesTraffic).sort((a, b) => Number(b.up) - Number(a.up));
  return upFirst.slice(0, MAX_DEVICES).map(({ name }) => name);
}

/** Some kinds of device do not answer ethtool. The fact is missing only if none does. */
async function askEthtool<Entry>(
  flag: 'i' | 'k',
  devices: readonly string[],
  parse: (device: string, text: string) => Entry,
): Promise<CollectedFact<Entry>> {
  const entries: Entry[] = [];
  let failure: unknown = 'no network device is known';
  for (const device of devices) {
    try {
      entries.push(parse(device, await run(ethtool(flag, device))));
    } catch (error) {
      failure = error;
    }
  }
  return entries.length > 0 ? entries : notCollected(failure);
}

export async function collectDevices(
  links: readonly Link[],
  tunnelPorts: readonly (number | undefined)[],
): Promise<Collected<NodeEntries>> {
  const devices = devicesToAsk(links);
  const lasting = [...WIREGUARD_PORTS, ...tunnelPorts, ...links.map((link) => link.tunnel?.port)];
  const describe = ({ protocol, address, port }: ListeningSocket): string => `${protocol} ${port} ${address}`;
  return {
    offloads: await askEthtool('k', devices, parseOffloads),
    drivers: await askEthtool('i', devices, parseDriver),
    sockets: await factFrom(async () =>
      parseSockets(await output('ss'))
        .filter(({ port }) => port < FIRST_EPHEMERAL_PORT || lasting.includes(port))
        .sort((a, b) => (describe(a) < describe(b) ? -1 : 1)),
    ),
  };
}

function leadsTo(peer: WireguardPeer, addresses: readonly string[]): boolean {
  return addresses.includes(peer.endpoint?.address ?? '') || addresses.some(inRanges(peer.allowedIps));
}

export class Wireguard {
  #shown: ReturnType<typeof parseWireguard> | undefined;
  #selection: { planned: readonly PlannedPeer[]; ages: Gauges['handshakeAges'] } | undefined;

  get ports(): (number | undefined)[] {
    return this.#shown?.devices.map(({ port }) => port) ?? [];
  }

  async collect(links: readonly Link[]): Promise<Collected<NodeEntries>> {
    this.#shown = undefined;
    this.#selection = undefined;
    // WireGuard in user space shows up as a tun device.
    if (links.length > 0 && !links.some(({ kind }) => kind === 'wireguard' || kind === 'tun')) {
      return { wireguardDevices: [], wireguardPeers: [] };
    }
    try {
      this.#shown = parseWireguard(await output('wg-show'));
      if (this.#shown.devices.length === 0 && links.some(({ kind }) => kind === 'wireguard')) {
        // wg succeeds even when it may read none of the devices.
        throw new Error('wg needs root with NET_ADMIN');
      }
      return { wireguardDevices: this.#shown.devices, wireguardPeers: this.#shown.peers };
    } catch (error) {
      return { wireguardDevices: notCollected(error), wireguardPeers: notCollected(error) };
    }
  }

  /** Ages travel in every report, so a large mesh sends only those of the planned peers. */
  handshakeAges(planned: readonly PlannedPeer[]): Gauges['handshakeAges'] {
    if (!this.#shown?.peers.length) return undefined;
    const { peers, handshakeAges } = this.#shown;
    if (peers.length <= MAX_HANDSHAKE_AGES) return handshakeAges;
    if (this.#selection?.planned !== planned) {
      const addresses = planned.flatMap((peer) => [...peer.podAddresses, ...peer.hostAddresses]);
      const chosen = peers.filter((peer) => leadsTo(peer, addresses)).slice(0, MAX_HANDSHAKE_AGES);
      const ages = Object.fromEntries(chosen.map(({ publicKey }) => [publicKey, handshakeAges[publicKey] ?? null]));
      this.#selection = { planned, ages };
    }
    return this.#selection.ages;
  }
}
