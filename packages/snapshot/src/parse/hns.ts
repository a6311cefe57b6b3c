// Windows' Host Networking Service, as `ConvertTo-Json` prints either of its two schemas.

import type { HnsEndpoint, HnsLoadBalancer, HnsNetwork } from '../wire/index.ts';
import { IncompleteError, unlessMasked } from './errors.ts';
import {
  defined,
  isObject,
  type JsonObject,
  mapJsonObjects,
  objectOf,
  parseJson,
  requiredText,
  textOf,
  tryJson,
} from './json.ts';
import { byText } from './order.ts';
import { optional, toAddress, toCidr, toInteger, toMac, toPort } from './values.ts';

const PROTOCOL_NAMES = new Map([
  ['6', 'tcp'],
  ['17', 'udp'],
  ['132', 'sctp'],
]);

/** The schemas differ in the case of their keys: `ID` and `Id`, `IPAddress` and `IpAddress`. */
function lowerKeys(value: unknown): JsonObject {
  return Object.fromEntries(Object.entries(objectOf(value)).map(([key, item]) => [key.toLowerCase(), item]));
}

/** PowerShell may print a list of one as its item, and Windows PowerShell may wrap a list as `{value, Count}`. */
function itemsOf(value: unknown): unknown[] {
  const list = isObject(value) && 'Count' in value && 'value' in value ? value.value : value;
  const items = [list ?? []].flat();
  if (items.some((item) => typeof item === 'string' && /^(?:@\{|System\.)/.test(item))) throw tooShallow();
  return items;
}

function tooShallow(): IncompleteError {
  return new IncompleteError('PowerShell left out the nested values; use `ConvertTo-Json -Depth 20`');
}

function objectsIn(value: unknown): JsonObject[] {
  const items = itemsOf(value);
  if (!items.every(isObject)) throw tooShallow();
  return items.map(lowerKeys);
}

/** Schema 2 keeps a policy's fields under `Settings`. */
function policiesOf(owner: JsonObject, ...types: string[]): JsonObject[] {
  return objectsIn(owner.policies)
    .filter((policy) => types.includes(textOf(policy.type)?.toLowerCase() ?? ''))
    .map((policy) => ({ ...policy, ...objectsIn(policy.settings)[0] }));
}

function toId(value: unknown): string {
  const id = requiredText(value, 'the ID').toLowerCase();
  return id.slice(id.lastIndexOf('/') + 1).replace(/[{}]/g, '');
}

/** `-Verbose` and the agents' logs show HNS's own reply, `{Output, Success}`: one long line, which a console wraps. */
function parseOutput(text: string): unknown {
  const unwrapped = /^\s*\{"(?:Output|Success|Error)":/.test(text) ? tryJson(text.replace(/[\r\n]/g, '')) : undefined;
  const json = unwrapped ?? parseJson(text);
  if (!isObject(json) || typeof json.Success !== 'boolean') return json;
  if (!json.Success || !('Output' in json)) throw new IncompleteError('it holds a reply of HNS with no output');
  return json.Output;
}

function readList<Entry extends { id: string }>(text: string, read: (object: JsonObject) => Entry): Entry[] {
  if (text.trim() === '') return [];
  // The default list view abridges nested values, as too small a depth does.
  if (/^\w+ +: /.test(text.trimStart())) throw tooShallow();
  const entries = mapJsonObjects(itemsOf(parseOutput(text)), (object) => defined(read(lowerKeys(object))));
  return entries.sort(byText(({ id }) => id));
}

function toSubnet(subnet: JsonObject): HnsNetwork['subnets'][number] {
  const [isolation] = policiesOf(subnet, 'vsid');
  return defined({
    prefix: toCidr(subnet.addressprefix ?? subnet.ipaddressprefix),
    gateway: optional(toAddress, subnet.gatewayaddress ?? objectsIn(subnet.routes)[0]?.nexthop),
    vni: optional(toInteger, isolation?.vsid ?? isolation?.isolationid),
  });
}

function toRemoteSubnet(policy: JsonObject): HnsNetwork['remoteSubnets'][number] {
  return defined({
    prefix: toCidr(policy.destinationprefix),
    providerAddress: unlessMasked(() => optional(toAddress, policy.provideraddress)),
    routerMac: unlessMasked(() => optional(toMac, policy.distributedroutermacaddress)),
    vni: optional(toInteger, policy.isolationid),
  });
}

/** `Get-HnsNetwork`. */
export function parseHnsNetworks(text: string): HnsNetwork[] {
  return readList(text, (network) => {
    const subnets = [network, ...objectsIn(network.ipams)].map((owner) => objectsIn(owner.subnets));
    const managementIp = network.managementip ?? policiesOf(network, 'provideraddress')[0]?.provideraddress;
    const routerMac = network.drmacaddress ?? policiesOf(network, 'drmacaddress')[0]?.address;
    return {
      id: toId(network.id),
      name: textOf(network.name) ?? '',
      type: requiredText(network.type, "the network's Type").toLowerCase(),
      managementIp: unlessMasked(() => optional(toAddress, managementIp)),
      routerMac: unlessMasked(() => optional(toMac, routerMac)),
      subnets: subnets
        .flat()
        .filter((subnet) => subnet.addressprefix ?? subnet.ipaddressprefix)
        .map(toSubnet),
      remoteSubnets: policiesOf(network, 'remotesubnetroute').map(toRemoteSubnet),
    };
  });
}

/** Bit 0 of a schema 2 endpoint's flags. */
function hasRemoteFlag(flags: unknown): boolean {
  return typeof flags === 'number' && flags % 2 === 1;
}

/** `Get-HnsEndpoint`. */
export function parseHnsEndpoints(text: string): HnsEndpoint[] {
  return readList(text, (endpoint) => ({
    id: toId(endpoint.id),
    networkId: optional(toId, endpoint.virtualnetwork ?? endpoint.hostcomputenetwork),
    address: optional(toAddress, endpoint.ipaddress ?? objectsIn(endpoint.ipconfigurations)[0]?.ipaddress),
    mac: unlessMasked(() => optional(toMac, endpoint.macaddress)),
    remote: endpoint.isremoteendpoint === true || ('hostcomputenetwork' in endpoint && hasRemoteFlag(endpoint.flags)),
    natExceptions: policiesOf(endpoint, 'outboundnat')
      // One with destinations is the loopback rule of direct server return, not the masquerade.
      .filter((policy) => itemsOf(policy.destinations).length === 0)
      .map((policy) => itemsOf(policy.exceptionlist ?? policy.exceptions).map(toCidr)),
    routes: policiesOf(endpoint, 'route', 'sdnroute').map((policy) => ({
      prefix: toCidr(policy.destinationprefix),
      encapsulated: policy.needencap === true,
    })),
  }));
}

function toPortMapping(mapping: JsonObject): HnsLoadBalancer['ports'][number] {
  const protocol = textOf(mapping.protocol)?.toLowerCase();
  return defined({
    protocol: PROTOCOL_NAMES.get(protocol ?? '') ?? protocol,
    internalPort: optional(toPort, mapping.internalport),
    externalPort: optional(toPort, mapping.externalport),
  });
}

/** `Get-HnsPolicyList` or `Get-HnsLoadBalancer`. */
export function parseHnsLoadBalancers(text: string): HnsLoadBalancer[] {
  return readList(text, (balancer) => {
    const policies = policiesOf(balancer, 'elb');
    const vips = [balancer.frontendvips, ...policies.map((policy) => policy.vips ?? policy.vip)].flatMap(itemsOf);
    return {
      id: toId(balancer.id),
      vips: [...new Set(vips.filter(Boolean).map(toAddress))],
      sourceVip: optional(toAddress, balancer.sourcevip ?? policies[0]?.sourcevip),
      ports: [...policies, ...objectsIn(balancer.portmappings)].map(toPortMapping),
      endpointIds: itemsOf(balancer.references ?? balancer.hostcomputeendpoints)
        .map(toId)
        .sort(),
      applied: typeof balancer.isapplied === 'boolean' ? balancer.isapplied : undefined,
    };
  });
}
