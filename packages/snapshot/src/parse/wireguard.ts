import type { WireguardDevice, WireguardPeer } from '../wire/index.ts';
import { IncompleteError, notOutputOf, ParseError } from './errors.ts';
import { defined, requiredText } from './json.ts';
import { forEachLine, splitAt } from './lines.ts';
import { byText } from './order.ts';
import { toCidr, toEndpoint, toInteger, toPort } from './values.ts';

export interface WireguardState {
  devices: WireguardDevice[];
  peers: WireguardPeer[];
  /** For the report's gauges. */
  handshakeAges: Record<string, number | null>;
}

const SECONDS = { year: 31_536_000, day: 86_400, hour: 3_600, minute: 60, second: 1 };

/** Never read, whatever they show. */
const SKIPPED_FIELDS = new Set(['private key', 'preshared key', 'transfer']);

/** `1 minute, 5 seconds ago`, `every 25 seconds` or `Now`. */
function secondsIn(phrase: string): number {
  const parts = [...phrase.matchAll(/\b(\d{1,6}) (year|day|hour|minute|second)/g)];
  if (parts.length === 0 && !/^Now|wound backward/.test(phrase)) throw new ParseError('this is not a length of time');
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * SECONDS[unit as keyof typeof SECONDS], 0);
}

function toPublicKey(value: string): string {
  if (/^[A-Za-z0-9+/]{43}=$/.test(value) && !/x{10}/i.test(value)) return value;
  throw new IncompleteError('a public key is masked or cut short');
}

function readDeviceField(device: WireguardDevice, name: string, value: string): void {
  if (name === 'public key') device.publicKey = toPublicKey(value);
  else if (name === 'listening port') device.port = toPort(value);
  else if (name === 'fwmark') device.mark = toInteger(value, 'a mark');
  else throw notOutputOf('wg show');
}

function readPeerField(peer: WireguardPeer, name: string, value: string): void {
  if (name === 'endpoint') peer.endpoint = toEndpoint(value);
  else if (name === 'allowed ips')
    peer.allowedIps =
      value === '(none)'
        ? []
        : value
            .split(/[\s,]+/)
            .map(toCidr)
            .sort();
  else if (name === 'persistent keepalive') peer.keepaliveSeconds = secondsIn(value);
  else throw notOutputOf('wg show');
}

/** `wg show`. It lists peers by their latest handshake, so they are sorted here. */
export function parseWireguard(text: string): WireguardState {
  const devices: WireguardDevice[] = [];
  const peers: WireguardPeer[] = [];
  const ages = new Map<string, number>();
  let peer: WireguardPeer | undefined;

  forEachLine(text, (line) => {
    const [name = '', value = ''] = splitAt(line, ':') ?? [];
    const device = devices.at(-1);
    if (SKIPPED_FIELDS.has(name)) return;
    if (name === 'interface') {
      if (devices.some((known) => known.device === value))
        throw new ParseError('the device comes twice; save one listing in each file');
      devices.push({ device: requiredText(value, "the device's name") });
      peer = undefined;
    } else if (!device) throw notOutputOf('wg show');
    else if (name === 'peer') {
      peer = { device: device.device, publicKey: toPublicKey(value), endpoint: undefined, allowedIps: [] };
      peers.push(peer);
    } else if (!peer) readDeviceField(device, name, value);
    else if (name === 'latest handshake') ages.set(peer.publicKey, secondsIn(value));
    else readPeerField(peer, name, value);
  });

  peers.sort(byText(({ publicKey }) => publicKey));
  const handshakeAges = Object.fromEntries(peers.map(({ publicKey }) => [publicKey, ages.get(publicKey) ?? null]));
  return { devices, peers: peers.map(defined), handshakeAges };
}
