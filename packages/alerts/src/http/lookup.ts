import { resolve4, resolve6 } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { ALLOW_PRIVATE_HINT, isPublicAddress } from './addresses.ts';

export type Resolve = (hostname: string) => Promise<string[]>;

export class ForbiddenDestination extends Error {}

/** Asks DNS directly: `dns.lookup` runs on a small thread pool, which one customer's dead name server would fill. */
async function resolveInDns(hostname: string): Promise<string[]> {
  const [ipv4, ipv6] = await Promise.allSettled([resolve4(hostname), resolve6(hostname)]);
  const addresses = [ipv4, ipv6].flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
  if (addresses.length === 0 && ipv4.status === 'rejected') throw ipv4.reason;
  return addresses;
}

/** A socket's `lookup`. It checks the very answer that is dialled, so a name cannot change between check and use. */
export function publicLookup(resolve: Resolve = resolveInDns): LookupFunction {
  return (hostname, options, callback) => {
    resolve(hostname).then(
      (answer) => {
        const addresses = answer.filter(isPublicAddress).map((address) => ({ address, family: isIP(address) }));
        const [first] = addresses;
        if (!first) callback(new ForbiddenDestination(`${hostname} has no public address; ${ALLOW_PRIVATE_HINT}`), []);
        else if (options.all) callback(null, addresses);
        else callback(null, first.address, first.family);
      },
      (error: Error) => callback(error, []),
    );
  };
}
