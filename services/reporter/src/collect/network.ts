import {
  parseAddresses,
  parseFdb,
  parseLinks,
  parseNeighbours,
  parsePolicyRules,
  parseRoutes,
} from '@podpath/snapshot/parse';
import { type Collected, isPodDevice, type Link, type NodeEntries, type Route } from '@podpath/snapshot/wire';
import { output } from './output.ts';
import { factFrom } from './run.ts';

/** Devices with offloads and a driver worth knowing: network cards and tunnels. */
export function carriesTraffic({ name, kind }: Link): boolean {
  return name !== 'lo' && !isPodDevice(name) && kind !== 'bridge' && kind !== 'dummy';
}

/** The kernel gives every link these, and no pod traffic follows them. */
function isLinkHousekeeping({ destination, device }: Route): boolean {
  return isPodDevice(device) && /^(fe80:|ff00:)/.test(destination);
}

export async function collectNetwork(): Promise<Collected<NodeEntries>> {
  const interfaces = output('ip-addr');
  return {
    links: await factFrom(async () => parseLinks(await interfaces)),
    addresses: await factFrom(async () =>
      parseAddresses(await interfaces).filter(({ device, scope }) => !(isPodDevice(device) && scope === 'link')),
    ),
    routes: await factFrom(async () => parseRoutes(await output('ip-route'), 4)),
    routes6: await factFrom(async () =>
      parseRoutes(await output('ip6-route'), 6).filter((route) => !isLinkHousekeeping(route)),
    ),
    rules: await factFrom(async () => parsePolicyRules(await output('ip-rule'))),
    rules6: await factFrom(async () => parsePolicyRules(await output('ip6-rule'))),
    neighbours: await factFrom(async () => parseNeighbours(await output('ip-neigh'))),
    fdb: await factFrom(async () =>
      parseFdb(await output('bridge-fdb')).filter(({ destination, permanent }) => destination && permanent),
    ),
  };
}
