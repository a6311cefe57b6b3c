import type { NodeView } from '../view/index.ts';
import { addressesOf, deviceSetting } from './devices.ts';
import type { ReturnCheck } from './firewall/rule.ts';
import type { Journey } from './journey.ts';
import { mirrored, type Packet } from './packet.ts';
import { devicesOf, isLocal, lookupRoute, type RouteResult } from './route.ts';
import type { Truth } from './truth.ts';
import type { RouteChoice } from './types.ts';

function routeBack(node: NodeView, packet: Packet, useMark: boolean, inDevice?: string): RouteResult {
  return lookupRoute(node, { ...mirrored(packet), mark: useMark ? packet.mark : 0, inDevice });
}

function leadsOut(back: RouteResult, device?: string): boolean {
  if (back.kind !== 'route' || back.choice.route.type !== undefined) return false;
  return device === undefined || devicesOf(back.choice.route).includes(device);
}

/** The firewalls' own test of the way back: `-m rpfilter`, and `fib saddr oif`. */
export function routesBack(
  node: NodeView,
  packet: Packet,
  inDevice: string | undefined,
  { strict, useMark }: ReturnCheck,
): Truth {
  if (inDevice === undefined) return 'unknown';
  if (inDevice === 'lo') return true;
  const device = strict ? inDevice : undefined;
  const back = routeBack(node, packet, useMark);
  const found = leadsOut(back, device);
  // These look-ups ignore rules about the packet's destination in some kernels, and not in others.
  const withoutSource = lookupRoute(node, { destination: packet.source, mark: useMark ? packet.mark : 0 });
  return back.doubt || leadsOut(withoutSource, device) !== found ? 'unknown' : found;
}

/** The kernel goes by the higher of `all` and the device's own value. */
function effectiveSetting(
  node: NodeView,
  device: string,
  name: string,
): { key: string; value: number; isWhole: boolean } {
  const read = (scope: string): string | undefined => node.sysctl(deviceSetting(4, scope, name));
  // Reporters leave out the settings of pods' links, which start as the default.
  const [own, shared] = [read(device) ?? read('default'), read('all')];
  const scope = Number(own ?? 0) > Number(shared ?? 0) ? device : 'all';
  const value = Math.max(Number(own ?? 0), Number(shared ?? 0));
  return { key: deviceSetting(4, scope, name), value, isWhole: own !== undefined && shared !== undefined };
}

/** IPv4's check of an arriving packet's source. Gives whether the packet goes on. */
export function validateSource(
  journey: Journey,
  node: NodeView,
  packet: Packet,
  device: string,
  via: RouteChoice,
): boolean {
  if (packet.family !== 4) return true;
  const at = { node, stage: 'reverse-path', packet } as const;
  if (isLocal(node, packet.source)) {
    if (effectiveSetting(node, device, 'accept_local').value > 0) return true;
    journey.drop(
      at,
      { reason: 'martian-source', device },
      `${packet.source} is this node's own address, yet arrives on ${device}`,
    );
    return false;
  }
  const useMark = effectiveSetting(node, device, 'src_valid_mark').value > 0;
  const back = routeBack(node, packet, useMark, via.route.type === 'local' ? undefined : via.device);
  if (leadsOut(back, device)) return true;
  const { key, value, isWhole } = effectiveSetting(node, device, 'rp_filter');
  const returnDevice = back.kind === 'route' ? back.choice.device : undefined;
  const wayBack = `The way back to ${packet.source} ${returnDevice ? `leads through ${returnDevice}` : 'is missing'}, and it came in on ${device}`;
  const hasNoAddress = node.has('addresses') && addressesOf(node, device, 4).length === 0;
  const isRefused = value === 1 || (value > 1 && (!leadsOut(back) || hasNoAddress));
  if (!isWhole && value < 2) journey.unknown(at, `${wayBack}; rp_filter was not collected`, 'sysctls');
  else if (back.doubt && value > 0) journey.unknown(at, `${wayBack}. ${back.doubt.text}`, back.doubt.missing);
  if (!isRefused) return true;
  const cause = { reason: 'rp-filter', sysctl: key, value: String(value), device, returnDevice } as const;
  journey.drop({ ...at, entry: `${key} = ${value}` }, cause, wayBack);
  return false;
}
