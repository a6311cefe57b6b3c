import type { IpFamily, NextHop, Route } from '../wire/index.ts';
import { ParseError, unlessMasked } from './errors.ts';
import { readRecords, toTableName, unparsedOf } from './iproute.ts';
import { defined, type JsonObject, marker, objectOf, objectsOf, textOf, textsOf, unlessEmpty } from './json.ts';
import { isRouteTable, readIpRouteLine, readRouteTableLine } from './route-text.ts';
import { familyOf, optional, toAddress, toCidr, toInteger } from './values.ts';

const UNMODELLED = ['from', 'tos', 'encap'];

/** `ip -d` spells out the defaults. */
function unless(value: string | undefined, usual: string): string | undefined {
  return value === usual ? undefined : value;
}

function gatewayOf(hop: JsonObject): unknown {
  return hop.gateway ?? objectOf(hop.via).host;
}

function toNextHop(hop: JsonObject): NextHop {
  return defined({ gateway: optional(toAddress, gatewayOf(hop)), device: textOf(hop.dev) });
}

/** A dump of all tables holds both families, and calls both default routes `default`. */
function destinationOf(record: JsonObject, assumed: IpFamily): string {
  if (record.dst !== 'default') return toCidr(record.dst);
  const hint = textOf(record.gateway ?? record.prefsrc ?? objectsOf(record.nexthops)[0]?.gateway);
  const family = hint && /[.:]/.test(hint) ? familyOf(hint) : assumed;
  return family === 6 || record.pref !== undefined ? '::/0' : '0.0.0.0/0';
}

/** The gateway of a default route is the address most often masked. The route still tells that there is one. */
function hidesDefaultGateway(record: JsonObject): boolean {
  const isDefault = record.dst === 'default' || record.dst === '0.0.0.0/0';
  return isDefault && unlessMasked(() => toNextHop(record)) === undefined;
}

function toRoute(record: JsonObject, assumed: IpFamily): Route {
  const flags = textsOf(record.flags);
  const masked = hidesDefaultGateway(record);
  const route: Route = defined({
    destination: destinationOf(record, assumed),
    ...toNextHop(masked ? { dev: record.dev } : record),
    table: unless(toTableName(record.table), 'main'),
    type: unless(textOf(record.type), 'unicast'),
    nextHops: unlessEmpty(objectsOf(record.nexthops).map(toNextHop)),
    source: unlessMasked(() => optional(toAddress, record.prefsrc)),
    metric: optional(toInteger, record.metric) || undefined,
    mtu: optional(toInteger, record.mtu ?? objectsOf(record.metrics)[0]?.mtu),
    protocol: unless(textOf(record.protocol), 'boot'),
    scope: unless(textOf(record.scope), 'global'),
    onlink: marker(flags.includes('onlink')),
    linkDown: marker(flags.includes('linkdown')),
    abridged: marker(record.abridged),
    unparsed: masked ? 'via a masked address' : unparsedOf(record, UNMODELLED),
  });
  if (route.type || route.device || route.nextHops) return route;
  if (record.nhid !== undefined) return { ...route, unparsed: `nhid ${textOf(record.nhid)}` };
  throw new ParseError('the route has no device; the line may be cut off');
}

/**
 * Routes of both families, from `ip route` (text or -j) or `route -n`. `assumed` is the family of a default route that
 * gives no sign of its own. With `forIpv4`, a masked IPv6 route is left out, so that it does not cost the others.
 */
export function parseMixedRoutes(text: string, assumed: IpFamily, forIpv4 = false): Route[] {
  // Where a device's gateway is masked, so is its subnet. The walk cannot follow that device, with or without them.
  const maskedDevices = new Set<unknown>();
  return readRecords(text, isRouteTable(text) ? readRouteTableLine : readIpRouteLine, (record) => {
    if (forIpv4 && textOf(record.dst)?.includes(':')) return unlessMasked(() => [toRoute(record, assumed)]) ?? [];
    if (hidesDefaultGateway(record)) maskedDevices.add(record.dev);
    if (!maskedDevices.has(record.dev) || gatewayOf(record) !== undefined) return [toRoute(record, assumed)];
    return unlessMasked(() => [toRoute(record, assumed)]) ?? [];
  });
}

export function routesOfFamily(routes: readonly Route[], family: IpFamily): Route[] {
  return routes.filter((route) => familyOf(route.destination) === family);
}

export function parseRoutes(text: string, family: IpFamily = 4): Route[] {
  return routesOfFamily(parseMixedRoutes(text, family, family === 4), family);
}
