// WireGuard by wireguard-go, since a kernel need not have it. `wg` cannot tell the two apart.
import { createHash, createPrivateKey, createPublicKey } from 'node:crypto';
import type { Shell } from '../sandbox/namespace.ts';
import { waitFor } from '../sandbox/wait.ts';

export const WIREGUARD_PORT = 51820;
export const WIREGUARD_OVERHEAD = 80;

const X25519_PKCS8_HEADER = Buffer.from('302e020100300506032b656e04220420', 'hex');

/** A machine's keys follow from its name, so they survive a reboot as a key file would. */
export function keysOf(machine: string): { privateKey: string; publicKey: string } {
  const secret = createHash('sha256').update(machine).digest();
  const key = createPrivateKey({ key: Buffer.concat([X25519_PKCS8_HEADER, secret]), format: 'der', type: 'pkcs8' });
  const publicKey = createPublicKey(key).export({ format: 'der', type: 'spki' }).subarray(-secret.length);
  return { privateKey: secret.toString('base64'), publicKey: publicKey.toString('base64') };
}

/** Makes the device unless it is there, and brings it up with no peers. */
export async function ensureWireguard(
  host: Shell,
  { device, address, mtu, port }: { device: string; address: string; mtu: number; port: number },
): Promise<void> {
  const exists = async (): Promise<boolean> => (await host.attempt(['wg', 'show', device])).code === 0;
  if (!(await exists())) await host.start(device, ['wireguard-go', '--foreground', device]);
  await waitFor(`${device} on ${host.name}`, exists);
  const config = `[Interface]\nPrivateKey = ${keysOf(host.name).privateKey}\nListenPort = ${port}\n`;
  await host.sh(`wg setconf ${device} <(echo '${config}')`);
  await host.ip(`address replace ${address} dev ${device}`, `link set ${device} mtu ${mtu} up`);
}

/** A shell line that adds or updates a peer. */
export function setPeer(device: string, publicKey: string, endpoint: string, allowedIps: string): string {
  return `wg set ${device} peer ${publicKey} endpoint ${endpoint} allowed-ips ${allowedIps}`;
}
