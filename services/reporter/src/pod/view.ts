import { getServers } from 'node:dns';
import { networkInterfaces } from 'node:os';
import { parseAddresses, parseLinks, parseResolver, parseRoutes } from '@podpath/snapshot/parse';
import type { Address } from '@podpath/snapshot/wire';
import type { PodView } from '../channel/messages.ts';
import { COMMANDS } from '../collect/commands.ts';
import { HostFiles } from '../collect/host-files.ts';
import { type CollectedFact, entriesOrNone, factFrom, run } from '../collect/run.ts';
import { ping } from '../probing/ping.ts';
import type { ProbeSettings } from '../settings.ts';
import { familyOf, isOrdinaryAddress } from '../support/addresses.ts';
import { IS_WINDOWS } from '../support/platform.ts';

/** Node's own list serves where there is no `ip`. It leaves out a link that is down, which is a fault to be found. */
function ownAddresses(listed: CollectedFact<Address>): Pick<Address, 'device' | 'address'>[] {
  const known = Array.isArray(listed)
    ? listed
    : Object.entries(networkInterfaces()).flatMap(([device, all = []]) =>
        all.map(({ address }) => ({ device, address })),
      );
  return known.filter(({ address }) => isOrdinaryAddress(address));
}

let canPing = false;

export async function lookAround({ hostRoot, podPort }: ProbeSettings): Promise<PodView> {
  const interfaces = run(COMMANDS['ip-addr']);
  const [podLinks, podAddresses, podResolver, routes, routes6] = await Promise.all([
    factFrom(async () => parseLinks(await interfaces)),
    factFrom(async () => parseAddresses(await interfaces)),
    factFrom(() => [
      IS_WINDOWS ? { nameservers: getServers(), search: [] } : parseResolver(new HostFiles(hostRoot).resolvConf()),
    ]),
    factFrom(async () => parseRoutes(await run(COMMANDS['ip-route']), 4)),
    factFrom(async () => parseRoutes(await run(COMMANDS['ip6-route']), 6)),
  ]);
  const defaults = [routes, routes6].flatMap(entriesOrNone).filter((route) => route.destination.endsWith('/0'));
  // A pod may have further interfaces. The cluster's network is the first with a default route and an ordinary address.
  // That passes over AWS's v4if0, which gives an IPv6 pod a link-local address and its IPv4 default route.
  const candidates = ownAddresses(podAddresses);
  const route = defaults.find(({ device }) => candidates.some((entry) => entry.device === device)) ?? defaults[0];
  const device = route?.device ?? candidates[0]?.device;
  const own = candidates.filter((entry) => entry.device === device).map((entry) => entry.address);
  canPing ||= !IS_WINDOWS && (await ping('127.0.0.1')).passed;
  return {
    port: podPort,
    addresses: [4, 6].flatMap((family) => own.find((address) => familyOf(address) === family) ?? []),
    gateways: defaults.flatMap((one) => (one.device === route?.device && one.gateway) || []),
    mtu: route?.mtu ?? entriesOrNone(podLinks).find((link) => link.name === device)?.mtu,
    canPing,
    canCount: true,
    facts: { podLinks, podAddresses, podResolver },
  };
}
